// What the model is sent. A step enters whole, with all its results, so no request can hold a call without one.
import { bytesFor, headAndTail, quoteInexactNumbers, sha256, tokensIn } from '#libs/base'
import { parseArguments } from '../calls/arguments.ts'
import { append, findNewest, oldestFirst } from '../chain.ts'
import type { EventOf, FileRef, ToolCall } from '../events.ts'
import type { Message } from '../ports.ts'
import { TOOL_NAMES } from '../roles.ts'
import type { Call, Conversation, Entry, Step } from '../state.ts'
import { filesOf } from './showing.ts'

export const EMPTY_CONVERSATION: Conversation = {
  history: undefined,
  tokens: 0,
  resultTokens: 0,
  inbox: [],
  refused: new Map(),
  windows: {},
  scale: 1,
}

/** For the role, ids and punctuation around a message or a call. */
export const FRAME_TOKENS = 12
/** For the words that name a file. What a request shows of it is counted for that request. */
const CAPTION_TOKENS = 50
const MAX_ID_LENGTH = 40
const STUB_ABOVE_TOKENS = 60
/** For the words that stand where a result was cut. */
const GAP_TOKENS = 30

export const sumTokens = (entries: readonly Entry[]): number => entries.reduce((sum, entry) => sum + entry.tokens, 0)

function tokensOf(message: Message): number {
  const calls = message.role === 'assistant' ? message.calls : []
  const callTokens = (call: ToolCall): number => 2 * FRAME_TOKENS + tokensIn(call.name) + tokensIn(call.arguments)
  const words = FRAME_TOKENS + tokensIn(message.text) + filesOf(message).length * CAPTION_TOKENS
  return calls.reduce((sum, call) => sum + callTokens(call), words)
}

function entryOf(kind: Entry['kind'], seq: number, messages: readonly Message[], calls: readonly string[] = []): Entry {
  let [tokens, resultTokens] = [0, 0]
  for (const message of messages) {
    const size = tokensOf(message)
    tokens += size
    if (message.role === 'tool') resultTokens += size
  }
  return { kind, seq, messages, calls, tokens, resultTokens }
}

export function textEntry(
  kind: Exclude<Entry['kind'], 'step'>,
  seq: number,
  text: string,
  files?: readonly FileRef[],
): Entry {
  const words = (kind === 'user' ? text : `[Pawl] ${text}`).toWellFormed()
  return entryOf(kind, seq, [{ role: 'user', text: words, ...(files && { files }) }])
}

function withEntries(conversation: Conversation, entries: readonly Entry[]): Conversation {
  return {
    ...conversation,
    history: append(conversation.history, ...entries),
    tokens: conversation.tokens + sumTokens(entries),
    resultTokens: entries.reduce((sum, entry) => sum + entry.resultTokens, conversation.resultTokens),
  }
}

export function withInstructions(conversation: Conversation, text: string, seq: number): Conversation {
  const message: Message = { role: 'system', text: text.toWellFormed() }
  return { ...conversation, system: { message, tokens: text.trim() ? tokensOf(message) : 0, seq } }
}

export const post = (conversation: Conversation, entry: Entry): Conversation => ({
  ...conversation,
  inbox: [...conversation.inbox, entry],
})

/** Moves what has arrived up to the event `seen` from the inbox into the history. */
export function deliver(conversation: Conversation, seen: number): Conversation {
  const { inbox } = conversation
  if (inbox.length === 0) return conversation
  const delivered = inbox.filter((entry) => entry.seq <= seen)
  return withEntries({ ...conversation, inbox: inbox.slice(delivered.length) }, delivered)
}

