// What the task has done to the world, and what it may have done.
import { append, type Chain } from './chain.ts'
import type { Attempt, DoubtCause, Intent } from './events.ts'
import { sha256 } from './fingerprint.ts'

export interface Doubt {
  attempt: Attempt
  cause: DoubtCause
  error: string
}

export interface Ledger {
  /** Results that answer a repeated call, by fingerprint. */
  done: ReadonlyMap<string, { result: string; once: boolean }>
  /** At most one for a fingerprint, since none can start while it is in doubt. */
  doubts: readonly Doubt[]
  /** Every attempt that is known to have changed something. */
  deeds: Chain<Attempt>
  /** How many turns have completed. Each makes a repeated write a new one. */
  epoch: number
}

export const EMPTY_LEDGER: Ledger = { done: new Map(), doubts: [], deeds: undefined, epoch: 0 }

const isRemembered = ({ repeat }: Intent): boolean => repeat === 'dedupe' || repeat === 'once'

export const doubtOver = (ledger: Ledger, fingerprint: string): Doubt | undefined =>
  ledger.doubts.find(({ attempt }) => attempt.fingerprint === fingerprint || attempt.asked === fingerprint)

export const doubtOf = (ledger: Ledger, call: string): Doubt | undefined =>
  ledger.doubts.find(({ attempt }) => attempt.call === call)

export const withDoubt = (ledger: Ledger, doubt: Doubt): Ledger => ({ ...ledger, doubts: [...ledger.doubts, doubt] })

export function withoutDoubt(ledger: Ledger, { call, attempt }: Attempt): Ledger {
  if (ledger.doubts.length === 0) return ledger
  const isOther = (doubt: Doubt): boolean => doubt.attempt.call !== call || doubt.attempt.attempt !== attempt
  return { ...ledger, doubts: ledger.doubts.filter(isOther) }
}

export function withSuccess(before: Ledger, attempt: Attempt, result: string): Ledger {
  const ledger = withoutDoubt(before, attempt)
  const listed = attempt.effect === 'read' ? ledger : { ...ledger, deeds: append(ledger.deeds, attempt) }
  return withResult(listed, attempt, result)
}

export function withResult(ledger: Ledger, attempt: Attempt, result: string): Ledger {
  if (!isRemembered(attempt)) return ledger
  const memory = { result, once: attempt.repeat === 'once' }
  const done = new Map(ledger.done).set(attempt.fingerprint, memory).set(attempt.asked ?? attempt.fingerprint, memory)
  return { ...ledger, done }
}

export const afterCompletion = (ledger: Ledger): Ledger => ({
  ...ledger,
  done: new Map([...ledger.done].filter(([, { once }]) => once)),
  epoch: ledger.epoch + 1,
})

/** The same for every call that would be deduplicated with this one, and for no other. */
export function idempotencyKey(taskId: string, ledger: Ledger, call: string, intent: Intent): string {
  const scope = intent.repeat === 'once' ? 'once' : isRemembered(intent) ? ledger.epoch : call
  return sha256(`${taskId} ${scope} ${intent.fingerprint}`).slice(0, 32)
}
