import { foldClaim } from '../calls/claims.ts'
import { afterCompletion, EMPTY_LEDGER, withHandover } from '../calls/ledger.ts'
import { compacted, deliver, EMPTY_CONVERSATION, post, textEntry, withInstructions } from '../context/conversation.ts'
import { refusedAfter } from '../context/showing.ts'
import type { Envelope, EventOf, Fact, PlanStep, TaskEvent, Trace } from '../events.ts'
import { withFiles } from '../files.ts'
import { NewerFormat } from '../newer-format.ts'
import { foldChild } from '../patterns/children.ts'
import { needsPlanning } from '../patterns/plan.ts'
import { afterFailure, NO_TRIES } from '../retry.ts'
import type { State, Turn } from '../state.ts'
import { timed } from '../stopping/clock.ts'
import { FRESH } from '../stopping/progress.ts'
import { NO_USAGE } from '../usage/index.ts'
import { foldCall, foldReply } from './calls.ts'
import { foldGate } from './gates.ts'
import { withCalls, withNote, withSpending, withTurn } from './update.ts'

/** What happened. It reads no config, so a deploy cannot change what the past meant. */
export function fold(before: State | undefined, event: TaskEvent): State {
  if (event.type === 'task.created') return created(event)
  if (!before) throw new Error(`A log begins with task.created, not ${event.type}.`)
  const files = withFiles(before.files, event)
  return apply(timed({ ...before, seq: event.seq, updatedAt: event.at, files }, event), event)
}

/** Gives facts their places after `before`, and folds them. */
export function advance<Before extends State | undefined>(
  before: Before,
  facts: readonly Fact[],
  { at, actor, job }: Pick<Envelope, 'at' | 'actor' | 'job'>,
): { state: State | Before; events: TaskEvent[] } {
  let state: State | Before = before
  const events = facts.map((fact): TaskEvent => {
    const startsTurn = fact.type === 'message.received' && state?.turn.ending !== undefined
    const turn = (state?.turn.number ?? 1) + (startsTurn ? 1 : 0)
    const by = fact.type === 'model.replied' ? 'model' : actor
    const event = { ...fact, seq: (state?.seq ?? 0) + 1, at, turn, actor: by, job }
    state = fold(state, event)
    return event
  })
  return { state, events }
}

function created(event: EventOf<'task.created'>): State {
  const { type, seq, at, turn, actor, job, trace, handover, files, messageId, ...origin } = event
  return {
    origin,
    createdAt: at,
    updatedAt: at,
    seq,
    submitters: origin.submitters ?? [actor],
    steps: 0,
    usage: NO_USAGE,
    callCount: 0,
    conversation: post(EMPTY_CONVERSATION, textEntry('user', seq, origin.input, files)),
    ledger: withHandover(EMPTY_LEDGER, handover),
    claims: new Map(),
    gates: [],
    files: withFiles([], event),
    children: [],
    turn: newTurn(turn, at, trace),
  }
}

function newTurn(number: number, beganAt: number, trace: Trace): Turn {
  return {
    number,
    beganAt,
    trace,
    steps: 0,
    callCount: 0,
    usage: NO_USAGE,
    work: { ms: 0, lastAt: beganAt },
    finished: undefined,
    progress: FRESH,
    failedSteps: 0,
    retry: { model: 0, ...NO_TRIES, errors: [] },
    sideTries: NO_TRIES,
    lostWorkers: 0,
    signals: [],
    overdue: [],
    pieces: [],
    checks: [],
    failedRounds: 0,
  }
}

