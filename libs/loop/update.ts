import { post, textEntry } from './conversation.ts'
import type { State, Turn } from './state.ts'

export const withTurn = (state: State, change: Partial<Turn>): State => ({
  ...state,
  turn: { ...state.turn, ...change },
})

/** Tells the model something at its next call. */
export const withNote = (state: State, seq: number, text: string): State => ({
  ...state,
  conversation: post(state.conversation, textEntry('note', seq, text)),
})
