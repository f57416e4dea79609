// What each task is asked to do. A message is JSON that lists the calls which the model will make, step by step.
import type { Random } from './random.ts'

export const GATED_ABOVE = 70

export type Write = {
  /** Its identity in the ledger. No order is meant to be entered twice. */
  order: string
  amount: number
}

type Step = { name: string; args: object }[]

export interface Brief {
  name: string
  steps: Step[]
}

export interface Story {
  name: string
  input: string
  /** What its user does once the task's stream has shown so many events, or the task rests. */
  sequel?: { afterEvents: number; act: 'message' | 'interrupt' | 'cancel'; input: string }
}

function writeFor(order: string, random: Random): Step[number] {
  return { name: random.percent(50) ? 'pay' : 'ship', args: { order, amount: 1 + random.below(100) } }
}

function stepsFor(name: string, random: Random): [write: Step, ...more: Step[]] {
  const look = { name: 'look', args: { order: name } }
  const first = [writeFor(`${name}-a`, random)]
  const second = random.percent(40) ? [[look, writeFor(`${name}-b`, random), writeFor(`${name}-c`, random)]] : []
  const repeat = random.percent(25) ? [first] : []
  return [first, ...second, ...repeat]
}

const say = (name: string, steps: Step[]): string => JSON.stringify({ name, steps } satisfies Brief)

export function storyOf(name: string, random: Random): Story {
  const steps = stepsFor(name, random)
  const delegate = (child: string): Step[number] => ({
    name: 'delegate',
    args: { agent: 'helper', input: say(child, stepsFor(child, random)) },
  })
  const children = random.percent(15) ? [[delegate(`${name}-x`), delegate(`${name}-y`)]] : []
  const input = say(name, [...steps, ...children])
  const act = (['message', 'message', 'interrupt', 'cancel', 'cancel'] as const)[random.below(12)]
  if (!act) return { name, input }
  // After a cancel the model asks for its first write again, whatever became of it.
  const more = act === 'cancel' ? [steps[0]] : stepsFor(`${name}-m`, random)
  return { name, input, sequel: { afterEvents: 2 + random.below(10), act, input: say(`${name}-m`, more) } }
}
