// Whether Pawl kept its promises, judged from what the API shows and what the ledger holds.
import { isDeepStrictEqual } from 'node:util'
import type { PublicEvent } from '#libs/client'
import { isResting } from '#libs/loop'
import type { Entry } from '../cast/ledger.ts'
import { replyText } from '../cast/model.ts'
import { GATED_ABOVE, isFenced, SETTLE_SECONDS, type Write } from '../cast/workload.ts'
import type { Acknowledgement } from '../record.ts'
import type { Evidence, Rule } from './evidence.ts'
import { callsIn, eventsOf, type Log, type Logs, startsOf } from './logs.ts'
import { everySkippedWriteWasDone, oneQuestionAtATime, pausesHold } from './sharing.ts'

/** A release's schema may add to the arguments. */
const isSameWrite = (a: Partial<Write> | null | undefined, b: Partial<Write> | undefined): boolean =>
  a?.order === b?.order && a?.amount === b?.amount

const ofEachLog =
  (rule: (log: Log, evidence: Evidence) => string[]): Rule =>
  (evidence) =>
    [...evidence.logs].flatMap(([id, log]) => rule(log, evidence).map((breach) => `${id}: ${breach}`))

function timesLogged(request: Acknowledgement, logs: Logs, tasksByInput: ReadonlyMap<string, number>): number {
  const log = logs.get(request.task)
  switch (request.type) {
    case 'task':
      return (log && tasksByInput.get(request.input)) ?? 0
    case 'message':
      return eventsOf(log, 'message.received').filter(({ input }) => input === request.input).length
    case 'cancel':
      return eventsOf(log, 'turn.ended').filter(({ status }) => status === 'cancelled').length
    case 'decision':
      return eventsOf(log, 'approval.decided').filter(
        ({ approval, decision, args }) =>
          approval === request.approval && decision === request.vote.decision && isSameWrite(args, request.vote.args),
      ).length
  }
}

const acknowledgedIsLogged: Rule = ({ logs, record }) => {
  const tasksByInput = new Map<string, number>()
  for (const { task } of logs.values()) tasksByInput.set(task.input, (tasksByInput.get(task.input) ?? 0) + 1)
  return record.acknowledged.flatMap((request) => {
    const times = timesLogged(request, logs, tasksByInput)
    return times === 1 ? [] : `${request.task}: an acknowledged ${request.type} is logged ${times} times`
  })
}

const everyTaskRests = ofEachLog((log, { logs }) => [
  ...(isResting(log.task.status) ? [] : [`it is still ${log.task.status}`]),
  ...eventsOf(log, 'child.started').flatMap(({ task }) => (logs.has(task) ? [] : `its child ${task} does not exist`)),
])

/** The events that a stream showed and the log no longer holds. */
export const droppedEvents = ({ logs, record }: Evidence): { task: string; event: PublicEvent; at: number }[] =>
  [...record.shown].flatMap(([task, shown]) =>
    shown.flatMap(({ event, at }) =>
      isDeepStrictEqual(logs.get(task)?.events[event.seq - 1], event) ? [] : { task, event, at },
    ),
  )

/** A task's id ends in its shard's number. */
const shardOf = (task: string): string => task.slice(-2)

/** A failover may drop what no replica had yet. A 2xx confirms all that its shard had shown before the request was sent. */
const shownEventsStand: Rule = (evidence) => {
  const { faults, acknowledged } = evidence.record
  const failovers = faults.filter(({ kind }) => kind === 'primary killed' || kind === 'primary frozen')
  return droppedEvents(evidence).flatMap(({ task, event, at }) => {
    const confirming = acknowledged.filter((each) => shardOf(each.task) === shardOf(task) && each.sentAt > at)
    const isExcused = failovers.some(
      ({ at: struckAt, until = Infinity }) =>
        Date.parse(event.at) <= until && !confirming.some(({ answeredAt }) => answeredAt <= struckAt),
    )
    return isExcused ? [] : `${task}: event ${event.seq}, ${event.type}, was shown and confirmed, and is gone`
  })
}

const seqsHaveNoGaps = ofEachLog(({ task, events }, { record }) => {
  const shown = record.shown.get(task.id)?.map(({ event }) => event) ?? []
  const hasGap = (list: PublicEvent[]): boolean => list.some(({ seq }, at) => seq !== at + 1)
  return [
    ...(hasGap(events) || events.length < task.seq ? ['its log has a gap'] : []),
    ...(hasGap(shown) ? ['its stream skipped or repeated an event'] : []),
  ]
})

const oneReplyAStep = ofEachLog((log) =>
  eventsOf(log, 'model.replied').flatMap(({ message }, step) =>
    message.content === replyText(step) ? [] : `step ${step} has "${message.content}"`,
  ),
)

