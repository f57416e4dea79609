// Notices between processes. They only make things prompt: whoever misses one finds the same in the log.
import { type Connection, reaching } from './connection.ts'
import type { Context } from './context.ts'
import type { Lane } from './keys.ts'

export type Notice =
  | { type: 'commit'; seq: number }
  | Delta
  /** Notices may have been missed. */
  | { type: 'gap' }

/** Model text. `seq` is the last event at the time when this attempt began. */
export type Delta = { type: 'delta'; text: string; attempt: number; seq: number }

const ECHO_MS = 2000

class Listeners<Message> {
  readonly #byName = new Map<string, Set<(message: Message) => void>>()

  add(name: string, listener: (message: Message) => void): () => void {
    const listeners = this.#byName.get(name) ?? new Set()
    this.#byName.set(name, listeners.add(listener))
    return () => {
      if (listeners.delete(listener) && listeners.size === 0) this.#byName.delete(name)
    }
  }

  has(name: string): boolean {
    return this.#byName.has(name)
  }

  names(): string[] {
    return [...this.#byName.keys()]
  }

  tell(name: string, message: Message): void {
    for (const listener of this.#byName.get(name) ?? []) listener(message)
  }
}

export class Live {
  readonly #context: Context
  readonly #subscriber: Connection
  readonly #watchers = new Listeners<Notice>()
  readonly #halts = new Listeners<string | undefined>()
  readonly #bells = new Listeners<number>()
  readonly #timer = setInterval(() => this.#checkHearing(), ECHO_MS).unref()
  #hearing: 'heard' | 'quiet' | 'owed an echo' = 'heard'

  constructor(context: Context, subscriber: Connection) {
    this.#context = context
    this.#subscriber = subscriber
    subscriber.on('message', (channel: string, message: string) => this.#heard(channel, message))
    subscriber.on('ready', () => void this.listen().catch(() => undefined))
  }

  async listen(): Promise<void> {
    const { halts, bell } = this.#context.keys
    await this.#subscriber.subscribe(halts, bell, ...this.#watchers.names())
    for (const channel of this.#watchers.names()) this.#watchers.tell(channel, { type: 'gap' })
    for (const id of this.#halts.names()) this.#halts.tell(id, undefined)
  }

  close(): void {
    clearInterval(this.#timer)
    this.#subscriber.disconnect()
  }

  /** Every commit to a task, and its model's text. */
  async watch(id: string, listener: (notice: Notice) => void): Promise<() => void> {
    const channel = this.#context.keys.live(id)
    const remove = this.#watchers.add(channel, listener)
    const stop = (): void => {
      remove()
      if (!this.#watchers.has(channel)) this.#subscriber.unsubscribe(channel).catch(() => undefined)
    }
    await reaching(this.#subscriber.subscribe(channel)).catch((error: unknown) => {
      stop()
      throw error
    })
    return stop
  }

  /** When a task rests or awaits approval, and by whose commit; after a gap, by nobody's. It costs no round trip. */
  onHalt(id: string, listener: (actor: string | undefined) => void): () => void {
    return this.#halts.add(id, listener)
  }

  sendDelta(id: string, delta: Omit<Delta, 'type'>): void {
    const { keys, script } = this.#context
    const shard = keys.shardOf(id)
    const message = JSON.stringify({ type: 'delta', ...delta })
    if (shard) script('publish', [shard.task(id)], [keys.live(id), message]).catch(() => undefined)
  }

  /** When a job has been added to a shard's queue. */
  onBell(lane: Lane, listener: (shard: number) => void): () => void {
    return this.#bells.add(lane, listener)
  }

  ring(lane: Lane, shard: number): void {
    this.#context.redis.publish(this.#context.keys.bell, `${lane} ${shard}`).catch(() => undefined)
  }

  /** A subscriber sends nothing, so it would never find out that its server is frozen, or no longer the primary. */
  #checkHearing(): void {
    const { redis, keys } = this.#context
    if (this.#hearing === 'owed an echo' && this.#subscriber.status === 'ready') this.#subscriber.disconnect(true)
    const sent = (): void => {
      if (this.#hearing === 'quiet') this.#hearing = 'owed an echo'
    }
    if (this.#hearing === 'quiet') redis.publish(keys.bell, 'echo').then(sent, () => undefined)
    this.#hearing = 'quiet'
  }

  #heard(channel: string, message: string): void {
    this.#hearing = 'heard'
    const { halts, bell } = this.#context.keys
    if (channel !== halts && channel !== bell) return this.#watchers.tell(channel, JSON.parse(message) as Notice)
    const [name = '', detail] = message.split(' ')
    if (channel === halts) this.#halts.tell(name, detail)
    else this.#bells.tell(name, Number(detail))
  }
}
