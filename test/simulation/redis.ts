// Stands in for Redis: the commands that the store sends, the scripts of libs/store/redis/scripts.ts, and pub/sub.
import { decode } from '../../libs/store/log/format.ts'
import { base36, Keys, type Lane, type Shard } from '../../libs/store/redis/keys.ts'
import { type Argument, UNTIL_PAUSES_CHANGE } from '../../libs/store/redis/scripts.ts'
import type { Job, World } from './world.ts'

const SHARDS = 3

/** Ids are counted, so that a seed gives the same ones every time. */
class CountedKeys extends Keys {
  private count = 0

  override newTaskId(shard: Shard) {
    return `t${base36(++this.count, 19)}${base36(shard.index, 2)}`
  }
}

const pairs = (flat: string[]) => flat.flatMap((each, at) => (at % 2 ? [] : [[each, flat[at + 1]]]))

export class Redis {
  readonly keys = new CountedKeys('pawl', SHARDS)
  private readonly world: World
  /** Hashes and sorted sets alike. */
  private readonly tables = new Map<string, Map<string, string>>()
  private readonly lists = new Map<string, string[]>()
  private readonly listeners = new Map<Job, (actor: string) => void>()

  constructor(world: World) {
    this.world = world
  }

  private readonly commands = {
    hget: (key: string, field: string) => this.table(key).get(field) ?? null,
    hmgetBuffer: (key: string, ...fields: string[]) => fields.map((field) => this.commands.hget(key, field)),
    hgetall: (key: string) => Object.fromEntries(this.table(key)),
    hkeys: (key: string) => [...this.table(key).keys()],
    hlen: (key: string) => this.table(key).size,
    hset: (key: string, ...flat: string[]) => pairs(flat).map(([field, value]) => this.table(key).set(field, value)),
    hsetnx: (key: string, field: string, value: string) =>
      this.table(key).has(field) || this.table(key).set(field, value),
    hdel: (key: string, ...fields: string[]) => fields.map((field) => this.table(key).delete(field)),
    zadd: (key: string, score: string, member: string) => this.table(key).set(member, score),
    zrem: (key: string, ...members: string[]) => this.commands.hdel(key, ...members),
    /** From -inf, to +inf or to below `(N`. */
    zrangebyscore: (key: string, _from: string, to: string, _limit: string, _skip: number, most: number) =>
      this.commands
        .hkeys(key)
        .filter((member) => to === '+inf' || Number(this.table(key).get(member)) < Number(to.slice(1)))
        .slice(0, most),
    llen: (key: string) => this.list(key).length,
    rpush: (key: string, ...entries: string[]) => this.list(key).push(...entries),
    unlink: (key: string) => {
      if (this.lists.delete(key)) this.world.deleted(key.split(':').at(-1) as string)
      this.tables.delete(key)
    },
    publish: (channel: string, message: string) => channel === this.keys.suspensions && this.suspended(message),
  }

  private readonly scripts = {
    read: ([, log, pauses]: string[], [known, commit]: string[]) => {
      const skipped = this.list(log)[Number(known) - 1]?.split(' ')[1] === commit ? Number(known) : 0
      return [
        this.world.scheduler.now,
        skipped,
        this.list(log).slice(skipped),
        this.versionOf(pauses),
        0,
        this.list(log).length,
      ]
    },
    entries: ([log]: string[], [from, most]: string[]) =>
      this.list(log).slice(Number(from), Number(from) + Number(most)),
    commit: (keys: string[], args: string[]) => {
      const outcome = this.commit(keys, args)
      this.world.reached.add(outcome)
      return [outcome, this.world.scheduler.now]
    },
    annotate: (keys: string[], [length, ...commands]: string[]) => {
      const now = this.list(keys[0]).length
      return this.runIf(now > 0 && now === Number(length || now), keys, commands)
    },
    swap: (keys: string[], [field, seen, ...commands]: string[]) => {
      const isUnchanged = (this.table(keys[0]).get(field) ?? '') === seen
      if (!isUnchanged) this.world.reached.add('lost race for a claim')
      return this.runIf(isUnchanged, keys, commands)
    },
    pause: ([key]: string[], [id, pause]: string[]) => {
      if (pause) this.table(key).set(id, pause)
      else if (!this.table(key).delete(id)) return 0
      this.table(key).set('version', String(Math.max(this.world.scheduler.now, this.versionOf(key) + 1)))
      return 1
    },
  }

