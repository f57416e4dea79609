import type { TaskEvent } from '#libs/loop'
import type { UserEvent, UserView } from '../end-user.ts'
import { filesField } from '../files.ts'
import type { ChatMessage, ChatReply } from '../messages.ts'
import { type MessagePage, pageOf, type Range } from './page.ts'

/** The conversation as its end user sees it. Give it a task's events in order. A call has Pawl's id, as events name it. */
export class UserTranscript {
  /** About how many characters it holds. */
  size = 1
  readonly #view: UserView
  readonly #kept: ChatMessage[] = []
  /** The newest reply is kept apart, since its results go before whatever has come after it. */
  #reply?: ChatReply
  readonly #results = new Map<string, ChatMessage>()
  #later: ChatMessage[] = []
  #callCount = 0

  constructor(view: UserView) {
    this.#view = view
  }

  add(stored: TaskEvent): void {
    const event = this.#view.event(stored)
    this.size += JSON.stringify(event).length
    this.#take(event)
  }

  /** How many messages there are that no later event can change or move. */
  get settled(): number {
    return this.#kept.length
  }

  page(range: Range): MessagePage {
    return pageOf([this.#kept, this.#newest()], range)
  }

  #take(event: UserEvent): void {
    if (event.type === 'task.created' || event.type === 'message.received') {
      this.#later.push({ role: 'user', content: event.input, ...filesField(event.files) })
    } else if (event.type === 'model.replied') {
      this.#kept.push(...this.#newest())
      this.#results.clear()
      this.#later = []
      const calls = event.message.tool_calls?.map((call) => ({ ...call, id: `c${++this.#callCount}` }))
      this.#reply = calls ? { ...event.message, tool_calls: calls } : event.message
    } else if (event.type === 'tool.finished') {
      const { call, status, result: content = JSON.stringify({ status }), files } = event
      this.#results.set(call, { role: 'tool', tool_call_id: call, content, ...filesField(files) })
    } else if (event.type === 'turn.ended') {
      // The model gave its question or its answer as the arguments of a tool.
      const isArgument = event.reason === 'needs_input' || event.result !== undefined
      if (isArgument && event.output !== this.#reply?.content)
        this.#later.push({ role: 'assistant', content: event.output })
    }
  }

  #newest(): ChatMessage[] {
    if (!this.#reply) return this.#later
    const results = this.#reply.tool_calls?.flatMap(({ id }) => this.#results.get(id) ?? []) ?? []
    return [this.#reply, ...results, ...this.#later]
  }
}
