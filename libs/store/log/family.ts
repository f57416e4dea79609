// Keeps a parent and its children in step. Whoever commits to either does so at once, and a chore makes sure of it.
import { Refusal } from '#libs/base'
import {
  advance,
  type Child,
  cancel,
  createChild,
  hearFromChild,
  isAwaited,
  isInterrupted,
  type State,
  statusOf,
  type TaskEvent,
  unsettledChildren,
} from '#libs/loop'
import type { Context } from '../context.ts'
import type { ChoreKind } from '../queue/chore-kind.ts'
import type { Shard } from '../redis/keys.ts'
import type { Head, Log } from './log.ts'
import { contended, MAX_CONFLICTS } from './refusals.ts'
import type { Tasks } from './tasks.ts'

const SYSTEM = { actor: 'system' }
const CANCELLED_BY = 'its parent'

/** Whether a commit may have put a parent and its children out of step. */
export function concernsFamily(state: State, events: readonly TaskEvent[]): boolean {
  const has = (...types: TaskEvent['type'][]): boolean => events.some(({ type }) => types.includes(type))
  if (state.origin.parent) return has('approval.requested', 'approval.closed', 'task.parked', 'turn.ended')
  return has('child.started', 'message.received', 'turn.ended') && unsettledChildren(state).length > 0
}

export const familyChore = (family: Family): ChoreKind => ({
  name: 'family',
  calledFor: (state, events) => (concernsFamily(state, events) ? [{}] : []),
  run: ({ task }) => family.align(task).then(() => 'idle'),
})

export class Family {
  readonly #context: Context
  readonly #log: Log
  readonly #tasks: Tasks

  constructor(context: Context, log: Log, tasks: Tasks) {
    this.#context = context
    this.#log = log
    this.#tasks = tasks
  }

  newChildId(parent: string): string {
    const { keys, clock } = this.#context
    return keys.newTaskId(keys.shardOf(parent) as Shard, clock.now())
  }

  /** Creates the children that the parent's log names, cancels those it no longer waits for, and logs their news. */
  async align(parentOrChild: string): Promise<void> {
    const given = await this.#log.read(parentOrChild)
    const parent = given?.state.origin.parent ? await this.#log.read(given.state.origin.parent) : given
    if (!parent) return
    for (const child of unsettledChildren(parent.state)) await this.#align(parent, child)
  }

  async #align(head: Head, child: Child): Promise<void> {
    const parent = head.state
    let state = (await this.#tasks.load(child.task)) ?? (await this.#create(head, child.task))
    if (!state) return
    if (isAwaited(parent, child) ? isInterrupted(parent, state) : !state.turn.ending) {
      state = await this.#tasks.apply(child.task, (now) => (now.turn.ending ? [] : cancel(now, CANCELLED_BY)), SYSTEM)
    }
    // News may be overtaken while it is being logged, so it is read again until it stands.
    for (;;) {
      const told: State = state
      await this.#tasks.apply(parent.origin.id, (now) => hearFromChild(now, told), SYSTEM)
      if (told.turn.ending) return
      state = (await this.#tasks.load(child.task)) ?? told
      if (statusOf(state) === statusOf(told)) return
    }
  }

  /**
   * One that is no longer wanted is created all the same, as cancelled, so that a slower process cannot start it.
   * Nothing, if it is missing because it has been deleted: its parent has then heard of its end, or is gone too.
   */
  async #create(seen: Head, task: string): Promise<State | undefined> {
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const parent = tries === 0 ? seen : await this.#log.read(seen.state.origin.id)
      const child = parent && unsettledChildren(parent.state).find((each) => each.task === task)
      if (!child) return undefined
      const facts = createChild(parent.state, child)
      const born = advance(undefined, facts, { at: this.#context.clock.now(), ...SYSTEM }).state as State
      const cancelled = isAwaited(parent.state, child) ? [] : cancel(born, CANCELLED_BY)
      if (cancelled instanceof Refusal) throw cancelled
      const state =
        (await this.#tasks.create([...facts, ...cancelled], { ...SYSTEM, parent })) ?? (await this.#tasks.load(task))
      if (state) return state
    }
    throw contended()
  }
}
