// What the strictest provider asks of a request, worked out without the loop's help.
import assert from 'node:assert/strict'
import type { Message } from '../index.ts'

function assertArguments(text: string) {
  const value = JSON.parse(text, (key, item) => {
    assert.ok(key.isWellFormed() && (typeof item !== 'string' || item.isWellFormed()), 'half a character in arguments')
    return item
  })
  assert.ok(typeof value === 'object' && value !== null && !Array.isArray(value), 'arguments are not an object')
}

export function assertWellFormed(messages: readonly Message[]) {
  const ids = new Set<string>()
  const unanswered: string[] = []
  for (const message of messages) {
    const calls = message.role === 'assistant' ? message.calls : []
    assert.ok(message.text.isWellFormed(), 'half a character in a message')
    assert.ok(message.text !== '' || calls.length > 0, 'an empty message')
    assert.ok(unanswered.shift() === (message.role === 'tool' ? message.callId : undefined), 'calls and results differ')
    for (const { id, name, arguments: text } of calls) {
      assert.ok(id !== '' && !ids.has(id), 'a missing or repeated id')
      assert.ok(/^[\w-]{1,64}$/.test(name), 'an illegal name')
      assertArguments(text)
      ids.add(id)
      unanswered.push(id)
    }
  }
  assert.ok(unanswered.length === 0, 'the last calls have no result')
}

export const extendsRequest = (later: readonly Message[], earlier: readonly Message[]) =>
  earlier.every((message, at) => message === later[at] || JSON.stringify(message) === JSON.stringify(later[at]))

/** Tokens at four bytes each, counting a few for the frame of each message. */
export function sizeOf(messages: readonly Message[]) {
  const texts = messages.flatMap((message) => [
    message.text,
    ...(message.role === 'assistant' ? message.calls.map(({ id, name, arguments: text }) => id + name + text) : []),
  ])
  return texts.reduce((sum, text) => sum + 4 + Buffer.byteLength(text) / 4, 0)
}
