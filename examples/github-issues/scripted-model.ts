// Not a language model: a few rules behind a Chat Completions endpoint, so that the example runs without a key.
import type { ModelDefinition } from 'pawl'
import { type ScriptedReply, type ScriptedRequest, startScriptedModel } from 'pawl/testing'

const LABEL = '[scripted model]'

function reply({ messages, closing }: ScriptedRequest): ScriptedReply {
  if (closing) return `${LABEL} I was stopped before I could finish.`
  const issue = messages.findLast(({ role }) => role === 'user')?.content ?? ''
  const isBug = /error|crash|fail|broken/i.test(issue)
  const label = isBug ? 'bug' : issue.includes('?') ? 'question' : 'enhancement'
  const last = messages.at(-1)
  if (last?.role === 'tool') return `${LABEL} I chose the label "${label}". ${last.content}`

  const question = { name: 'post_comment', args: { body: 'Thanks. Which steps reproduce this?' } }
  const isUnclear = isBug && !/steps|reproduc/i.test(issue)
  return { calls: [{ name: 'add_label', args: { label } }, ...(isUnclear ? [question] : [])] }
}

export async function scriptedModel(): Promise<ModelDefinition> {
  return { name: 'scripted', baseURL: (await startScriptedModel(reply)).url }
}
