// The verdict's rules for what reaches across tasks: shared writes and pauses.

import type { Write } from '../cast/workload.ts'
import type { Rule } from './evidence.ts'
import { callsIn, eventsOf, startsOf } from './logs.ts'

export const everySkippedWriteWasDone: Rule = ({ logs, ledger }) =>
  [...logs].flatMap(([id, log]) =>
    eventsOf(log, 'tool.finished').flatMap(({ call, status }) => {
      const order = status === 'deduplicated' && callsIn(log)[Number(call.slice(1)) - 1]?.args.order
      const isDone = !order || ledger.entriesOf(order).length > 0
      return isDone ? [] : `${id}: ${call} was skipped as done, and ${order} is not in the ledger`
    }),
  )

/** A task may ask anew after a denial, a cancel or an error, but not while another asks or once the write is made. */
export const oneQuestionAtATime: Rule = ({ logs, ledger }) => {
  const gates = [...logs].flatMap(([task, log]) =>
    eventsOf(log, 'approval.requested')
      .filter(({ tool, kind }) => tool === 'restart' && kind === 'permission')
      .map(({ approval, args, at }) => {
        const closed = eventsOf(log, 'approval.closed').find((each) => each.approval === approval)
        return {
          task,
          order: (args as Write).order,
          from: Date.parse(at),
          to: closed ? Date.parse(closed.at) : Infinity,
        }
      }),
  )
  return gates.flatMap((gate) => {
    const { task, order, from } = gate
    const isLate = ledger.entriesOf(order).some(({ enteredAt }) => enteredAt < from)
    const isSecond = gates.some((each) => each !== gate && each.order === order && each.from <= from && from < each.to)
    return isLate || isSecond
      ? `${task}: it asked for ${order}, which ${isLate ? 'was done' : 'another was asking'}`
      : []
  })
}

/** A start that was logged before the pause may run during it. */
export const pausesHold: Rule = ({ logs, ledger, record }) => {
  const pauses = record.faults.filter(({ liftedAt }) => liftedAt)
  return ledger.arrivals.flatMap(({ task, order, beganAt }) => {
    const starts = startsOf(logs.get(task), order).map(({ at }) => Date.parse(at))
    const loggedAt = starts.findLast((at) => at <= beganAt) ?? 0
    const wasPaused = pauses.some(({ at, liftedAt = 0 }) => at < loggedAt && beganAt < liftedAt)
    return wasPaused ? `${task}: ${order} started during a pause` : []
  })
}
