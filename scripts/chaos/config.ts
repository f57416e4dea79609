// The agents under test. Their writes go to the ledger, which is never told Pawl's idempotency key.
import { setTimeout as sleep } from 'node:timers/promises'
import { defineConfig, type Tool, tool, z } from '../../apps/sdk/index.ts'
import { GATED_ABOVE, type Write } from './workload.ts'

const FROZEN_MS = 1000
const SEND_DELAY_MS = 30

let awakeAt = Date.now()
setInterval(() => {
  awakeAt = Date.now()
}, 100).unref()

/** When this attempt began. If the process was frozen on its very way into `run`, that was before the freeze. */
const beginning = (): number => (Date.now() - awakeAt > FROZEN_MS ? awakeAt : Date.now())

async function post(path: string, body: object, signal: AbortSignal): Promise<string> {
  const reply = await fetch(`${process.env.LEDGER_URL}/${path}`, { method: 'POST', body: JSON.stringify(body), signal })
  if (!reply.ok) throw Object.assign(new Error(await reply.text()), { status: reply.status })
  return reply.text()
}

const write = (name: string, reconcile?: Tool<Write>['reconcile']): Tool<Write> =>
  tool({
    name,
    description: 'Adds an entry to the ledger.',
    parameters: z.object({ order: z.string(), amount: z.number() }),
    approval: ({ amount }) => amount > GATED_ABOVE,
    timeoutSeconds: 4,
    reconcile,
    async run(args, { taskId, signal }) {
      const attempt = { ...args, tool: name, task: taskId, pid: process.pid, beganAt: beginning() }
      await sleep(SEND_DELAY_MS)
      return post('write', attempt, signal)
    },
  })

const tools = [
  write('pay', async ({ order }, { signal }) =>
    (await post('inquire', { order }, signal)) === 'true' ? { happened: true, result: 'Found.' } : { happened: false },
  ),
  write('ship'),
  tool({
    name: 'look',
    description: 'Reads an order.',
    parameters: z.object({ order: z.string() }),
    effect: 'read',
    run: ({ order }) => `${order} is open.`,
  }),
]

const agent = { model: { name: 'scripted', idleSeconds: 2 }, instructions: 'Do as you are told.', tools }

export default defineConfig({ agents: { main: { ...agent, delegates: ['helper'] }, helper: agent } })
