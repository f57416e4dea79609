// The agents under test. Their writes go to the ledger, which is never told Pawl's idempotency key.
import { setTimeout as sleep } from 'node:timers/promises'
import { defineConfig, type Tool, tool, z } from '../../../apps/sdk/index.ts'
import { GATED_ABOVE, SETTLE_SECONDS, type Write } from '../cast/workload.ts'
import { Random } from '../random.ts'
import { SOAK } from '../scale.ts'
import { CLIENTS } from './clients.ts'

const FROZEN_MS = 1000
const SEND_DELAY_MS = 30

let awakeAt = Date.now()
setInterval(() => {
  awakeAt = Date.now()
}, 100).unref()

/** When this attempt began. If the process was frozen on its very way into `run`, that was before the freeze. */
const beginning = (): number => (Date.now() - awakeAt > FROZEN_MS ? awakeAt : Date.now())

const { LEDGER_URL, CHAOS_RELEASE, CHAOS_TENANT_SLOTS } = process.env

/** Every other release has a further field, which changes what each write's fingerprint would be. */
const fields = { order: z.string(), amount: z.number() }
const parameters: z.ZodType<Write> =
  Number(CHAOS_RELEASE) % 2 ? z.object({ ...fields, currency: z.string().default('EUR') }) : z.object(fields)

const reconcile: Tool<Write>['reconcile'] = async ({ order }, { signal }) => {
  const reply = await fetch(`${LEDGER_URL}/inquire`, { method: 'POST', body: JSON.stringify({ order }), signal })
  return (await reply.json()) ? { happened: true, result: 'Found.' } : { happened: false }
}

type Traits = Pick<Tool<Write>, 'reconcile' | 'settleSeconds' | 'repeat' | 'acrossTasks' | 'fingerprint'>

const write = (name: string, traits: Traits = {}): Tool<Write> =>
  tool({
    name,
    description: 'Adds an entry to the ledger.',
    parameters,
    approval: ({ amount }) => amount > GATED_ABOVE,
    timeoutSeconds: 4,
    async run({ order, amount }, { taskId, signal }) {
      const attempt = { order, amount, tool: name, task: taskId, pid: process.pid, beganAt: beginning() }
      await sleep(SEND_DELAY_MS)
      return new Random(order).pick(CLIENTS)(`${LEDGER_URL}/write`, attempt, signal)
    },
    ...traits,
  })

/** The ledger does not fence these, so its "no" is true only once no attempt can be on its way. */
const unfenced = { reconcile, settleSeconds: SETTLE_SECONDS }

const tools = [
  write('pay', { reconcile }),
  write('ship'),
  write('refund', { ...unfenced, repeat: 'once' }),
  write('restart', { ...unfenced, acrossTasks: true, fingerprint: ({ order }) => order }),
  tool({
    name: 'look',
    description: 'Reads an order.',
    parameters: z.object({ order: z.string() }),
    effect: 'read',
    run: ({ order }) => `${order} is open.`,
  }),
]

const agent = {
  model: { name: 'scripted', idleSeconds: 2 },
  instructions: 'Do as you are told.',
  tools,
  limits: { steps: 2 * SOAK.reads },
}

export default defineConfig({
  agents: { main: { ...agent, delegates: ['helper'] }, helper: agent },
  tenants: () => ({ concurrency: Number(CHAOS_TENANT_SLOTS), budget: { tokens: 1e12, per: 'day' } }),
  retention: { archiveAfterDays: 1 / 86_400 },
})
