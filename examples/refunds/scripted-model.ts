// Not a language model: a few rules behind a Chat Completions endpoint, so that the example runs without a key.
// The rules read only the request, so each worker can have its own copy and take over any task.
import type { ModelDefinition } from 'pawl'
import { type ScriptedReply, type ScriptedRequest, startScriptedModel } from 'pawl/testing'

const LABEL = '[scripted model]'

function reply({ messages, closing }: ScriptedRequest): ScriptedReply {
  if (closing) return `${LABEL} I was stopped before I could finish.`
  const asked = messages.findLast(({ role }) => role === 'user')?.content ?? ''
  const last = messages.at(-1)

  if (last?.role !== 'tool') {
    const order = /\bA-\d+/i.exec(asked)?.[0].toUpperCase()
    if (!order) return `${LABEL} I can only refund orders. Name one, such as A-1002.`
    return { text: `${LABEL} Let me look up ${order}.`, calls: [{ name: 'get_order', args: { order } }] }
  }

  if (!last.content.startsWith('{')) return `${LABEL} ${last.content} It should reach your card within five days.`
  const { status, reason, id: order, item, refundable } = JSON.parse(last.content)
  if (status) return `${LABEL} I could not complete that. ${reason}`
  if (refundable === 0) return `${LABEL} Order ${order} has been refunded in full already.`
  return {
    text: `${LABEL} ${item}: $${refundable} is refundable. I will refund it.`,
    calls: [{ name: 'refund', args: { order, amount: refundable, reason: asked.slice(0, 200) } }],
  }
}

export async function scriptedModel(): Promise<ModelDefinition> {
  return { name: 'scripted', baseURL: (await startScriptedModel(reply)).url }
}
