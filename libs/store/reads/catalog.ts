// Reads that need no fold.
import { type Origin, type TaskEvent, taskIdOf } from '#libs/loop'
import {
  type Approval,
  type ApprovalFilter,
  type ListedTask,
  snapshotOf,
  type Task,
  type TaskSearch,
  type TaskSnapshot,
  taskFrom,
  taskOf,
} from '#libs/protocol'
import type { Context } from '../context.ts'
import { readField, wherever } from '../history/wherever.ts'
import { approvalIdIn, gateEntry, requestedAtIn } from '../log/changes.ts'
import { decode } from '../log/format.ts'
import type { Log } from '../log/log.ts'
import { orUnavailable } from '../redis/connection.ts'
import type { Shard } from '../redis/keys.ts'
import { listTasks } from './listing.ts'
import { badCursor, type Page, type Paging } from './page.ts'

/** An older release stored none of these. */
const ADDED_TO_APPROVALS: Partial<Approval> = { user: null, tenant: null, earlierRevisions: [], write: null }

function cut(sorted: readonly string[], limit: number): { page: string[]; next: string | null } {
  const page = sorted.slice(0, limit)
  return { page, next: sorted.length > limit ? (page.at(-1) ?? null) : null }
}

function originIn(firstEntry: string): Origin | undefined {
  const { event } = decode(firstEntry, 1)
  return event.type === 'task.created' ? event : undefined
}

function taskIn(firstEntry: string | null, snapshot: string | null): Task | undefined {
  const origin = firstEntry && originIn(firstEntry)
  return origin && snapshot ? taskFrom(origin, JSON.parse(snapshot) as TaskSnapshot) : undefined
}

const MAX_EVENT_PAGE_BYTES = 8 * 2 ** 20
const EVENTS_AT_ONCE = 500

export class Catalog {
  readonly #context: Context
  readonly #log: Log

  constructor(context: Context, log: Log) {
    this.#context = context
    this.#log = log
  }

