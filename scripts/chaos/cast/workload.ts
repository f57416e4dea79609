// What each task is asked to do. A message is JSON that lists the calls which the model will make, step by step.
import type { Random } from '../random.ts'

export const GATED_ABOVE = 70
/** Longer than a worker's freeze, and than a late write. */
export const SETTLE_SECONDS = 10
/** So many tasks in a row want the same shared write, if they want one. */
const SHARERS = 8
/** Those tasks have one tenant, since a write is shared only within one. The last of the names is none. */
const TENANTS = [...Array.from({ length: 15 }, (_, at) => `tenant-${at}`), undefined]
/** The first tasks make a write, and ask for it again after a deploy. */
const ACROSS_DEPLOY = 6

/** Whether the ledger keeps a "no" true for an order, by refusing the attempts that had begun. */
export const isFenced = (order: string): boolean => /^(pay|ship)-/.test(order)

export type Write = {
  /** Its identity in the ledger. No order is meant to be entered twice. */
  order: string
  amount: number
}

type Step = { name: string; args: object }[]

export interface Brief {
  name: string
  steps: Step[]
  /** So many steps follow, each of which reads. */
  reads?: number
}

export const stepsIn = ({ name, steps, reads = 0 }: Brief): Step[] => [
  ...steps,
  ...Array.from({ length: reads }, (_, at) => [{ name: 'look', args: { order: `${name}-${at}` } }]),
]

export interface Story {
  name: string
  input: string
  tenant?: string
  /** What its user does once the task's stream has shown so many events, or the task rests. */
  sequel?: { afterEvents: number; act: 'message' | 'interrupt' | 'cancel' | 'await deploy'; input: string }
}

function writeFor(subject: string, random: Random, name = random.pick(['pay', 'ship', 'refund'])): Step[number] {
  return { name, args: { order: `${name}-${subject}`, amount: 1 + random.below(100) } }
}

function stepsFor(name: string, random: Random): [write: Step, ...more: Step[]] {
  const look = { name: 'look', args: { order: name } }
  const first = [writeFor(`${name}-a`, random)]
  const second = random.percent(40) ? [[look, writeFor(`${name}-b`, random), writeFor(`${name}-c`, random)]] : []
  const repeat = random.percent(25) ? [first] : []
  return [first, ...second, ...repeat]
}

const say = (name: string, steps: Step[], reads?: number): string =>
  JSON.stringify({ name, steps, reads } satisfies Brief)

export function storyOf(at: number, reads: number, seeded: Random): Story {
  const [name, random] = [`t${at}`, seeded.about(`task ${at}`)]
  if (at < ACROSS_DEPLOY) {
    const once = [[{ name: 'refund', args: { order: `refund-${name}`, amount: 1 } }]]
    const sequel = { afterEvents: Infinity, act: 'await deploy', input: say(`${name}-m`, once) } as const
    return { name, input: say(name, once), sequel }
  }
  const steps = stepsFor(name, random)
  const lot = Math.floor(at / SHARERS)
  const [service, tenant] = [`s${lot}`, TENANTS.at((lot % TENANTS.length) - 1)]
  const shared = random.percent(60) ? [[writeFor(service, seeded.about(service), 'restart')]] : []
  const delegate = (child: string): Step[number] => ({
    name: 'delegate',
    args: { agent: 'helper', input: say(child, stepsFor(child, random)) },
  })
  const children = random.percent(15) ? [[delegate(`${name}-x`), delegate(`${name}-y`)]] : []
  const input = say(name, [...shared, ...steps, ...children], reads)
  const act = (['message', 'message', 'interrupt', 'cancel', 'cancel'] as const)[random.below(12)]
  if (!act) return { name, input, tenant }
  // After a cancel the model asks for its first write again, whatever became of it.
  const more = act === 'cancel' ? [steps[0]] : stepsFor(`${name}-m`, random)
  return { name, input, tenant, sequel: { afterEvents: 2 + random.below(10), act, input: say(`${name}-m`, more) } }
}
