// Changing a task from outside its job: decide on the newest state, commit, and see that a worker follows.
import {
  advance,
  canonical,
  type Fact,
  type Origin,
  Refusal,
  type State,
  sendMessage,
  sha256,
  statusOf,
  stepDueAt,
  type Trace,
} from '#libs/loop'
import { patiently, reaching } from './connection.ts'
import type { Context } from './context.ts'
import type { Shard } from './keys.ts'
import type { Claim, Head, Log } from './log.ts'
import type { Queues } from './queues.ts'
import { type Command, withCommands } from './scripts.ts'

/** A pure command. It is asked again if another commit comes first. */
export type Decider = (state: State, now: number) => Fact[] | Refusal

export interface Authority {
  actor: string
  /** A repeat under this name does nothing. It is refused if its `request` differs. */
  once?: { name: string; request?: unknown }
  /** Outlast an outage, instead of refusing. */
  patient?: boolean
}

export type Submission = Omit<Origin, 'id'> & { trace: Trace }

const MAX_CONFLICTS = 200

const claimFor = (name: unknown, request?: unknown): Claim => ({
  name: sha256(canonical(name)).slice(0, 32),
  digest: sha256(canonical(request)).slice(0, 16),
})
const onceClaim = ({ once }: Authority): Claim | undefined => once && claimFor(['once', once.name], once.request)
const keyClaim = ({ owner, agent, key }: Pick<Origin, 'owner' | 'agent' | 'key'>): Claim | undefined =>
  key === undefined ? undefined : claimFor(['key', owner, agent, key])

const notFound = (): Refusal => new Refusal('not_found', 'There is no such task.')
const contended = (): Refusal => new Refusal('busy', 'Too many are changing this task at once. Try again.')

export class Tasks {
  readonly #context: Context
  readonly #log: Log
  readonly #queues: Queues

  constructor(context: Context, log: Log, queues: Queues) {
    this.#context = context
    this.#log = log
    this.#queues = queues
  }

  async load(id: string): Promise<State | undefined> {
    return (await this.#log.read(id))?.state
  }

  /** The id of the task that an owner's agent has under a key. */
  async find(origin: Pick<Origin, 'owner' | 'agent' | 'key'>): Promise<string | undefined> {
    const claim = keyClaim(origin)
    return claim && this.#holder(this.#context.keys.pick(claim.name), claim)
  }

  /** Gives a task a further name, such as a thread that was begun for it. It lasts as long as the task. */
  async alias(id: string, alias: string): Promise<void> {
    const { keys, script } = this.#context
    const shard = keys.shardOf(id) as Shard
    const { name, digest } = claimFor(['alias', alias])
    const commands: Command[] = [
      ['HSET', shard.claims, name, `${id} ${digest}`],
      ['HSET', shard.task(id), `claim:${name}`, ''],
    ]
    await patiently(() => script('annotate', ...withCommands([shard.log(id)], [''], commands)))
  }

  /** An alias lives on its task's shard, so every shard is asked. */
  async findAlias(alias: string): Promise<string | undefined> {
    const claim = claimFor(['alias', alias])
    return (await Promise.all(this.#context.keys.shards.map((shard) => this.#holder(shard, claim)))).find(Boolean)
  }

  /** Creates a task, or, if its `key` is taken, sends the input to the task that has it. */
  async submit(submission: Submission, authority: Authority): Promise<{ state: State; created: boolean }> {
    const { keys, clock } = this.#context
    const [byKey, once] = [keyClaim(submission), onceClaim(authority)]
    const claims = [byKey ?? [], once ?? []].flat()
    const shard = keys.pick(claims[0]?.name)
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const [repeated, keyed] = await Promise.all([this.#holder(shard, once), this.#holder(shard, byKey)])
      const earlier = repeated && (await this.load(repeated))
      if (earlier) return { state: earlier, created: false }
      if (keyed)
        return { state: await this.apply(keyed, (state) => sendMessage(state, submission), authority), created: false }

      const at = clock.now()
      const created: Fact = { type: 'task.created', ...submission, id: keys.newTaskId(shard, at) }
      const { state, events } = advance(undefined, [created], { at, actor: authority.actor })
      const committed = await this.#log.commit(undefined, { state: state as State, events }, { claims })
      if (committed.outcome === 'landed') return { state: await this.#wake(committed), created: true }
    }
    throw contended()
  }

  async apply(id: string, decide: Decider, authority: Authority): Promise<State> {
    const { keys, clock } = this.#context
    const { actor, patient } = authority
    const once = onceClaim(authority)
    let head = await this.#log.read(id, { patient })
    for (let tries = 0; tries < MAX_CONFLICTS || patient; tries++) {
      if (!head) throw notFound()
      if (await this.#holder(keys.shardOf(id) as Shard, once)) return (await this.load(id)) ?? head.state
      const now = Math.max(clock.now(), head.state.updatedAt)
      const facts = decide(head.state, now)
      if (facts instanceof Refusal) throw facts
      if (facts.length === 0) return head.state

      const change = advance(head.state, facts, { at: now, actor })
      const committed = await this.#log.commit(head, change, { claims: once && [once], patient })
      if (committed.outcome === 'landed') return this.#wake(committed)
      if (committed.outcome === 'conflict') head = committed.head
    }
    throw contended()
  }

  async remove(id: string): Promise<void> {
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const head = await this.#log.read(id)
      if (!head) throw notFound()
      if (!head.state.turn.ending) {
        throw new Refusal(
          'conflict',
          `The task is ${statusOf(head.state)}. Cancel it, or let it rest, before deleting it.`,
        )
      }
      if (await this.#log.erase(head)) return
    }
    throw contended()
  }

  async #holder(shard: Shard, claim: Claim | undefined): Promise<string | undefined> {
    const held = claim && (await reaching(this.#context.redis.hget(shard.claims, claim.name)))
    if (!claim || !held) return undefined
    const [id, digest] = held.split(' ')
    if (digest === claim.digest) return id
    throw new Refusal('invalid', 'Idempotency-Key: this value was used for a different request. Use a new one.')
  }

  async #wake({ head: { state }, rank }: { head: Head; rank: number }): Promise<State> {
    const isDue = (stepDueAt(state) ?? Infinity) <= this.#context.clock.now()
    if (isDue) await this.#queues.offer('step', state.origin.id, rank)
    return state
  }
}
