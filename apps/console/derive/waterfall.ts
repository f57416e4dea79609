// Where the time of one turn went.
import type { PublicEvent } from '#libs/client'
import { sinceFork } from './fork.ts'

export type SpanKind = 'model' | 'tool' | 'queue' | 'waiting'

export interface Span {
  kind: SpanKind
  label: string
  start: number
  end: number
  state?: 'failed' | 'open'
}

type Opened = Pick<Span, 'kind' | 'label' | 'start'>

/** The spans of one turn's events, by their start. Those still open end at `now`. */
export function spansOf(turn: readonly PublicEvent[], now: number): Span[] {
  const events = sinceFork(turn)
  const spans: Span[] = []
  const open = new Map<string, Opened>()
  const jobs = new Set<string>()
  /** Since when the task has had nothing to wait for but a worker. */
  let readyAt = Date.parse(events[0]?.at ?? '')

  function close(key: string, end: number, state?: Span['state']): void {
    const opened = open.get(key)
    if (opened) spans.push({ ...opened, end, state })
    open.delete(key)
  }

  for (const event of events) {
    const at = Date.parse(event.at)
    if (event.stepBeganAt && !jobs.has(event.stepBeganAt)) {
      jobs.add(event.stepBeganAt)
      const end = Date.parse(event.stepBeganAt)
      const isTakeover = event.type === 'step.recovered'
      const isQueued = isTakeover || open.size === 0
      if (isQueued && end > readyAt)
        spans.push({ kind: 'queue', label: isTakeover ? 'Takeover' : 'Queued', start: readyAt, end })
    }
    const took = (kind: SpanKind, label: string, ms: number, hasFailed = false): number =>
      spans.push({ kind, label, start: at - ms, end: at, state: hasFailed ? 'failed' : undefined })
    const toolOf = (call: string): string => open.get(call)?.label ?? call

    if (event.type === 'model.replied') took('model', event.model, event.ms)
    else if (event.type === 'model.consulted') took('model', `${event.model}: ${event.purpose}`, event.ms)
    else if (event.type === 'check.ran') took('tool', `Check: ${event.name}`, event.ms, !event.ok)
    else if (event.type === 'model.failed') {
      took('model', event.model, event.ms, true)
      const end = Math.min(Date.parse(event.retryAt ?? event.at), now)
      if (end > at) spans.push({ kind: 'waiting', label: 'Before a retry', start: at, end })
      readyAt = end
    } else if (event.type === 'tool.started') {
      close(event.call, at, 'failed')
      open.set(event.call, { kind: 'tool', label: event.tool, start: at })
    } else if (event.type === 'tool.waiting' || event.type === 'child.started') {
      const label = event.type === 'tool.waiting' ? `Signal: ${event.signal}` : `Child: ${event.agent}`
      close(event.call, at)
      open.set(event.call, { kind: 'waiting', label, start: at })
    } else if (event.type === 'tool.doubted') close(event.call, at, 'failed')
    else if (event.type === 'tool.finished') {
      // A read that began while the model was streaming is logged later than it started.
      const hasFailed = event.status === 'error' || event.status === 'unknown'
      if (event.ms && open.get(event.call)?.kind === 'tool') took('tool', toolOf(event.call), event.ms, hasFailed)
      else close(event.call, at, hasFailed ? 'failed' : undefined)
      open.delete(event.call)
    } else if (event.type === 'approval.requested') {
      const label = `${event.kind === 'outcome' ? 'Outcome' : 'Approval'}: ${event.tool}`
      open.set(event.approval, { kind: 'waiting', label, start: at })
    } else if (event.type === 'approval.closed') close(event.approval, at)
    if (event.type !== 'message.received') readyAt = Math.max(readyAt, at)
  }
  if (jobs.size === 0 && events.length > 0) open.set('queue', { kind: 'queue', label: 'Queued', start: readyAt })
  const ending = events.find(({ type }) => type === 'turn.ended')
  for (const [key, { start }] of open)
    close(key, Math.max(start, ending ? Date.parse(ending.at) : now), ending ? undefined : 'open')
  return spans.sort((one, other) => one.start - other.start)
}

export type Interval = Pick<Span, 'start' | 'end'>

/** The stretches that at least one of `spans` covers. They must be sorted by their start. */
export function covered(spans: readonly Interval[]): Interval[] {
  const merged: Interval[] = []
  for (const { start, end } of spans) {
    const last = merged.at(-1)
    if (last && start <= last.end) last.end = Math.max(last.end, end)
    else merged.push({ start, end })
  }
  return merged
}

export const lengthOf = (intervals: readonly Interval[]): number =>
  intervals.reduce((sum, { start, end }) => sum + end - start, 0)

/** Calls that ran together count once. */
export const timeIn = (spans: readonly Span[], kind: SpanKind): number =>
  lengthOf(covered(spans.filter((span) => span.kind === kind)))
