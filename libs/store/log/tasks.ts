// Changing a task from outside its job: decide on the newest state, commit, and see that a worker follows.
import { canonical, Refusal, sha256 } from '#libs/base'
import {
  advance,
  type Fact,
  type FileRef,
  forkHistory,
  noRoomFor,
  type Origin,
  type State,
  sendMessage,
  stepDueAt,
  type TaskEvent,
  type Trace,
} from '#libs/loop'
import type { Context } from '../context.ts'
import type { Files } from '../files/files.ts'
import { readField } from '../history/wherever.ts'
import type { Queues } from '../queue/queues.ts'
import { orUnavailable, retryOutages } from '../redis/connection.ts'
import { acknowledge, type Confirm } from '../redis/durability.ts'
import type { Shard } from '../redis/keys.ts'
import { type Command, withCommands } from '../redis/scripts.ts'
import type { CommitOptions, Head, Log, RequestKey } from './log.ts'
import { contended, MAX_CONFLICTS, notFound } from './refusals.ts'

/** A pure command. It is asked again if another commit comes first. */
export type Decider = (state: State, now: number) => Fact[] | Refusal

export interface Authority {
  actor: string
  /** A repeat under this name does nothing. It is refused if its `request` differs. */
  once?: { name: string; request?: unknown }
  /** Outlast an outage, instead of refusing. */
  retryOnOutage?: boolean
}

export type Submission = Omit<Origin, 'id'> & {
  trace: Trace
  files?: readonly FileRef[]
  messageId?: string
  interrupt?: boolean
}

interface Creation extends Pick<CommitOptions, 'requestKeys' | 'parent'> {
  actor: string
  history?: { state: State; events: TaskEvent[] }
}

const requestKey = (name: unknown, request?: unknown): RequestKey => ({
  name: sha256(canonical(name)).slice(0, 32),
  digest: sha256(canonical(request)).slice(0, 16),
})

type Served = Pick<Origin, 'user' | 'tenant'>
type Keyed = Served & Pick<Origin, 'owner' | 'agent' | 'key'>

/** Keeps each tenant's and user's keys apart. It adds nothing for a task with neither, whose requestKeys may be stored. */
const apartFor = ({ tenant, user }: Served): unknown[] => (tenant || user ? [tenant ?? null, user ?? null] : [])
const onceKey = ({ once }: Authority, task: Served): RequestKey | undefined =>
  once && requestKey(['once', once.name, ...apartFor(task)], once.request)
const taskKey = (task: Keyed): RequestKey | undefined =>
  task.key === undefined ? undefined : requestKey(['key', task.owner, task.agent, task.key, ...apartFor(task)])

/** A task that has just been deleted has freed its key. */
function unlessGone(error: unknown): undefined {
  if (!(error instanceof Refusal && error.kind === 'not_found')) throw error
  return undefined
}

export class Tasks {
  readonly #context: Context
  readonly #log: Log
  readonly #queues: Queues
  readonly #files: Files
  readonly #confirm: Confirm

  constructor(context: Context, log: Log, queues: Queues, files: Files, confirm: Confirm) {
    this.#files = files
    this.#confirm = confirm
    this.#context = context
    this.#log = log
    this.#queues = queues
  }

