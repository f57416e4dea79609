// What the run saw from outside Pawl. The verdict compares it with the logs.
import { EventEmitter, once } from 'node:events'
import type { Approval, PublicEvent, Vote } from '#libs/client'

/** Each must happen in every run. */
export const FAULTS = [
  'worker killed',
  'worker frozen',
  'worker killed with a write on its way',
  'worker cut off from Redis',
  'worker cut off from the tools',
  'schema deployed',
  'writes paused',
  'all paused',
  'API killed',
  'approver killed',
  'approver killed while archiving',
  'database crashed',
  'Redis restarted',
  'primary killed',
  'primary frozen',
  'model stream cut',
  'model stream stalled',
  'model 5xx',
  'model repeated a write',
  'write answered 5xx',
  'write answered with no JSON',
  "write's connection broke",
  'write came late',
] as const

export type FaultKind = (typeof FAULTS)[number]

export interface Fault {
  kind: FaultKind
  at: number
  /** For a fault of Redis: when it was over. */
  until?: number
  /** For a pause: when it was asked to be lifted. */
  liftedAt?: number
  /** For a fault of a worker: the write that it was making. */
  during?: { task: string; order: string }
}

export type Request =
  { type: 'task' | 'message'; input: string } | { type: 'cancel' } | { type: 'decision'; approval: string; vote: Vote }

export type Acknowledgement = Request & { task: string; sentAt: number; answeredAt: number }

/** A vote that was sent, with the approval as the person saw it. */
interface Ballot {
  approval: Approval
  vote: Vote
}

export class RunRecord {
  readonly faults: Fault[] = []
  readonly acknowledged: Acknowledgement[] = []
  /** What live streams showed, by task. */
  readonly shown = new Map<string, { event: PublicEvent; at: number }[]>()
  /** What no client should ever meet, such as a 500. */
  readonly surprises: string[] = []
  /** Where the database has a task otherwise than its log. */
  readonly disagreements: string[] = []
  readonly #votes = new Map<string, Ballot[]>()
  readonly #news = new EventEmitter()
  /** Resolves once the first deploy is over. */
  readonly deployed: Promise<unknown> = once(this.#news, 'schema deployed')

  fault(kind: FaultKind, during?: Fault['during']): Fault {
    const fault = { kind, at: Date.now(), during }
    this.faults.push(fault)
    this.#news.emit(kind)
    return fault
  }

  vote(approval: Approval, vote: Vote): void {
    this.#votes.set(approval.task, [...this.votesOn(approval.task), { approval, vote }])
  }

  votesOn(task: string): Ballot[] {
    return this.#votes.get(task) ?? []
  }

  acknowledge(task: string, sentAt: number, request: Request): void {
    this.acknowledged.push({ ...request, task, sentAt, answeredAt: Date.now() })
  }
}
