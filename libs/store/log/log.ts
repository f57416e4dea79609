// Reading a task's log, and the one way to add to it.
import { randomUUID } from 'node:crypto'
import { LRUCache } from 'lru-cache'
import { Refusal } from '#libs/base'
import { fold, type State, type TaskEvent } from '#libs/loop'
import type { Context } from '../context.ts'
import { fileChanges, fileRemovals } from '../files/changes.ts'
import { bringBack } from '../history/bring-back.ts'
import { readEntries, type Stretch } from '../history/wherever.ts'
import { Chores } from '../queue/chores.ts'
import type { Lease } from '../queue/pool.ts'
import type { Queues } from '../queue/queues.ts'
import { orUnavailable, retryOutages } from '../redis/connection.ts'
import type { Shard } from '../redis/keys.ts'
import { type Argument, type Command, type CommitOutcome, withCommands } from '../redis/scripts.ts'
import { Ahead, pagesOf } from './ahead.ts'
import { announcements, choreChanges, indexChanges, isQueued, snapshotChanges, wholeResults } from './changes.ts'
import { decode, encode } from './format.ts'
import { tooLong } from './refusals.ts'

/** A state, and the commit that it reaches to. */
export interface Head {
  state: State
  commit: string
  /** The log's size. */
  bytes: number
  /** That of its shard's pauses, when it was last read. */
  pausesVersion: number
}

/** A deduplication key. It is taken by the commit that acts on it, and lasts as long as the task. */
export interface RequestKey {
  name: string
  /** Tells a repeat of the request from another under the same name. */
  digest: string
}

export interface CommitOptions {
  /** The commit lands only while this is held. */
  lease?: Lease
  /** The commit lands only while the pauses are at this version. */
  pausesVersion?: number
  /** The commit lands only while the task's parent is at this head. */
  parent?: Head
  requestKeys?: readonly RequestKey[]
  /** How many of the events are copied from another log, and so are no news. */
  inherited?: number
  /** Outlast an outage, instead of refusing. */
  retryOnOutage?: boolean
}

interface ReadOptions extends Pick<CommitOptions, 'retryOnOutage'> {
  /** Take an archived task for a missing one. */
  onlyInRedis?: boolean
}

export type Committed =
  | { outcome: 'landed'; head: Head; rank: number }
  | { outcome: 'conflict'; head: Head | undefined }
  | { outcome: 'fenced' }

/** What follows each commit. It must not reject, since the commit stands. */
type Landed = (state: State, events: readonly TaskEvent[]) => Promise<void>

const CACHED_TASKS = 10_000
const CACHED_BYTES = 64 * 1024 * 1024
/** Past this a task takes no new message. A turn that is under way goes on. */
const MAX_LOG_BYTES = 48 * 1024 * 1024

const send = <Value>(command: () => Promise<Value>, retryOnOutage = false): Promise<Value> =>
  retryOnOutage ? retryOutages(command) : orUnavailable(command())

