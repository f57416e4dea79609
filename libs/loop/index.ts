export type { Action, ClaimRequest, Compaction, ToolRequest } from './action.ts'
export { objectInReply, parseArguments } from './calls/arguments.ts'
export { earlyRead } from './calls/calls.ts'
export { type ClaimOutcome, claimOutcome, inheritedDoubt, sharesResults } from './calls/claims.ts'
export { fingerprint } from './calls/fingerprint.ts'
export { filedUnder, isTracked, type Ledger } from './calls/ledger.ts'
export { askAgainAt, type Run, recordFinding, recordOutcome } from './calls/outcomes.ts'
export { oldestFirst } from './chain.ts'
export { beginTurn, cancel, decline, markRestored, retry, sendMessage, sendSignal } from './commands.ts'
export { recordCompaction } from './context/compaction.ts'
export { messagesOf, withStep } from './context/conversation.ts'
export { summaryCap, summaryRequest } from './context/digest.ts'
export { type Appearance, wordsFor } from './context/showing.ts'
export { appearances, RESULT_SHARE, requestTokens, resultAllowance } from './context/window.ts'
export type * from './events.ts'
export { filesIn, type HeldFile, isText, noRoomFor } from './files.ts'
export { advance, fold } from './fold/fold.ts'
export { awaitsVote, type Ballot, decide, gatesDueAt, tendGates, type Voter } from './gates/decide.ts'
export { approversOf, gatesOfTurn, isGroup, standingVotes, TASK_USER, taskIdOf } from './gates/gates.ts'
export { NewerFormat } from './newer-format.ts'
export { next } from './next.ts'
export { createChild, hearFromChild, isInterrupted } from './patterns/children.ts'
export { forkHistory } from './patterns/fork.ts'
export { modelsFor, PLAN_CHECK } from './patterns/plan.ts'
export type * from './ports.ts'
export { type Asking, recordFailure, recordReply, recordUnused } from './replies.ts'
export { afterFailure, NO_TRIES, retryDelayMs, type Tries } from './retry.ts'
export { hasToolFor, TOOL_NAMES } from './roles.ts'
export type { Child, Entry, Gate, State } from './state.ts'
export {
  callById,
  isAwaited,
  isOpen,
  isResting,
  openCalls,
  openGates,
  statusOf,
  stepDueAt,
  unsettledChildren,
  waitingFor,
} from './status.ts'
export { REFLECTION_CHECK } from './stopping/answer.ts'
export { spentBudget } from './stopping/brakes.ts'
export { timeLeftMs } from './stopping/clock.ts'
export { endTurn } from './stopping/ending.ts'
export { addUsage } from './usage/index.ts'
