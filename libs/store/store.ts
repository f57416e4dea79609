import { Cluster } from 'ioredis'
import { SetupError } from '#libs/base'
import { type Checkpoints, checkpointsOf } from './checkpoints.ts'
import type { Context, StoreOptions } from './context.ts'
import { Erasures } from './erasures.ts'
import { Files } from './files/files.ts'
import { Archiver } from './history/archiver.ts'
import { Copier } from './history/copier.ts'
import { Live } from './live.ts'
import { concernsFamily, Family, familyChore } from './log/family.ts'
import { Log } from './log/log.ts'
import { Removal } from './log/removal.ts'
import { Tasks } from './log/tasks.ts'
import { Memories } from './memories.ts'
import { Pauses } from './pauses.ts'
import { Chores } from './queue/chores.ts'
import { type Handler, Pool } from './queue/pool.ts'
import { Queues } from './queue/queues.ts'
import { Activity } from './reads/activity.ts'
import { Catalog } from './reads/catalog.ts'
import { indexKeys } from './reads/key-index.ts'
import { Clock } from './redis/clock.ts'
import { coalesceWrites } from './redis/coalesce.ts'
import { type Connection, close, connect, isOutage, orUnavailable, primariesOf } from './redis/connection.ts'
import { type Confirm, confirmer } from './redis/durability.ts'
import { type Diagnosis, inspect, uptimeMs } from './redis/inspect.ts'
import { Keys, type Lane } from './redis/keys.ts'
import { defineScripts } from './redis/scripts.ts'
import { Tenants } from './tenants.ts'
import { type Throttle, throttleOf } from './throttle.ts'
import { Claims } from './writes/claims.ts'
import { Writes, writeChore } from './writes/writes.ts'

export interface Store {
  log: Log
  tasks: Tasks
  files: Files
  family: Family
  removal: Removal
  erasures: Erasures
  /** These two are there only with a database. */
  copier?: Copier
  archiver?: Archiver
  /** Enters the tasks of the first release in the index of keys. */
  indexKeys(signal: AbortSignal): Promise<void>
  writes: Writes
  pauses: Pauses
  tenants: Tenants
  /** Waits until a commit is as durable as PAWL_DURABILITY asks. */
  confirm: Confirm
  throttle: Throttle
  catalog: Catalog
  activity: Activity
  chores: Chores
  checkpoints: Checkpoints
  memories: Memories
  live: Live
  /** Redis's time. */
  now(): number
  /** When this process last saw Redis come back. */
  outageEndedAt(): number
  /** Works on a lane's jobs, `slots` at once. */
  consume(lane: Lane, slots: number, handle: Handler): Pool
  backlog(): Promise<{ waiting: number; oldestMs: number }>
  /** Whether every shard takes writes. */
  ready(): Promise<boolean>
  /** Gives up the jobs that are still under way, and leaves no timer or connection. */
  close(): Promise<void>
}

const CLUSTER_SHARDS = 16

export async function diagnoseRedis(url: string): Promise<Diagnosis[]> {
  const redis = await connect(url)
  return inspect(redis).finally(() => redis.disconnect())
}

/** Deletes every key of a namespace that no process uses any more. */
export async function eraseNamespace(url: string, namespace: string): Promise<void> {
  const redis = await connect(url)
  try {
    for (const server of primariesOf(redis)) {
      for await (const keys of server.scanStream({ match: `${namespace}:*`, count: 1000 })) {
        await Promise.all((keys as string[]).map((key) => redis.unlink(key)))
      }
    }
  } finally {
    redis.disconnect()
  }
}

export async function openStore(options: StoreOptions): Promise<Store> {
  const redis = await connect(options.url)
  let subscriber: Connection | undefined
  try {
    for (const { level, message } of await inspect(redis)) {
      if (level === 'fault') throw new SetupError(message)
      if (level === 'warning') options.log.warn({}, message)
    }
    const keys = new Keys(options.namespace, await shardCount(redis, options))
    const context = { ...options, redis, keys, script: defineScripts(redis), clock: new Clock() }
    const [seconds, micros] = await redis.time()
    context.clock.observe(Number(seconds) * 1000 + Number(micros) / 1000)
    // This process was not there to see it, but whatever ran before Redis last started lost its lease to an outage.
    context.clock.outageEndedAt = context.clock.now() - (await uptimeMs(redis))
    subscriber = await connect(options.url)
    return await assemble(context, subscriber)
  } catch (error) {
    redis.removeAllListeners('close').disconnect()
    subscriber?.disconnect()
    throw error
  }
}

