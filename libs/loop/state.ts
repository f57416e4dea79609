// What a log folds to. It is never stored, so it may change freely between releases.
import type { Json, JsonObject } from '#libs/base'
import type { Ledger } from './calls/ledger.ts'
import type { Chain } from './chain.ts'
import type {
  AssistantMessage,
  Attempt,
  CallStatus,
  CheckResult,
  Decision,
  Doubt,
  Effect,
  Ending,
  FileRef,
  GateKind,
  GatePolicy,
  GateStatus,
  Intent,
  Limits,
  Obstacle,
  Origin,
  PlanStep,
  Reason,
  Status,
  Trace,
  Usage,
} from './events.ts'
import type { HeldFile } from './files.ts'
import type { Fault, Message } from './ports.ts'
import type { Tries } from './retry.ts'

export interface State {
  origin: Origin
  createdAt: number
  updatedAt: number
  seq: number
  /** The actors who wrote to the task. */
  submitters: readonly string[]
  steps: number
  usage: Usage
  /** How many calls the model has asked for. Pawl numbers calls by it. */
  callCount: number
  conversation: Conversation
  ledger: Ledger
  /** The claims that its calls have been granted on shared writes, by id. */
  claims: ReadonlyMap<string, Holding>
  gates: readonly Gate[]
  files: readonly HeldFile[]
  setup?: JsonObject
  /** The agent's, in the latest turn that a worker took up. */
  version?: string
  /** It lasts until a turn begins after one that completed. */
  plan?: readonly PlanStep[]
  children: readonly Child[]
  forkedFrom?: { task: string; at: number }
  turn: Turn
}

export interface Turn {
  number: number
  beganAt: number
  trace: Trace
  /** Known once a worker has taken the turn up. */
  limits?: Limits
  steps: number
  callCount: number
  usage: Usage
  /** Time spent in jobs, up to the event at `lastAt` of the job `job`. */
  work: { ms: number; job?: number; lastAt: number }
  /** The latest reply. */
  step?: Step
  finished: Chain<FinishedCall>
  progress: Progress
  /** Steps in a row in which every call failed. */
  failedSteps: number
  /** What a person refused, if that was the last attempt to change anything. */
  refused?: 'plan' | 'change'
  retry: Retry
  /** Of the summary or critique that is due. */
  sideTries: Tries
  /** Workers lost during the current step. */
  lostWorkers: number
  declinedAt?: number
  parked?: { obstacle: Obstacle; since: number }
  /** The claim that the next call has waited for, even if something else has held the task up since. */
  awaited?: Extract<Obstacle, { for: 'write' }>
  /** Why each of its writes may have been made already. */
  restored?: 'restored' | 'rekeyed'
  signals: readonly { name: string; result: string }[]
  /** Signals whose wait ran out. */
  overdue: readonly string[]
  /** The text of replies that were cut short, to be continued. */
  pieces: readonly string[]
  answer?: Answer
  checks: readonly CheckResult[]
  failedRounds: number
  /** A brake has asked for a summary. The counts are those that it saw. */
  closing?: Counts & { reason: Reason }
  ending?: Ending
  /** Once it has ended: the writes that the ledger remembered until then. */
  done?: Ledger['done']
}

export type Counts = Pick<Turn, 'steps' | 'callCount' | 'progress'>

export interface Retry extends Tries {
  /** Which of the agent's models is in use. */
  model: number
  at?: number
  errors: readonly string[]
  reads?: Readonly<Record<string, string>>
}

export interface Step {
  seq: number
  message: AssistantMessage
  calls: readonly Call[]
  cutShort: boolean
  nudged: boolean
}

export interface Call {
  id: string
  tool: string
  /** Its place among the turn's calls, from 1. */
  ordinal: number
  /** Empty if `fault` says that they could not be read. */
  args: JsonObject
  fault?: Fault
  phase: 'pending' | 'running' | 'waiting' | 'finished'
  attempt?: Attempt
  /** When that attempt began, and whether its outcome was ever unknown. */
  startedAt?: number
  wasDoubted?: boolean
  /** What took the running attempt's lease, as far as the workers that took over could tell. */
  lostTo?: 'crash' | 'outage'
  /** The fingerprint of the write that was found not to have happened. */
  cleared?: string
  wait?: { signal?: string; until: number }
  finished?: FinishedCall
}

export interface FinishedCall {
  call: string
  tool: string
  args: JsonObject
  status: CallStatus
  result: string
  files?: readonly FileRef[]
  fingerprint: string
  /** Absent for a call that was not valid. */
  effect?: Effect
  polls: boolean
}

/** A claim that a call was granted. */
export interface Holding {
  call: string
  fingerprint: string
  done?: { at: number; result: string }
}

export interface Child {
  task: string
  agent: string
  attempt: Attempt
  limits: Partial<Limits>
  /** Its parent's, when it was started. */
  trace: Trace
  ledger: Ledger
  status: Status
  reason?: Reason | null
  report?: string
}

export interface Answer {
  output: string
  result?: Json
  question?: true
  checks: readonly CheckResult[]
}

export interface Gate {
  id: string
  turn: number
  call: string
  kind: GateKind
  tool: string
  args: JsonObject
  /** What the model asked for, before any correction. */
  asked: Intent
  /** The arguments of the revisions before this one. */
  earlierArgs: readonly JsonObject[]
  policy: GatePolicy
  revision: number
  status: GateStatus
  requestedAt: number
  expiresAt: number | null
  escalated: boolean
  reminded: boolean
  votes: readonly CastVote[]
  /** What an outcome gate asks about. */
  doubt?: Doubt
}

export interface CastVote {
  by: string
  as?: string
  force?: true
  actor: string
  decision: Decision
  comment: string | null
  at: number
  revision: number
  remember: boolean
}

export interface Entry {
  /** The event that it came from. */
  seq: number
  /** A `note` is Pawl's own word to the model; a `digest` stands in for what compaction took out. */
  kind: 'user' | 'note' | 'digest' | 'step'
  messages: readonly Message[]
  /** Pawl's ids of a step's calls, in the order of their results. */
  calls: readonly string[]
  tokens: number
  /** The part of `tokens` that is tool results. */
  resultTokens: number
  interrupt?: true
  /** A compaction has passed over it, so its files are named but no longer shown. */
  filesCleared?: true
}

export interface Conversation {
  /** `seq` is the event that holds it. */
  system?: { message: Message; tokens: number; seq: number }
  history: Chain<Entry>
  tokens: number
  resultTokens: number
  /** What the model has not answered yet. It goes after the results of the step under way. */
  inbox: readonly Entry[]
  summary?: string
  /** The hashes of the files that each model has refused. */
  refused: ReadonlyMap<string, readonly string[]>
  /** Windows learned from refusals, by model. */
  windows: Readonly<Record<string, number>>
  /** The estimated size of the last request that was answered. */
  answeredTokens?: number
  /** How many of the provider's tokens one of Pawl's estimated tokens is. */
  scale: number
}

export interface Sighting extends FinishedCall {
  step: number
  /** The result without what differs on every run. */
  gist: string
}

/** In how many steps the latest step's most repeated call has been seen. */
export interface Repetition {
  tool: string
  /** With the same fingerprint and result. */
  exact: number
  /** With nearly the same arguments and result. */
  near: number
  /** With the same fingerprint, whatever the result. */
  asked: number
}

export interface Progress {
  sightings: Chain<Sighting>
  worst?: Repetition
}
