import { z } from 'zod'
import type { Limits } from '#libs/loop'

const count = z.int().min(1)

/** The limits of a turn, as a config or a request gives them. */
export const limitsSchema = z
  .strictObject({
    steps: count,
    toolCalls: count,
    tokens: count,
    costUsd: z.number().positive(),
    seconds: z
      .number()
      .positive()
      .max(7 * 86_400),
    // A first call is not a repeat.
    repeats: z.int().min(2),
    failures: count,
    checkRounds: count,
  })
  .partial()

export function withDefaults({ costUsd, ...given }: Partial<Limits> = {}): Limits {
  const { steps = 30, toolCalls = 200, tokens = 2_000_000, seconds = 1800 } = given
  const { repeats = 4, failures = 5, checkRounds = 3 } = given
  return { steps, toolCalls, tokens, seconds, repeats, failures, checkRounds, ...(costUsd && { costUsd }) }
}