function apply(state: State, event: Exclude<TaskEvent, { type: 'task.created' }>): State {
  switch (event.type) {
    case 'message.received':
      return messaged(state, event)
    case 'task.forked':
      return forked(state, event)
    case 'turn.started': {
      const { instructions, limits, version, setup = state.setup } = event
      const conversation =
        instructions === undefined ? state.conversation : withInstructions(state.conversation, instructions, event.seq)
      return withTurn({ ...state, conversation, setup, version }, { limits })
    }
    case 'task.parked': {
      const { type, seq, at, turn, actor, job, ...obstacle } = event
      const awaited = obstacle.for === 'write' ? obstacle : state.turn.awaited
      return withTurn(state, { parked: { obstacle, since: at }, awaited })
    }
    case 'task.resumed':
      return withTurn(state, { parked: undefined })
    case 'turn.restored': {
      const restored = event.rekeyed || state.turn.restored === 'rekeyed' ? 'rekeyed' : 'restored'
      return withCalls(withTurn(state, { restored }), (call) => ({ ...call, cleared: undefined }))
    }
    case 'step.recovered':
      return recovered(state, event)
    case 'step.declined':
      return withTurn(state, { declinedAt: event.at })
    case 'model.replied':
      return foldReply(withSpending(state, event.usage), event)
    case 'model.failed':
      // Its worker lived to tell, so the step is not what killed the others.
      return modelFailed(withTurn(withSpending(state, event.usage), { lostWorkers: 0 }), event)
    case 'model.consulted':
      return withSpending(state, event.usage)
    case 'tool.started':
    case 'tool.waiting':
    case 'tool.doubted':
    case 'tool.suspected':
    case 'tool.cleared':
    case 'tool.finished':
    case 'tool.settled':
      return foldCall(state, event)
    case 'write.claimed':
      return foldClaim(state, event)
    case 'approval.requested':
    case 'approval.decided':
    case 'approval.escalated':
    case 'approval.reminded':
    case 'approval.closed':
      return foldGate(state, event)
    case 'signal.received':
      return withTurn(
        { ...state, submitters: withSubmitter(state, event.actor) },
        { signals: [...state.turn.signals, { name: event.name, result: event.result }] },
      )
    case 'plan.updated':
      return planned(state, event.steps)
    case 'child.started':
    case 'child.updated':
      return foldChild(state, event)
    case 'loop.nudged':
      return nudged(state, event)
    case 'answer.proposed':
      return withTurn(state, {
        answer: { output: event.output, result: event.result, question: event.question, checks: [] },
      })
    case 'check.ran':
      return checked(withTurn(state, { sideTries: NO_TRIES }), event)
    case 'context.compacted':
      return withTurn({ ...state, conversation: compacted(state.conversation, event) }, { sideTries: NO_TRIES })
    case 'turn.ended':
      return ended(state, event)
    default:
      throw new NewerFormat(`has an event of the unknown type ${(event satisfies never as Fact).type}`)
  }
}

function recovered(state: State, { outage }: EventOf<'step.recovered'>): State {
  const counted = outage ? state : withTurn(state, { lostWorkers: state.turn.lostWorkers + 1 })
  return withCalls(counted, (call) => ({ ...call, lostTo: outage ? 'outage' : (call.lostTo ?? 'crash') }))
}

/** The fork goes on in the same turn, but as a task of its own: what was counted, spent or granted before is not its. */
function forked(before: State, { from, seq, at, trace, actor, handovers = [] }: EventOf<'task.forked'>): State {
  const { number, step, finished, refused, pieces, answer, checks, closing, ending } = before.turn
  const isClosing = closing !== undefined && !ending
  const state: State = {
    ...before,
    createdAt: at,
    usage: NO_USAGE,
    ledger: handovers.reduce(withHandover, before.ledger),
    claims: new Map(),
    gates: before.gates.map((gate) => ({ ...gate, votes: gate.votes.map((vote) => ({ ...vote, remember: false })) })),
    children: [],
    submitters: withSubmitter(before, actor),
    forkedFrom: { task: from, at: seq - 1 },
    turn: { ...newTurn(number, at, trace), step, finished, refused, pieces, answer, checks, ending },
  }
  return isClosing
    ? withTurn(withNote(state, seq, 'The limit is lifted. Go on, with your tools.'), { answer: undefined, pieces: [] })
    : state
}

