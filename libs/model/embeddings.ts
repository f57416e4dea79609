import { z } from 'zod'
import type { Post } from './client.ts'
import { type ModelSettings, modelSchema } from './definition.ts'
import { type Defaults, resolveEndpoint } from './endpoint.ts'
import { Failed, presentable } from './failures.ts'
import { parseJson } from './loose.ts'
import { connect, connectionFailed } from './model.ts'

const FIELDS = ['name', 'baseURL', 'apiKey', 'headers', 'params'] as const
const TIMEOUT_SECONDS = 15
const MAX_DIMENSIONS = 8192
const MAX_REPLY_BYTES = 1024 * 1024

export type EmbeddingsDefinition = string | Pick<ModelSettings, (typeof FIELDS)[number]>

export const embeddingsSchema = modelSchema.superRefine((settings, context) => {
  for (const key of Object.keys(settings).filter((given) => !FIELDS.some((field) => field === given))) {
    context.addIssue({ code: 'custom', path: [key], message: 'does not apply to an embeddings model. Remove it' })
  }
})

export interface Embedder {
  name: string
  /** One HTTP attempt. Rejects with a message that holds no secret. */
  embed(text: string, signal: AbortSignal): Promise<number[]>
}

const embedding = z
  .array(z.number())
  .max(MAX_DIMENSIONS)
  .refine((values) => values.some(Boolean))
const replySchema = z.object({ data: z.tuple([z.object({ embedding })]) })

export function createEmbedder(settings: ModelSettings, defaults: Defaults): Embedder {
  const { name, params } = settings
  const endpoint = resolveEndpoint(settings, defaults)
  let client: Promise<Post> | undefined
  return {
    name,
    async embed(input, signal) {
      const timeout = AbortSignal.timeout(TIMEOUT_SECONDS * 1000)
      try {
        const post = await (client ??= connect(endpoint))
        const body = JSON.stringify({ ...params, model: name, input })
        return await vectorIn(await post('/embeddings', body, AbortSignal.any([signal, timeout])))
      } catch (thrown) {
        if (timeout.aborted) throw new Error(`${name} gave no answer within ${TIMEOUT_SECONDS} seconds.`)
        const { message } = thrown instanceof Failed ? thrown : connectionFailed(thrown, endpoint)
        throw new Error(presentable(message, endpoint.secrets))
      }
    },
  }
}

async function vectorIn(body: AsyncIterable<Uint8Array>): Promise<number[]> {
  let bytes = Buffer.alloc(0)
  for await (const more of body) {
    bytes = Buffer.concat([bytes, more])
    if (bytes.length > MAX_REPLY_BYTES) break
  }
  const { data: reply } = replySchema.safeParse(parseJson(bytes.toString()))
  if (reply) return reply.data[0].embedding
  throw new Failed(
    'permanent',
    `The reply is not an embedding of up to ${MAX_DIMENSIONS} numbers. Check the model's name and baseURL.`,
  )
}