export class Log {
  readonly #context: Context
  readonly #queues: Queues
  readonly #chores: Chores
  readonly #landed: Landed
  readonly #ahead: Ahead
  readonly #cache = new LRUCache<string, Head>({
    max: CACHED_TASKS,
    maxSize: CACHED_BYTES,
    // One that is larger still must be cached too, or every step would read all of it.
    sizeCalculation: ({ bytes }) => Math.min(bytes, MAX_LOG_BYTES),
  })

  constructor(context: Context, queues: Queues, chores: Chores, landed: Landed) {
    this.#chores = chores
    this.#landed = landed
    this.#ahead = new Ahead(context)
    this.#context = context
    this.#queues = queues
  }

  /** An archived task is read where it lies. So nothing means that there is no such task. */
  async read(id: string, options: ReadOptions = {}): Promise<Head | undefined> {
    return (await this.#catchUp(id, this.#cache.get(id), options)).head
  }

  async events(id: string, stretch: Stretch = {}): Promise<TaskEvent[]> {
    const entries = await readEntries(this.#context, id, stretch)
    return entries.map((entry, at) => decode(entry, (stretch.after ?? 0) + at + 1).event)
  }

  /** Appends `events`, which lead from `base` to `state`, unless someone else has committed since `base`. */
  async commit(
    base: Head | undefined,
    { state, events }: { state: State; events: readonly TaskEvent[] },
    options: CommitOptions = {},
  ): Promise<Committed> {
    const { keys, clock, leaseMs, maxBacklog, database } = this.#context
    if ((base?.bytes ?? 0) >= MAX_LOG_BYTES && events.some(({ type }) => type === 'message.received'))
      throw tooLong(MAX_LOG_BYTES)
    const { id, owner, group } = state.origin
    const shard = keys.shardOf(id) as Shard
    const commit = randomUUID().slice(-12)
    const entries = events.map((event) => encode(event, commit))
    const { requestKeys = [] } = options
    const news = events.slice(options.inherited)
    const chores = this.#chores.calledFor(state, news)
    const backstop = clock.now() + leaseMs
    const fields = [
      'head',
      commit,
      ...snapshotChanges(base?.state, state),
      ...requestKeys.flatMap(({ name }) => [`claim:${name}`, '']),
    ]
    const pushes = (some: string[]): Command[] => pagesOf(some).map((page) => ['RPUSH', shard.log(id), ...page])
    const bulk = [
      ...pushes(entries.slice(0, options.inherited ?? 0)),
      ...pagesOf(wholeResults(events)).map((page): Command => ['HSET', shard.task(id), ...page.flat()]),
    ]
    const { rest, seen } = await this.#ahead.store({ shard, id, seen: base?.commit }, bulk, (each) =>
      send(each, options.retryOnOutage),
    )
    const commands: Command[] = [
      ['HSET', shard.task(id), ...fields],
      ...rest,
      ...pushes(entries.slice(options.inherited)),
      ...requestKeys.map(({ name, digest }): Command => ['HSET', shard.requestKeys, name, `${id} ${digest}`]),
      ...indexChanges(shard, base?.state, state, backstop),
      ...fileChanges(shard, base?.state, state),
      ...choreChanges(shard, id, chores, backstop),
      ...announcements(keys, state, events.at(-1)?.actor ?? ''),
    ]
    if (database) commands.push(['ZADD', shard.outbox, 'NX', clock.now(), id])
    // With its owner, so that no key can push another's group back by naming it.
    const joining = isQueued(state) && !isQueued(base?.state) ? JSON.stringify([owner, group]) : ''
    const [outcome, rank] = await this.#run(shard, id, { seen, commit, joining, ...options }, commands)
    if (outcome === 'fenced') return { outcome }
    if (outcome === 'full') {
      throw new Refusal('busy', `The backlog is at its limit of ${maxBacklog} tasks. Try again later, or add workers.`)
    }

    const bytes = entries.reduce((sum, entry) => sum + entry.length, base?.bytes ?? 0)
    let head: Head = { state, commit, bytes, pausesVersion: base?.pausesVersion ?? 0 }
    if (outcome === 'conflict') {
      // The writer's own commit may be in the tail: it landed, its reply was lost, and another has followed it.
      const tail = await this.#catchUp(id, base, options)
      // The writer decides again, as after any conflict, and its next commit finds the task in Redis.
      if (tail.isArchived) await send(() => bringBack(this.#context, id), options.retryOnOutage)
      if (!tail.head || !tail.commits.has(commit)) return { outcome, head: tail.head }
      head = tail.head
    }
    this.#cache.set(id, head)
    for (const { name } of chores) void this.#queues.offer('chore', name)
    await this.#landed(state, news)
    return { outcome: 'landed', head, rank }
  }

  /** Removes all that is stored for a task, unless someone has committed since `head`. */
  async erase({ state, commit: seen }: Head): Promise<boolean> {
    const { keys, redis } = this.#context
    const { id } = state.origin
    const shard = keys.shardOf(id) as Shard
    const fields = await orUnavailable(redis.hkeys(shard.task(id)))
    const named = (kind: string): string[][] =>
      pagesOf(fields.flatMap((field) => (field.startsWith(kind) ? field.slice(kind.length) : [])))
    const commands: Command[] = [
      ['UNLINK', shard.task(id)],
      ['UNLINK', shard.log(id)],
      ...named('claim:').map((batch): Command => ['HDEL', shard.requestKeys, ...batch]),
      ...named('chore:').flatMap((batch) =>
        [shard.due('chore'), shard.failed].map((key): Command => ['ZREM', key, ...batch]),
      ),
      ...indexChanges(shard, state, undefined, 0),
      ...fileRemovals(shard, state),
    ]
    // Its tools may have kept things outside Redis, which only a worker can reach. A first turn that ended while it was
    // being prepared may have too, unlogged.
    if (!state.origin.parent && (state.setup || state.children.length > 0 || !state.conversation.system))
      commands.push(['ZADD', shard.due('step'), 0, `purge/${id}`])
    const [outcome] = await this.#run(shard, id, { seen, commit: 'erased' }, commands)
    this.#cache.delete(id)
    return outcome === 'landed'
  }

  async #run(
    shard: Shard,
    id: string,
    {
      seen = '',
      commit,
      joining = '',
      lease,
      pausesVersion,
      parent,
      requestKeys = [],
      retryOnOutage,
    }: CommitOptions & { seen?: string; commit: string; joining?: string },
    commands: readonly Command[],
  ): Promise<[CommitOutcome, number]> {
    const {
      script,
      clock,
      maxBacklog,
      keys: { shards },
    } = this.#context
    const keys = [
      shard.task(id),
      lease?.key ?? shard.task(id),
      shard.requestKeys,
      shard.queued,
      shard.groups,
      shard.pauses,
      shard.task(parent?.state.origin.id ?? id),
    ]
    const limit = Math.ceil(maxBacklog / shards.length)
    const args: Argument[] = [
      seen,
      commit,
      lease?.token ?? '',
      id,
      joining,
      limit,
      pausesVersion ?? '',
      parent?.commit ?? '',
      requestKeys.length,
      ...requestKeys.map(({ name }) => name),
    ]
    const call = withCommands(keys, args, commands)
    const [outcome, now, rank = 0] = await send(() => script('commit', ...call), retryOnOutage)
    clock.observe(now)
    return [outcome, rank]
  }

  async #catchUp(
    id: string,
    from: Head | undefined,
    { retryOnOutage, onlyInRedis }: ReadOptions,
  ): Promise<{ head?: Head; commits: Set<string>; isArchived?: 0 | 1 }> {
    const { keys, script, clock } = this.#context
    const commits = new Set<string>()
    const shard = keys.shardOf(id)
    if (!shard) return { commits }
    for (let head = from; ; ) {
      const known = [head?.state.seq ?? 0, head?.commit ?? '']
      const [now, skipped, inRedis, pausesVersion, isArchived, length] = await send(
        () => script('read', [shard.task(id), shard.log(id), shard.pauses], known),
        retryOnOutage,
      )
      clock.observe(now)
      const entries =
        isArchived && !onlyInRedis ? await send(() => readEntries(this.#context, id), retryOnOutage) : inRedis

      if (skipped === 0) commits.clear()
      head = head && skipped > 0 ? { ...head, pausesVersion } : undefined
      for (const entry of entries) {
        const { event, commit } = decode(entry, (head?.state.seq ?? 0) + 1)
        head = { state: fold(head?.state, event), commit, bytes: (head?.bytes ?? 0) + entry.length, pausesVersion }
        commits.add(commit)
      }
      // A page may end within a commit, which nobody may see half of.
      if (head && head.state.seq < length) continue
      if (!head) this.#cache.delete(id)
      else if (entries.length > 0) this.#cache.set(id, head)
      return { head, commits, isArchived }
    }
  }
}
