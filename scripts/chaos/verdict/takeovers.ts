// How long the calls that a killed or frozen worker was running waited for another.
import type { Fault } from '../record.ts'
import { eventsOf, type Logs } from './logs.ts'

export interface Takeover {
  ms: number
  /** Redis had a fault of its own meanwhile. */
  inOutage: boolean
}

/** The log names a worker by an id of its own. It is whoever started the write during which it was struck. */
function victimOf({ at, during }: Fault, logs: Logs): string | undefined {
  if (!during) return undefined
  const starts = eventsOf(logs.get(during.task), 'tool.started')
  return starts.findLast((start) => start.args.order === during.order && Date.parse(start.at) <= at)?.actor
}

export function takeoversIn(logs: Logs, faults: readonly Fault[]): Takeover[] {
  const strikes = faults.filter(({ during }) => during).map((fault) => ({ ...fault, victim: victimOf(fault, logs) }))
  const outages = faults.filter(({ until }) => until)
  return [...logs.values()].flatMap((log) =>
    eventsOf(log, 'step.recovered').flatMap((recovered) => {
      const last = log.events.findLast(({ seq, actor }) => seq < recovered.seq && actor.startsWith('worker:'))
      // After any other event the task may have been resting, or in the hands of a worker that wrote nothing.
      if (last?.type !== 'tool.started') return []
      const [from, to] = [Date.parse(last.at), Date.parse(recovered.at)]
      const strike = strikes.findLast(({ victim, at }) => victim === last.actor && from <= at && at < to)
      if (!strike) return []
      return { ms: to - strike.at, inOutage: outages.some(({ at, until = 0 }) => at < to && until > strike.at) }
    }),
  )
}