const withSubmitter = ({ submitters }: State, actor: string): readonly string[] =>
  submitters.includes(actor) ? submitters : [...submitters, actor]

function planned(state: State, plan: readonly PlanStep[]): State {
  // The list of models to try changes when a planner comes or goes.
  const { retry } = state.turn
  const model = needsPlanning(plan) === needsPlanning(state.plan) ? retry.model : 0
  return withTurn({ ...state, plan }, { retry: { ...retry, model } })
}

function messaged(state: State, event: EventOf<'message.received'>): State {
  const { turn } = state
  return {
    ...state,
    plan: turn.ending?.status === 'completed' ? undefined : state.plan,
    submitters: withSubmitter(state, event.actor),
    conversation: event.retry
      ? retried(state, event)
      : post(state.conversation, {
          ...textEntry('user', event.seq, event.input, event.files),
          interrupt: event.interrupt,
        }),
    turn: turn.ending
      ? newTurn(event.turn, event.at, event.trace ?? turn.trace)
      : { ...turn, progress: FRESH, retry: { ...turn.retry, reads: undefined } },
  }
}

/** The model is simply asked again, unless it had the last word or was last told to stop. */
function retried({ conversation, turn }: State, { seq, input }: EventOf<'message.received'>): State['conversation'] {
  const needsWord = turn.closing || conversation.history?.item.messages.at(-1)?.role === 'assistant'
  return needsWord ? post(conversation, textEntry('note', seq, input)) : conversation
}

function modelFailed(state: State, event: EventOf<'model.failed'>): State {
  const { retry: before, sideTries } = state.turn
  const { model, errors } = before
  if (event.purpose) {
    return withTurn(state, { retry: { ...before, at: event.retryAt }, sideTries: afterFailure(sideTries, event.kind) })
  }
  const reads = { ...before.reads, ...event.reads }
  const refused = refusedAfter(state.conversation.refused, event)
  // Each such refusal leaves fewer files to show, so it needs no count of tries.
  if (event.refusedFiles) return { ...state, conversation: { ...state.conversation, refused } }
  const retry =
    event.retryAt === undefined
      ? { model: model + 1, ...NO_TRIES, errors: [...errors, `${event.model}: ${event.error}`], reads }
      : { model, ...afterFailure(before, event.kind), errors, reads, at: event.retryAt }
  const windows = { ...state.conversation.windows, ...(event.window && { [event.model]: event.window }) }
  return withTurn({ ...state, conversation: { ...state.conversation, windows, refused } }, { retry })
}

function nudged(state: State, { seq, text, closing }: EventOf<'loop.nudged'>): State {
  const { step, steps, callCount, progress, retry } = state.turn
  return withTurn(withNote(state, seq, text), {
    answer: undefined,
    step: step && { ...step, nudged: true },
    ...(closing && {
      closing: { reason: closing, steps, callCount, progress },
      retry: { ...retry, failures: 0, errors: [] },
    }),
  })
}

function checked(state: State, { name, ok, evidence }: EventOf<'check.ran'>): State {
  const { answer, failedRounds } = state.turn
  if (!answer) return state
  const checks = [...answer.checks, { name, ok, evidence }]
  const isFirstFailure = !ok && answer.checks.every((check) => check.ok)
  return withTurn(state, {
    answer: { ...answer, checks },
    checks,
    failedRounds: failedRounds + (isFirstFailure ? 1 : 0),
  })
}

function ended(state: State, { status, reason, output, result, seq }: EventOf<'turn.ended'>): State {
  const ledger = status === 'completed' ? afterCompletion(state.ledger) : state.ledger
  // Once in the history, an input that was too long to answer can be compacted away like any other.
  const conversation = deliver(state.conversation, seq)
  return withTurn(
    { ...state, ledger, conversation },
    { ending: { status, reason, output, result }, signals: [], parked: undefined, done: state.ledger.done },
  )
}
