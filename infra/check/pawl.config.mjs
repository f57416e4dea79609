// The agents of `npm run check:monitoring`. Between them they move every counter and histogram. The model is scripted.
import { defineConfig, z } from 'pawl'
import { startScriptedModel } from 'pawl/testing'

const call = (name, args = {}) => ({ calls: [{ name, args }] })
const pages = Array.from({ length: 12 }, (_, page) => call('read_page', { page }))
const REPLIES = {
  tour: [{ status: 500 }, call('read_page', { page: -1 }), ...pages, call('pay'), call('pay'), 'Paid.'],
  crash: [call('hang'), 'It happened.'],
}

// Counted by request, since a failed call and a compaction both upset the count of steps. A task's input is its own.
const asked = new Map()
const { url } = await startScriptedModel(({ model, messages }) => {
  const input = messages.find(({ role }) => role === 'user').content
  const at = asked.get(input) ?? (messages.at(-1).role === 'tool' ? 1 : 0)
  asked.set(input, at + 1)
  return REPLIES[model][at]
})

const tool = (name, fields) => ({ name, description: name, parameters: z.looseObject({}), ...fields })
const agent = (name, fields) => ({
  model: { name, baseURL: url, contextTokens: 16_000, price: { input: 1, output: 4 } },
  instructions: 'Work.',
  ...fields,
})

function readPage({ page }) {
  if (page < 0) throw new Error('There is no such page.')
  return `Page ${page}. `.repeat(600)
}

export default defineConfig({
  agents: {
    tour: agent('tour', {
      tools: [tool('read_page', { effect: 'read', run: readPage }), tool('pay', { run: () => 'paid' })],
      checks: [{ name: 'paid', run: () => ({ ok: true, evidence: 'paid' }) }],
    }),
    crash: agent('crash', {
      tools: [
        tool('hang', {
          approval: false,
          run: () => new Promise(() => {}),
          reconcile: () => ({ happened: true, result: 'done' }),
        }),
      ],
    }),
  },
})
