// Compiled by types.test.ts, which expects an error on each line marked as planted and on no other.
import { defineConfig, type Tool, tool, z } from '../index.ts'

declare module '../index.ts' {
  interface Metadata {
    customer: string
  }
}

const refund = tool({
  name: 'refund',
  description: 'Refund an order.',
  parameters: z.object({ order: z.string(), amount: z.number(), at: z.coerce.date().default(new Date()) }),
  approval: { when: ({ amount }) => amount > 50, covers: ({ order }) => [order] },
  fingerprint: ({ order }) => order,
  reconcile: async ({ order }) => (order ? { happened: true, result: order } : { happened: false }),
  run: ({ at }, { metadata, wait }) => wait(`${metadata.customer.toLowerCase()}:${at.getTime()}`),
})

const search: Tool<{ query: string }> = tool({
  name: 'search',
  description: 'Search the orders.',
  parameters: z.object({ query: z.string() }),
  approval: ({ query }) => query, // planted
  run: ({ query }) => query.toFixed(), // planted
})

const ping = tool({
  name: 'ping',
  description: 'Ping a host.',
  parameters: { type: 'object' },
  effect: 'reads', // planted
  run: ({ host }) => host.length, // planted
})

export default defineConfig({
  agents: {
    support: {
      model: 'gpt-5-mini',
      instructions: ({ metadata }) => metadata.customer,
      tools: [
        refund,
        search,
        ping,
        tool({ name: 'double', description: '', parameters: z.object({ n: z.number() }), run: ({ n }) => n * 2 }),
        { name: 'echo', description: '', parameters: {}, run: ({ text }, { taskId }) => [text, taskId] },
        { name: 'idle', description: '', parameters: {} }, // planted
      ],
      checks: [{ name: 'refunded', run: ({ calls }) => ({ ok: calls.some(({ status }) => status === 'ok') }) }],
      limits: { step: 3 }, // planted
    },
  },
})
