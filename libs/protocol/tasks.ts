import { z } from 'zod'
import type { Reason } from '#libs/loop'
import { json, jsonObject, readonlyArray, timestamp } from './common.ts'

const RESTING = ['completed', 'blocked', 'failed', 'cancelled'] as const
export const restingStatusSchema = z.enum(RESTING)
export const statusSchema = z.enum(['queued', 'running', 'waiting', 'awaiting_approval', ...RESTING])

/** OpenAPI lists no reasons, since a release may add to them. */
export const reasonSchema = z
  .custom<Reason | null>()
  .meta({ type: ['string', 'null'], description: 'Why it is blocked or failed, such as `step_limit`.' })

export const usageSchema = z.object({
  /** Includes `cachedTokens` and `cacheWriteTokens`. */
  inputTokens: z.number(),
  cachedTokens: z.number(),
  /** Input that the provider wrote to its cache. Absent if there was none. */
  cacheWriteTokens: z.number().exactOptional(),
  outputTokens: z.number(),
  /** 0 for a model without a known price. */
  costUsd: z.number(),
  /** The provider reported nothing, so these are Pawl's own counts. */
  estimated: z.literal(true).exactOptional(),
})

export interface Usage extends z.infer<typeof usageSchema> {}

/** `estimated` is shown, but OpenAPI does not promise it. */
export const promisedUsageSchema: z.ZodType<Usage> = usageSchema.omit({ estimated: true }).meta({
  id: 'Usage',
  description: '`inputTokens` includes `cachedTokens` and `cacheWriteTokens`. `costUsd` is 0 without a known price.',
})

export const checkSchema = z.object({ name: z.string(), ok: z.boolean(), evidence: z.string() })

export const planSchema = readonlyArray(
  z.object({ title: z.string(), status: z.enum(['todo', 'doing', 'done', 'failed', 'dropped']) }),
)

export const taskSchema = z
  .object({
    id: z.string(),
    agent: z.string(),
    version: z.string().nullable().describe("The agent's, in the latest turn that a worker took up."),
    status: statusSchema,
    reason: reasonSchema,
    waitingFor: z
      .enum(['signal', 'child', 'sleep', 'write', 'pause', 'tenant'])
      .nullable()
      .describe('Null unless it is `waiting`.'),
    input: z.string().describe('The first message.'),
    output: z.string().describe('Never empty once the task rests.'),
    result: json.describe('The arguments of `finish`, for an agent with a `result`; otherwise null.'),
    checks: readonlyArray(checkSchema).describe('The last round.'),
    plan: planSchema.nullable(),
    forkedFrom: z
      .object({ task: z.string(), at: z.int() })
      .nullable()
      .describe('The task and the last event that it shares.'),
    turn: z.int(),
    steps: z.int(),
    usage: promisedUsageSchema,
    metadata: jsonObject,
    key: z.string().nullable(),
    group: z.string(),
    owner: z.string(),
    user: z.string().nullable().describe('The end user whom it serves.'),
    tenant: z.string().nullable().describe('The customer that it runs for.'),
    parent: z.string().nullable(),
    traceId: z.string(),
    /** Its last event. */
    seq: z.int().describe('Its last event.'),
    createdAt: timestamp,
    updatedAt: timestamp,
  })
  .meta({ id: 'Task' })

export interface Task extends z.infer<typeof taskSchema> {}

export const listedTaskSchema = taskSchema
  .extend({ match: z.string().exactOptional().describe('With `q`: the text around one of its words.') })
  .meta({ id: 'ListedTask' })

export interface ListedTask extends z.infer<typeof listedTaskSchema> {}

/** The part of a task that changes. */
export type TaskSnapshot = Partial<Pick<Task, 'waitingFor'>> & {
  /** The `seq` of the event that holds its instructions, or 0 if it has none. It is not public. */
  instructionsAt?: number
} & Omit<
    Task,
    'waitingFor' | 'id' | 'agent' | 'input' | 'metadata' | 'key' | 'group' | 'owner' | 'user' | 'tenant' | 'parent'
  >
