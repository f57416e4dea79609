// Imported at a model's first request: `openai` takes a while to load, and most commands never need it.
import { OpenAI } from 'openai'
import type { Endpoint } from './endpoint.ts'
import { Failed, providerError } from './failures.ts'
import { parseJson } from './loose.ts'

export type Post = (path: string, body: string, signal: AbortSignal) => Promise<AsyncIterable<Uint8Array>>

const JSON_BODY = { 'content-type': 'application/json' }
/** The longest that a timer allows. The deadlines are the caller's, since the client's ends at the headers. */
const NO_TIMEOUT = 2 ** 31 - 1

export function connect(endpoint: Endpoint): Post {
  const { baseURL, query, apiKey, headers, isDefault, provider } = endpoint
  const client = new OpenAI({
    baseURL,
    apiKey: apiKey ?? 'unused',
    defaultQuery: query,
    defaultHeaders: {
      ...(!isDefault && withoutEnvironmentHeaders()),
      ...(!apiKey && { authorization: null }),
      ...(provider === 'azure.ai.openai' && { 'api-key': apiKey }),
      ...headers,
    },
    maxRetries: 0,
    timeout: NO_TIMEOUT,
    logLevel: 'off',
    fetch: async (url, init) => {
      const response = await fetch(url, { ...init, redirect: 'manual' })
      if (response.ok) return response
      const text = await response.text()
      return Object.assign(new Response(), { failed: providerError(parseJson(text) ?? text, response) })
    },
  })
  return async (path, body, signal) => {
    const response = await client.post(path, { body, headers: JSON_BODY, signal }).asResponse()
    if ('failed' in response) throw response.failed
    if (!response.body) throw new Failed('transient', 'The provider sent no reply.')
    return response.body
  }
}

/** The client reads these from the environment, where they are meant for the default endpoint alone. */
function withoutEnvironmentHeaders(): Record<string, null> {
  const custom = process.env.OPENAI_CUSTOM_HEADERS?.match(/^[^:\n]+(?=:)/gm) ?? []
  return Object.fromEntries(['openai-organization', 'openai-project', ...custom].map((name) => [name.trim(), null]))
}
