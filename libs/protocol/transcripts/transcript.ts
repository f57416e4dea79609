import { type Entry, fold, type Message, openCalls, type State, type TaskEvent, withStep } from '#libs/loop'
import { filesField } from '../files.ts'
import type { ChatMessage } from '../messages.ts'
import { chatReply } from '../views.ts'
import { type MessagePage, pageOf, type Range } from './page.ts'

type History = State['conversation']['history']

/**
 * The whole conversation, without its instructions, as if it had never been compacted. Give it a task's events in order.
 * It keeps each message as it enters the model's history, so an event and a page cost the same however long the log is.
 */
export class Transcript {
  /** About how many characters it holds. */
  size = 1
  state?: State
  readonly #kept: ChatMessage[] = []
  readonly #callIds = new Set<string>()

  add(event: TaskEvent): void {
    const before = this.state?.conversation.history
    this.state = fold(this.state, event)
    if (event.type === 'context.compacted') return
    for (const entry of entriesSince(before, this.state.conversation.history)) {
      this.#kept.push(...this.#messagesOf(entry))
      for (const message of entry.messages) if (message.role === 'tool') this.#callIds.add(message.callId)
      this.size += entry.tokens * 4
    }
  }

  /** How many messages there are that no later event can change or move. */
  get settled(): number {
    return this.#kept.length
  }

  /** A call that is still open has no result in it. */
  page(range: Range = {}): MessagePage {
    if (!this.state) return { messages: [], total: 0 }
    const { conversation, origin, turn } = this.state
    const { history, inbox } = conversation
    const open =
      turn.step && openCalls(this.state).length > 0 ? withStep(conversation, turn.step, origin.id).history : history
    const unsettled = [...entriesSince(history, open), ...inbox].flatMap((entry) => this.#messagesOf(entry))
    return pageOf([this.#kept, unsettled], range)
  }

  /** A provider may give a call the id of one that compaction has taken out. */
  #messagesOf({ kind, seq, messages }: Entry): ChatMessage[] {
    const unique = (id: string): string => (this.#callIds.has(id) ? `${id}-${seq}` : id)
    return messages.map((message): ChatMessage => {
      if (message.role === 'tool') return chatMessage({ ...message, callId: unique(message.callId) })
      if (message.role === 'assistant')
        return chatReply({ ...message, calls: message.calls.map((call) => ({ ...call, id: unique(call.id) })) })
      return { ...chatMessage(message), ...(kind === 'note' && { name: 'pawl' }) }
    })
  }
}

export function transcript(events: readonly TaskEvent[]): ChatMessage[] {
  const whole = new Transcript()
  for (const event of events) whole.add(event)
  return whole.page().messages
}

function entriesSince(before: History, now: History): Entry[] {
  const entries: Entry[] = []
  for (let link = now; link && link !== before; link = link.before) entries.push(link.item)
  return entries.reverse()
}

function chatMessage(message: Message): ChatMessage {
  if (message.role === 'assistant') return chatReply(message)
  if (message.role === 'tool')
    return { role: 'tool', tool_call_id: message.callId, content: message.text, ...filesField(message.files) }
  return { role: message.role, content: message.text, ...filesField(message.files) }
}
