// Small changes to a state, which the parts of `fold` share.
import { post, textEntry } from '../context/conversation.ts'
import type { Usage } from '../events.ts'
import type { Call, State, Turn } from '../state.ts'
import { addUsage } from '../usage/index.ts'

export const withTurn = (state: State, change: Partial<Turn>): State => ({
  ...state,
  turn: { ...state.turn, ...change },
})

/** Tells the model something at its next call. */
export const withNote = (state: State, seq: number, text: string): State => ({
  ...state,
  conversation: post(state.conversation, textEntry('note', seq, text)),
})

export function withCalls(state: State, change: (call: Call) => Call): State {
  const { step } = state.turn
  return step ? withTurn(state, { step: { ...step, calls: step.calls.map(change) } }) : state
}

export const withCall = (state: State, id: string, change: Partial<Call>): State =>
  withCalls(state, (call) => (call.id === id ? { ...call, ...change } : call))

export function withSpending(state: State, usage: Usage | undefined): State {
  if (!usage) return state
  return withTurn({ ...state, usage: addUsage(state.usage, usage) }, { usage: addUsage(state.turn.usage, usage) })
}
