// Adding up usage, for the loop and the timeline alike. The console bundles it, so it imports only types.
import type { Usage } from '../events.ts'

export const NO_USAGE: Usage = { inputTokens: 0, cachedTokens: 0, outputTokens: 0, costUsd: 0 }

export const addUsage = (a: Usage, b: Usage): Usage => ({
  inputTokens: a.inputTokens + b.inputTokens,
  cachedTokens: a.cachedTokens + b.cachedTokens,
  ...((a.cacheWriteTokens ?? b.cacheWriteTokens) !== undefined && {
    cacheWriteTokens: (a.cacheWriteTokens ?? 0) + (b.cacheWriteTokens ?? 0),
  }),
  outputTokens: a.outputTokens + b.outputTokens,
  costUsd: a.costUsd + b.costUsd,
  ...((a.estimated || b.estimated) && { estimated: true }),
})
