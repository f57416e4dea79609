export type { Action, Moment, ToolRequest } from './action.ts'
export { REFLECTION_CHECK } from './answer.ts'
export { parseArguments } from './arguments.ts'
export { spentBudget } from './brakes.ts'
export { earlyRead } from './calls.ts'
export { oldestFirst } from './chain.ts'
export { createChild, DELEGATE_TOOL, hearFromChild, isAwaited, isInterrupted, unsettledChildren } from './children.ts'
export { timeLeftMs } from './clock.ts'
export { beginTurn, cancel, decline, sendMessage, sendSignal } from './commands.ts'
export { type Compaction, recordCompaction } from './compaction.ts'
export { messagesOf } from './conversation.ts'
export { type Ballot, decide, gatesDueAt, tendGates } from './decide.ts'
export { summaryRequest } from './digest.ts'
export { endTurn } from './ending.ts'
export type * from './events.ts'
export { fingerprint, sha256 } from './fingerprint.ts'
export { advance, fold } from './fold.ts'
export { REMEMBER_TOOL } from './fold-calls.ts'
export { forkHistory } from './fork.ts'
export { gatesOfTurn, taskIdOf } from './gates.ts'
export { canonical, copyJson, isJsonObject, type Json, type JsonObject, MAX_DEPTH, nestsTooDeep } from './json.ts'
export { next } from './next.ts'
export { type Run, recordFinding, recordOutcome } from './outcomes.ts'
export { modelsFor, PLAN_CHECK, PLAN_TOOL } from './plan.ts'
export type * from './ports.ts'
export { Refusal, type RefusalKind } from './refusal.ts'
export { type Asking, recordFailure, recordReply } from './replies.ts'
export { SetupError } from './setup-error.ts'
export { type Child, type Gate, isResting, openCalls, openGates, type State, statusOf, stepDueAt } from './state.ts'
export { bytesFor, excerpt, headAndTail, plural, sliceBytes, tokensIn } from './text.ts'
export {
  type Approval,
  approvalFrom,
  approvalOf,
  type ChatMessage,
  type PublicEvent,
  publicEvent,
  type Standing,
  standingOf,
  type Task,
  taskFrom,
  taskOf,
  transcript,
} from './views.ts'
export { RESULT_SHARE, requestTokens, resultAllowance } from './window.ts'