const oneResultACall = ofEachLog((log) => {
  const calls = callsIn(log).length
  const results = eventsOf(log, 'tool.finished').map(({ call }) => call)
  const isPaired = results.length === calls && new Set(results).size === calls
  return isPaired ? [] : [`its ${calls} calls have results for ${results.join(', ')}`]
})

/** Without a fence, nothing can stop an attempt that is on its way for longer than its tool's `settleSeconds`. */
export const isPastSettling = ({ order, beganAt, enteredAt }: Entry): boolean =>
  !isFenced(order) && enteredAt - beganAt > SETTLE_SECONDS * 1000

/** Nobody here ever decides to repeat a write that happened, so no other second entry has an excuse. */
const noWriteTwice: Rule = ({ ledger }) => {
  const entered = new Set<string>()
  return ledger.entries.flatMap((entry) => {
    const { task, order } = entry
    if (isPastSettling(entry)) return []
    if (entered.has(order)) return `${task}: ${order} was entered a second time`
    entered.add(order)
    return []
  })
}

const everyAttemptIsLogged: Rule = ({ logs, ledger }) =>
  ledger.arrivals.flatMap(({ task, order }) => {
    const sent = ledger.arrivalsOf(order).filter((each) => each.task === task).length
    const logged = startsOf(logs.get(task), order).length
    return sent <= logged ? [] : `${task}: ${order} was sent ${sent} times and logged as started ${logged} times`
  })

const everyWriteIsAllowed: Rule = ({ logs, ledger, record }) =>
  ledger.arrivals.flatMap(({ task, tool, order, amount }) => {
    const log = logs.get(task)
    const isThis = (args: Partial<Write>): boolean => isSameWrite(args, { order, amount })
    const wasAsked = callsIn(log).some(({ name, args }) => name === tool && isThis(args))
    const approvals = record
      .votesOn(task)
      .filter(({ approval, vote }) => vote.decision === 'approve' && isThis(vote.args ?? approval.args))
      .map(({ approval }) => approval.id)
    const startedAt = startsOf(log, order)[0]?.seq ?? 0
    const wasApproved = eventsOf(log, 'approval.decided').some(
      ({ approval, decision, seq }) => decision === 'approve' && approvals.includes(approval) && seq < startedAt,
    )
    const isAllowed = amount > GATED_ABOVE ? wasApproved : wasAsked
    return isAllowed ? [] : `${task}: ${tool} ${order} ran with ${amount}, which nobody allowed`
  })

/** How each call ended in the end, since a doubt may be settled later. */
function statusesIn(log: Log | undefined): Map<string, string> {
  const ends = [...eventsOf(log, 'tool.finished'), ...eventsOf(log, 'tool.settled')].sort((a, b) => a.seq - b.seq)
  return new Map(ends.map(({ call, status }) => [call, status]))
}

const everyOkWriteIsEntered = ofEachLog((log, { ledger }) => {
  const statuses = statusesIn(log)
  const writes = eventsOf(log, 'tool.started').filter(({ effect, tool }) => effect === 'write' && tool !== 'delegate')
  return writes.flatMap(({ call, args }) => {
    const isEntered = ledger.entriesOf((args as Write).order).some((entry) => isSameWrite(args, entry))
    return statuses.get(call) === 'ok' && !isEntered ? `${call} is ok, and is not in the ledger` : []
  })
})

const noEntryIsDenied: Rule = ({ logs, ledger }) =>
  ledger.entries.flatMap((entry) => {
    const { task, order } = entry
    const statuses = statusesIn(logs.get(task))
    const isOwned = startsOf(logs.get(task), order).some(({ call }) =>
      ['ok', 'unknown'].includes(statuses.get(call) ?? ''),
    )
    return isOwned || isPastSettling(entry)
      ? []
      : `${task}: ${order} is in the ledger, and the log says that it did not happen`
  })

export const RULES: Record<string, Rule> = {
  'All that was acknowledged is logged once': acknowledgedIsLogged,
  'Every task rests': everyTaskRests,
  'Confirmed events still stand': shownEventsStand,
  'Seqs have no gaps': seqsHaveNoGaps,
  'One reply for each step': oneReplyAStep,
  'One result for each call': oneResultACall,
  'No write was done twice': noWriteTwice,
  'No write was wrongly skipped': everySkippedWriteWasDone,
  'People were asked once for a shared write': oneQuestionAtATime,
  'No write started during a pause': pausesHold,
  'Every attempt at a write is logged': everyAttemptIsLogged,
  'Every write had its approval and its arguments': everyWriteIsAllowed,
  'Every write that is ok is in the ledger': everyOkWriteIsEntered,
  'No log denies a write that is in the ledger': noEntryIsDenied,
}