  /** What the store takes for its connection. A command that is missing here ends the run, lest it pass for an outage. */
  readonly client = new Proxy(this.commands, {
    get:
      (commands, name: string) =>
      (...args: string[]) =>
        this.send(name, args[0], () => commands[name](...args)),
  })

  readonly script = (name: keyof Redis['scripts'], keys: string[], args: Argument[]) =>
    this.send(name, keys[0], () => this.scripts[name](keys, args.map(String)))

  readonly onSuspended = (_id: string, listener: (actor: string) => void) => {
    const { job } = this.world
    this.listeners.set(job, listener)
    return () => this.listeners.delete(job)
  }

  /** When a lane's work is due, by name. What waited for the pauses to change is due at once when they have. */
  due(lane: Lane) {
    return this.keys.shards.flatMap((shard) =>
      [...this.table(shard.due(lane))].map(([name, score]) => {
        const met = Number(score) - UNTIL_PAUSES_CHANGE
        return { name, at: met >= 0 && met < this.versionOf(shard.pauses) ? 0 : Number(score) }
      }),
    )
  }

  /** Moves work that is due to another time, or ends it. */
  schedule(lane: Lane, name: string, at: number | undefined) {
    const due = this.table(this.shardOf(name).due(lane))
    if (at === undefined) due.delete(name)
    else if (due.has(name)) due.set(name, String(at))
  }

  readonly peek = this.commands.hget

  readonly shardOf = (name: string) => this.keys.shardOf(name.split('/')[1] ?? name) as Shard

  /** A connection may break before a command has run, or after. */
  private async send(name: string, key: string, serve: () => unknown) {
    const { world } = this
    if (world.job) world.job.isClaiming = key.endsWith(':writes')
    const [isUnsent, isUnanswered] = [world.strikes(0.01), world.strikes(0.03)]
    const reply = await world.scheduler.request(() => isUnsent || world.judge(serve))
    if (!isUnsent && !isUnanswered) return reply
    if (!isUnsent) world.reached.add(`lost reply to a ${name}`)
    throw new Error('Connection is closed.')
  }

  private commit(keys: string[], [seen, commit, token, id, , , pauses, parent, requestKeys, ...rest]: string[]) {
    const head = this.table(keys[0]).get('head') ?? ''
    if (token && token !== this.world.tasks.get(id)?.holder?.token) return 'fenced'
    if (head === commit) return 'landed'
    const isCurrent =
      head === seen &&
      (pauses === '' || Number(pauses) === this.versionOf(keys[5])) &&
      (parent === '' || parent === this.table(keys[6]).get('head'))
    const log = this.list(this.shardOf(id).log(id))
    const { length } = log
    if (!this.runIf(isCurrent, keys, rest.slice(Number(requestKeys)))) return 'conflict'
    const events = log.slice(length).map((entry, at) => decode(entry, length + at + 1).event)
    if (events.length > 0) this.world.logged(id, events)
    return 'landed'
  }

  private runIf(holds: boolean, keys: string[], commands: string[]) {
    while (holds && commands.length > 0) {
      const take = () => commands.splice(0, Number(commands[0]) + 1)
      const [, name, index, ...values] = take()
      // The audits are shown a commit's events together.
      while (name === 'RPUSH' && commands[1] === name) values.push(...take().slice(3))
      this.commands[name.toLowerCase()](...(index === '0' ? [] : [keys[Number(index) - 1]]), ...values)
    }
    return Number(holds)
  }

  /** A message may be late, or lost. */
  private suspended(message: string) {
    const { world, listeners } = this
    const [id, actor] = message.split(' ')
    for (const owner of listeners.keys()) {
      if (owner.task.id !== id || world.strikes(0.15)) continue
      world.scheduler.after(world.scheduler.latency(), () => listeners.get(owner)?.(actor), { owner })
    }
  }

  private versionOf(pauses: string) {
    return Number(this.table(pauses).get('version') ?? 0)
  }

  private table(key: string) {
    return this.tables.get(key) ?? (this.tables.set(key, new Map()).get(key) as Map<string, string>)
  }

  private list(key: string) {
    return this.lists.get(key) ?? (this.lists.set(key, []).get(key) as string[])
  }
}
