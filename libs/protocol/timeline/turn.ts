// What a turn has used, counted as the loop's brakes count it.
import { addUsage, NO_USAGE } from '#libs/loop/usage'
import type { PublicEvent, PublicEventOf } from '../events.ts'
import type { Usage } from '../tasks.ts'

/** A fork goes on in the same turn, but counts from nothing: what the copied history used is not its own. */
export interface TimelineTurn {
  number: number
  /** When it began, or was forked. */
  beganAt: string
  /** Known once a worker has taken the turn up. Until one takes up a fork, they are the original's. */
  limits?: PublicEventOf<'turn.started'>['limits']
  isTakenUp: boolean
  steps: number
  toolCalls: number
  /** With that of side calls and children. */
  usage: Usage
  /** Steps in a row in which every call failed. */
  failedSteps: number
  /** Answers that failed a check. */
  failedRounds: number
  hasEnded: boolean
}

export const newTurn = ({ turn, at }: Pick<PublicEvent, 'turn' | 'at'>): TimelineTurn => ({
  number: turn,
  beganAt: at,
  isTakenUp: false,
  steps: 0,
  toolCalls: 0,
  usage: NO_USAGE,
  failedSteps: 0,
  failedRounds: 0,
  hasEnded: false,
})

export function turnAfter(before: TimelineTurn, event: PublicEvent): TimelineTurn {
  const turn = 'usage' in event && event.usage ? { ...before, usage: addUsage(before.usage, event.usage) } : before
  switch (event.type) {
    case 'task.forked':
      return { ...newTurn(event), limits: turn.limits, hasEnded: turn.hasEnded }
    case 'turn.started':
      return { ...turn, limits: event.limits, isTakenUp: true }
    case 'model.replied':
      return { ...turn, steps: turn.steps + 1, toolCalls: turn.toolCalls + (event.message.tool_calls?.length ?? 0) }
    case 'turn.ended':
      return { ...turn, hasEnded: true }
    default:
      return turn
  }
}
