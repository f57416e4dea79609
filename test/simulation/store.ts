// One process's store, put together as libs/store/store.ts does it, over the stand-ins for Redis and BullMQ.
import type { Head } from '#libs/store'
import { Files } from '../../libs/store/files/files.ts'
import { concernsFamily, Family, familyChore } from '../../libs/store/log/family.ts'
import { Log } from '../../libs/store/log/log.ts'
import { Removal } from '../../libs/store/log/removal.ts'
import { Tasks } from '../../libs/store/log/tasks.ts'
import { Pauses } from '../../libs/store/pauses.ts'
import { Chores } from '../../libs/store/queue/chores.ts'
import type { Probe } from '../../libs/store/redis/durability.ts'
import { Claims } from '../../libs/store/writes/claims.ts'
import { Writes, writeChore } from '../../libs/store/writes/writes.ts'
import { LEASE_MS, type Queue } from './queue.ts'
import type { Redis } from './redis.ts'
import type { World } from './world.ts'

/** It may go unconfirmed. The audits are told of what does not. */
function durabilityIn(world: World, redis: Redis) {
  const confirming = (note: () => void) =>
    world.scheduler.request(() => (world.strikes(0.05) ? 'unconfirmed' : (note(), 'confirmed')))
  return {
    confirm: ({ state }: Head) => confirming(() => world.tasks.get(state.origin.id)?.audit.confirmed(state.seq)),
    confirmOn: (_shard: unknown, { read: [, key, field] }: Probe) =>
      confirming(() => world.job?.durableClaims.add(JSON.parse(redis.peek(key, field)).call)),
  }
}

export function openStore(world: World, redis: Redis, queue: Queue) {
  const now = () => world.scheduler.now
  const context = {
    namespace: 'pawl',
    keys: redis.keys,
    redis: redis.client,
    script: redis.script,
    clock: { now, observe() {} },
    leaseMs: LEASE_MS,
    maxBacklog: 100,
  }
  const durability = durabilityIn(world, redis)
  const { confirm } = durability
  const chores = new Chores(context, queue)
  const log = new Log(context, queue, chores, async (state, events) => {
    if (concernsFamily(state, events)) await family.align(state.origin.id).catch(() => undefined)
  })
  const tasks = new Tasks(context, log, queue, new Files(context), confirm)
  const family = new Family(context, log, tasks)
  const writes = new Writes(context, new Claims(context, durability), tasks, queue)
  chores.register(familyChore(family))
  chores.register(writeChore(writes, now))
  const removal = new Removal(context, log, family, writes, confirm)
  return { log, tasks, family, writes, removal, chores, pauses: new Pauses(context, durability), confirm, now }
}