  async load(id: string): Promise<State | undefined> {
    return (await this.#log.read(id))?.state
  }

  /** The id of the task that an owner's agent has under a key. */
  async find(origin: Keyed): Promise<string | undefined> {
    const key = taskKey(origin)
    return key && this.#holder(this.#context.keys.pick(key.name), key)
  }

  /** Gives a task a further name, such as a thread that was begun for it. It lasts as long as the task. */
  async alias(id: string, alias: string): Promise<void> {
    const { keys, script } = this.#context
    const shard = keys.shardOf(id) as Shard
    const { name, digest } = requestKey(['alias', alias])
    const commands: Command[] = [
      ['HSET', shard.requestKeys, name, `${id} ${digest}`],
      ['HSET', shard.task(id), `claim:${name}`, ''],
    ]
    await retryOutages(() => script('annotate', ...withCommands([shard.log(id)], [''], commands)))
  }

  /** An alias lives on its task's shard, so every shard is asked. */
  async findAlias(alias: string): Promise<string | undefined> {
    const key = requestKey(['alias', alias])
    return (await Promise.all(this.#context.keys.shards.map((shard) => this.#holder(shard, key)))).find(Boolean)
  }

  /** Creates a task, or, if its `key` is taken, sends the input to the task that has it. */
  async submit(
    { interrupt, ...submission }: Submission,
    authority: Authority,
  ): Promise<{ state: State; created: boolean }> {
    const { keys, clock } = this.#context
    const [byKey, once] = [taskKey(submission), onceKey(authority, submission)]
    const requestKeys = [byKey ?? [], once ?? []].flat()
    const shard = keys.pick(requestKeys[0]?.name)
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const [repeated, keyed] = await Promise.all([this.#holder(shard, once), this.#holder(shard, byKey)])
      const earlier = repeated && (await this.#log.read(repeated))
      if (earlier) return { state: await this.#acknowledge(earlier), created: false }
      if (keyed) {
        const state = await this.apply(keyed, (now) => sendMessage(now, { ...submission, interrupt }), authority).catch(
          unlessGone,
        )
        if (state) return { state, created: false }
        continue
      }

      const noRoom = noRoomFor([], submission.files)
      if (noRoom) throw noRoom
      const id = keys.newTaskId(shard, clock.now())
      const state = await this.create([{ type: 'task.created', ...submission, id }], { ...authority, requestKeys })
      if (state) return { state, created: true }
    }
    throw contended()
  }

  /** Begins a log, after any `history`. Nothing, if its id or one of the keys is taken, or its `parent` has moved on. */
  async create(facts: readonly Fact[], { actor, requestKeys, parent, history }: Creation): Promise<State | undefined> {
    const { state, events } = advance(history?.state, facts, { at: this.#context.clock.now(), actor })
    const change = { state: state as State, events: [...(history?.events ?? []), ...events] }
    await this.#files.bring(undefined, change.state)
    const committed = await this.#log.commit(undefined, change, {
      requestKeys,
      parent,
      inherited: history?.events.length,
    })
    return committed.outcome === 'landed' ? this.#wake(undefined, committed) : undefined
  }

  /** Starts a task that shares another's history up to the last step that was whole at the event `at`. */
  async fork(
    from: string,
    { at, input, trace }: { at: number; input?: string; trace: Trace },
    authority: Authority,
  ): Promise<{ state: State; created: boolean }> {
    const { keys, clock } = this.#context
    const shard = keys.shardOf(from)
    const log = await this.#log.events(from)
    if (!shard || log.length === 0) throw notFound()
    const history = forkHistory(log, at, keys.newTaskId(shard, clock.now()))
    if (history instanceof Refusal) throw history
    const once = onceKey(authority, history.state.origin)
    for (const event of history.events) {
      if (event.type === 'tool.finished')
        event.whole = (await readField(this.#context, from, `result:${event.call}`))?.toString()
    }
    const message = input === undefined ? [] : sendMessage(history.state, { input, trace })
    if (message instanceof Refusal) throw message
    const facts: Fact[] = [{ type: 'task.forked', from, trace, handovers: history.handovers }, ...message]
    const state = await this.create(facts, { ...authority, requestKeys: once && [once], history })
    if (state) return { state, created: true }
    const earlier = await this.#log.read((await this.#holder(shard, once)) ?? '')
    if (!earlier) throw contended()
    return { state: await this.#acknowledge(earlier), created: false }
  }

  async apply(id: string, decide: Decider, authority: Authority): Promise<State> {
    const { keys, clock } = this.#context
    const { actor, retryOnOutage } = authority
    let head = await this.#log.read(id, { retryOnOutage })
    const once = head && onceKey(authority, head.state.origin)
    for (let tries = 0; tries < MAX_CONFLICTS || retryOnOutage; tries++) {
      if (!head) throw notFound()
      if (await this.#holder(keys.shardOf(id) as Shard, once))
        return this.#acknowledge((await this.#log.read(id)) ?? head)
      const now = Math.max(clock.now(), head.state.updatedAt)
      const facts = decide(head.state, now)
      if (facts instanceof Refusal) throw facts
      if (facts.length === 0) return retryOnOutage ? head.state : this.#acknowledge(head)

      const change = advance(head.state, facts, { at: now, actor })
      await this.#files.bring(head.state, change.state)
      const committed = await this.#log.commit(head, change, { requestKeys: once && [once], retryOnOutage })
      if (committed.outcome === 'landed') return this.#wake(head.state, committed, retryOnOutage)
      if (committed.outcome === 'conflict') head = committed.head
    }
    throw contended()
  }

  async #holder(shard: Shard, key: RequestKey | undefined): Promise<string | undefined> {
    const held = key && (await orUnavailable(this.#context.redis.hget(shard.requestKeys, key.name)))
    if (!key || !held) return undefined
    const [id, digest] = held.split(' ')
    if (digest === key.digest) return id
    throw new Refusal('invalid', 'Idempotency-Key: this value was used for a different request. Use a new one.')
  }

  async #wake(
    before: State | undefined,
    { head, rank }: { head: Head; rank: number },
    isOwnWork = false,
  ): Promise<State> {
    const isDue = (stepDueAt(head.state) ?? Infinity) <= this.#context.clock.now()
    if (isDue) await this.#queues.offer('step', head.state.origin.id, rank)
    if (isOwnWork) return head.state
    await this.#acknowledge(head)
    await this.#files.dropUploads(before, head.state)
    return head.state
  }

  /** A repeat waits too, since the first may not have been confirmed. */
  async #acknowledge(head: Head): Promise<State> {
    await acknowledge(this.#context, this.#confirm(head))
    return head.state
  }
}
