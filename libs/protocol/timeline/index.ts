// The one way in which clients read a log. The console bundles it, so it imports only types and `loop/usage`.
export { argumentsOf, type TimelineCall, type TimelineGate, wasCut } from './calls.ts'
export {
  SETUP_ADVICE,
  type TimelineEnding,
  type TimelineEntry,
  type TimelineNote,
  type TimelineStep,
} from './entries.ts'
export { Timeline } from './timeline.ts'
export type { TimelineTurn } from './turn.ts'