async function shardCount(redis: Connection, { namespace, shards }: StoreOptions): Promise<number> {
  const key = Keys.meta(namespace)
  // Read first: a Redis that is full must still be opened, so that tasks can be deleted.
  if (!(await redis.hexists(key, 'shards'))) {
    await redis.hsetnx(key, 'shards', shards ?? (redis instanceof Cluster ? CLUSTER_SHARDS : 1))
  }
  const stored = Number(await redis.hget(key, 'shards'))
  if (shards === undefined || shards === stored) return stored
  throw new SetupError(
    `PAWL_SHARDS is ${shards}, but the namespace "${namespace}" was made with ${stored}. Unset it, or use a new PAWL_NAMESPACE.`,
  )
}

async function assemble(context: Context, subscriber: Connection): Promise<Store> {
  const { redis, keys, clock } = context
  // Each shard's queues listen on the one connection.
  redis.setMaxListeners(Infinity)
  reportOutages(context)
  coalesceWrites(redis)
  const durability = await confirmer(context)
  const live = new Live(context, subscriber)
  // Newer servers refuse to subscribe while they are full. A subscriber that hears nothing tries again by itself.
  await orUnavailable(live.listen()).catch((error: unknown) => {
    if (isOutage(error)) return
    live.close()
    throw error
  })
  const queues = new Queues(context, live)
  const activity = new Activity(context)
  const chores = new Chores(context, queues)
  const log: Log = new Log(context, queues, chores, async (state, events) => {
    const { id } = state.origin
    activity.count(state, events)
    context.onCommit?.({ state, events, readLog: () => log.events(id, { limit: state.seq }) })
    // Should this fail, the commit's chore does it.
    if (concernsFamily(state, events)) await family.align(id).catch(() => undefined)
  })
  const files = new Files(context)
  const tasks = new Tasks(context, log, queues, files, durability.confirm)
  const family = new Family(context, log, tasks)
  const writes = new Writes(context, new Claims(context, durability), tasks, queues)
  chores.register(familyChore(family))
  chores.register(writeChore(writes, () => clock.now()))
  const { database } = context
  const copier = database && new Copier(context, database, log)
  const [catalog, checkpoints] = [new Catalog(context, log), checkpointsOf(context)]
  const pools: Pool[] = []
  return {
    log,
    live,
    activity,
    tasks,
    files,
    family,
    removal: new Removal(context, log, family, writes, durability.confirm, copier),
    erasures: new Erasures(context, durability),
    copier,
    archiver: copier && new Archiver(context, database, log, copier),
    indexKeys: (signal) => indexKeys(context, catalog, checkpoints, signal),
    writes,
    tenants: new Tenants(context, queues),
    pauses: new Pauses(context, durability),
    confirm: durability.confirm,
    throttle: throttleOf(context),
    catalog,
    chores,
    checkpoints,
    memories: new Memories(context),
    now: () => clock.now(),
    outageEndedAt: () => clock.outageEndedAt,
    consume(lane, slots, handle) {
      const pool = new Pool(context, queues, live, lane, slots, handle)
      pools.push(pool)
      return pool
    },
    backlog: () => queues.backlog(),
    // A write that changes nothing: a replica refuses it, and a full primary does not.
    ready: () =>
      Promise.all(keys.shards.map((shard) => redis.del(shard.key('probe')))).then(
        () => true,
        () => false,
      ),
    async close() {
      for (const pool of pools) pool.close()
      await activity.close()
      durability.close()
      redis.removeAllListeners('close')
      close(redis)
      live.close()
    },
  }
}

function reportOutages({ redis, log, clock }: Context): void {
  let isAway = false
  redis.on('close', () => {
    if (!isAway) log.warn({}, 'Redis is away; work goes on when it is back')
    isAway = true
  })
  // A cluster stays open while one of its servers is replaced.
  redis.on('-node', () => {
    clock.outageEndedAt = clock.now()
  })
  redis.on('ready', () => {
    if (isAway) log.warn({}, 'Redis is back')
    clock.outageEndedAt = clock.now()
    isAway = false
  })
}