  /** What was fixed when the task was created. */
  origin(id: string): Promise<Origin | undefined> {
    return wherever(this.#context, id, {
      inRedis: (shard) => this.#context.redis.lindex(shard.log(id), 0).then((first) => first ?? undefined),
      archived: ({ firstEntry }) => firstEntry,
    }).then((first) => (first ? originIn(first) : undefined))
  }

  async task(id: string): Promise<Task | undefined> {
    const { redis } = this.#context
    const task = await wherever(this.#context, id, {
      inRedis: async (shard) =>
        taskIn(...(await Promise.all([redis.lindex(shard.log(id), 0), redis.hget(shard.task(id), 'standing')]))),
      archived: async ({ firstEntry, snapshot }) => taskIn(firstEntry, snapshot),
    })
    if (task?.status !== 'waiting' || task.waitingFor) return task
    // The first release did not store what a task waits for.
    const head = await this.#log.read(id)
    return head && taskOf(head.state)
  }

  /** Those of its latest turn to have started. */
  async instructions(id: string): Promise<string | undefined> {
    const { instructionsAt }: Partial<TaskSnapshot> = JSON.parse(String((await this.field(id, 'standing')) ?? '{}'))
    // An older release did not store where they are.
    const seq =
      instructionsAt ?? (await this.#log.read(id).then((head) => head && snapshotOf(head.state).instructionsAt))
    const [event] = seq ? await this.events(id, { after: seq - 1, limit: 1 }) : []
    return event?.type === 'turn.started' ? event.instructions?.toWellFormed() : undefined
  }

  /** Newest first. */
  tasks(search: TaskSearch, paging: Paging): Promise<Page<ListedTask>> {
    return listTasks(this.#context, (id) => this.task(id), search, paging)
  }

  /** The pending ones, oldest first. `task` takes in its children. With two filters or more, a page may be short. */
  async approvals(filter: ApprovalFilter, { limit, cursor }: Paging): Promise<Page<Approval>> {
    const { keys, redis } = this.#context
    const { task, user, tenant } = filter
    if (cursor !== undefined && !keys.shardOf(taskIdOf(approvalIdIn(cursor)))) throw badCursor()
    const after = cursor ?? ''
    const indexOn = (shard: Shard): string =>
      user ? shard.gatesBy('user', user) : tenant ? shard.gatesBy('tenant', tenant) : shard.gates
    const found =
      task === undefined
        ? keys.shards.map((shard) => redis.zrangebylex(indexOn(shard), `(${after}`, '+', 'LIMIT', 0, limit + 1))
        : [this.#gateEntriesUnder(task)]
    const entries = (await orUnavailable(Promise.all(found))).flat().filter((entry) => entry > after)
    const { page, next } = cut(entries.sort(), limit)
    const ids = page.map(approvalIdIn)
    const open = new Map((await this.#openGates(ids.map(taskIdOf))).map((approval) => [approval.id, approval]))
    const matches = (each: Approval): boolean =>
      (['user', 'tenant', 'agent', 'kind'] as const).every((name) => each[name] === (filter[name] ?? each[name]))
    return { data: ids.flatMap((id) => open.get(id) ?? []).filter(matches), next }
  }

  async counts(statuses: readonly string[]): Promise<Record<string, number>> {
    const { keys, redis, database } = this.#context
    const each = statuses.map(async (status) => {
      const counts = await Promise.all([
        ...keys.shards.map((shard) => redis.zcard(shard.tasksBy('status', status))),
        ...(database ? keys.shards.map((shard) => redis.hget(shard.archivedCounts, status).then(Number)) : []),
      ])
      return [status, counts.reduce((sum, count) => sum + count, 0)] as const
    })
    return Object.fromEntries(await orUnavailable(Promise.all(each)))
  }

  /** How many approvals are pending, and for how long the oldest has been. */
  async pending(): Promise<{ count: number; oldestMs: number }> {
    const { keys, redis, clock } = this.#context
    const each = keys.shards.map(({ gates }) => Promise.all([redis.zcard(gates), redis.zrange(gates, 0, '0')]))
    const shards = await orUnavailable(Promise.all(each))
    const ages = shards.flatMap(([, oldest]) => oldest.map((entry) => clock.now() - requestedAtIn(entry)))
    return { count: shards.reduce((sum, [count]) => sum + count, 0), oldestMs: Math.max(0, ...ages) }
  }

  /** An event may be a megabyte, so a page of large ones ends early. */
  events(id: string, range: { after: number; limit: number }): Promise<TaskEvent[]> {
    return this.#log.events(id, { ...range, maxBytes: MAX_EVENT_PAGE_BYTES })
  }

  /** It reads a page at a time, so that a long log neither holds the event loop up nor is in memory at once. */
  async *eachEvent(id: string, { after = 0, through = Infinity } = {}): AsyncGenerator<TaskEvent> {
    for (let seq = after; seq < through; ) {
      const page = await this.events(id, { after: seq, limit: Math.min(EVENTS_AT_ONCE, through - seq) })
      if (page.length === 0) return
      yield* page
      seq += page.length
    }
  }

  /** A field of a task's hash, whether or not the task is archived. */
  field(id: string, name: string): Promise<Buffer | undefined> {
    return readField(this.#context, id, name)
  }

  /** A call's result before it was cut or cleared. */
  async storedResult(id: string, call: string): Promise<string | undefined> {
    const whole = await this.field(id, `result:${call}`)
    if (whole?.length) return whole.toString()
    for await (const event of this.eachEvent(id)) {
      if (event.type === 'tool.finished' && event.call === call) return event.result
    }
    return undefined
  }

  async #gateEntriesUnder(id: string): Promise<string[]> {
    const shard = this.#context.keys.shardOf(id)
    if (!shard) return []
    const children = await this.#context.redis.zrange(shard.tasksBy('parent', id), 0, '-1')
    return (await this.#openGates([id, ...children])).map((gate) => gateEntry(gate.id, Date.parse(gate.requestedAt)))
  }

  async #openGates(taskIds: readonly string[]): Promise<Approval[]> {
    const { keys, redis } = this.#context
    const stored = [...new Set(taskIds)].flatMap((id) => {
      const shard = keys.shardOf(id)
      return shard ? redis.hget(shard.task(id), 'gates') : []
    })
    const approvals = (await orUnavailable(Promise.all(stored))).flatMap(
      (json) => JSON.parse(json ?? '[]') as Approval[],
    )
    return approvals.map((each) => ({ ...ADDED_TO_APPROVALS, ...each }))
  }
}