/** Adds a step, with ids, names and arguments that any provider accepts. */
export function withStep(conversation: Conversation, step: Step, taskId: string): Conversation {
  const sent: ToolCall[] = []
  const results: Message[] = []
  const isTaken = (id: string): boolean => {
    const answers = (message: Message): boolean => message.role === 'tool' && message.callId === id
    return (
      sent.some((call) => call.id === id) ||
      findNewest(conversation.history, (old) => old.messages.some(answers)) !== undefined
    )
  }
  for (const [at, call] of step.calls.entries()) {
    const given = step.message.calls[at]?.id ?? ''
    const usable = /^[!-~]+$/.test(given) && given.length <= MAX_ID_LENGTH && !isTaken(given)
    const id = usable ? given : sha256(`${taskId} ${call.id}`).slice(0, 9)
    sent.push({ id, name: legalName(call), arguments: legalArguments(call, step.message.calls[at]?.arguments ?? '') })
    if (!call.finished) continue
    const { result, files } = call.finished
    results.push({ role: 'tool', callId: id, text: result.toWellFormed() || '(no result)', ...(files && { files }) })
  }
  if (sent.length === 0 && !step.message.text.trim()) return conversation
  const reply: Message = { role: 'assistant', ...step.message, text: step.message.text.toWellFormed(), calls: sent }
  const ids = step.calls.map((call) => call.id)
  return withEntries(conversation, [entryOf('step', step.seq, [reply, ...results], ids)])
}

const legalName = (call: Call): string => call.tool.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed'

function legalArguments({ args, fault }: Call, written: string): string {
  // A model that is shown its refused id rounded would copy that into its next call.
  const exact = fault ? parseArguments(quoteInexactNumbers(written)).args : args
  // JSON spells half a character as an escape, which a server that parses the arguments then chokes on.
  return JSON.stringify(exact).replace(/\\(?:(ud[89a-f]..)|.)/g, (spelled, half) => (half ? '\ufffd' : spelled))
}

/** The same step with its longer results replaced by a pointer to them. */
export function cleared(entry: Entry): Entry {
  if (entry.resultTokens === 0) return entry
  const messages = entry.messages.map((message, at): Message => {
    if (message.role !== 'tool' || tokensIn(message.text) <= STUB_ABOVE_TOKENS) return message
    return {
      ...message,
      text: `[Cleared to save space. ${TOOL_NAMES.read_result} with call "${entry.calls[at - 1]}" has it.]`,
    }
  })
  return entryOf('step', entry.seq, messages, entry.calls)
}

/** The same step with each result that is longer than `maxTokens` cut to its head and tail. */
function cut(entry: Entry, maxTokens: number): Entry {
  const messages = entry.messages.map((message, at): Message => {
    if (message.role !== 'tool' || tokensIn(message.text) <= maxTokens) return message
    const gap = (from: number): string =>
      `Cut to fit. For the rest, use ${TOOL_NAMES.read_result} with call "${entry.calls[at - 1]}" and offset ${from}.`
    return { ...message, text: headAndTail(message.text, bytesFor(maxTokens - GAP_TOKENS), gap) }
  })
  return entryOf(entry.kind, entry.seq, messages, entry.calls)
}

export const withNewestCut = (entries: readonly Entry[], maxTokens: number | undefined): Entry[] =>
  entries.map((entry, at) => (maxTokens && at === entries.length - 1 ? cut(entry, maxTokens) : entry))

const withFilesCleared = (entry: Entry): Entry => ({ ...entry, filesCleared: true })

export function compacted(
  conversation: Conversation,
  change: Pick<EventOf<'context.compacted'>, 'seq' | 'stage' | 'through' | 'cutTo' | 'kept' | 'digest' | 'summary'>,
): Conversation {
  const entries = withNewestCut(oldestFirst(conversation.history), change.cutTo)
  const old = entries.slice(0, change.through)
  const kept = old.filter((entry) => entry.kind === 'user' && change.kept?.includes(entry.seq))
  const head =
    change.stage === 'cleared' ? old.map(cleared) : [...kept, textEntry('digest', change.seq, change.digest ?? '')]
  const summary = change.summary ?? conversation.summary
  const emptied = { ...conversation, history: undefined, tokens: 0, resultTokens: 0, summary }
  return withEntries(emptied, [...head.map(withFilesCleared), ...entries.slice(change.through)])
}

export function messagesOf({ system, history, inbox }: Conversation): Message[] {
  const messages = system?.tokens ? [system.message] : []
  for (const entry of [...oldestFirst(history), ...inbox]) messages.push(...entry.messages)
  return messages
}
