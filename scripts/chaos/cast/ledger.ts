// The world that the tools change. It enters every write that reaches it, so a repeat shows as a second entry.
import { EventEmitter, once } from 'node:events'
import type { ServerResponse } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { Random } from '../random.ts'
import type { FaultKind, RunRecord } from '../record.ts'
import { listen } from '../rig/machine.ts'
import { isFenced } from './workload.ts'

const inquirySchema = z.object({ order: z.string() })
const attemptSchema = inquirySchema.extend({
  amount: z.number(),
  tool: z.string(),
  task: z.string(),
  pid: z.number(),
  beganAt: z.number(),
})

export type Attempt = z.infer<typeof attemptSchema>
export type Entry = Attempt & { enteredAt: number }

/** Longer than a takeover, and than the tools' timeout. */
const LATE_MS = 7000

/** What may befall the first attempt at an order. Each comes once in so many. */
const MISHAP_ODDS = 30
const MISHAPS: { kind: FaultKind; isLost?: true; answer?: (response: ServerResponse) => unknown }[] = [
  { kind: 'write answered 5xx', isLost: true, answer: (response) => response.writeHead(500).end('It failed.') },
  { kind: 'write answered 5xx', answer: (response) => response.writeHead(500).end('It failed.') },
  { kind: 'write answered with no JSON', answer: (response) => response.end() },
  { kind: "write's connection broke", answer: (response) => response.destroy() },
  { kind: 'write came late' },
]

export class Ledger {
  /** Those that were refused, having been declared not to have happened. */
  readonly fenced: Attempt[] = []
  /** How many are still on their way. */
  late = 0
  reconciled = 0
  readonly #arrivalsByOrder = new Map<string, Attempt[]>()
  readonly #entriesByOrder = new Map<string, Entry[]>()
  readonly #fences = new Map<string, number>()
  readonly #news = new EventEmitter()
  readonly #random: Random
  readonly #record: RunRecord

  constructor(random: Random, record: RunRecord) {
    this.#random = random
    this.#record = record
  }

  serve(): Promise<string> {
    return listen(async (request, response) => {
      const body = await json(request)
      if (request.url === '/inquire') {
        this.reconciled++
        return response.end(String(this.inquire(inquirySchema.parse(body).order)))
      }
      return this.#receive(attemptSchema.parse(body), response)
    })
  }

  /** Every attempt that came, whatever became of it. */
  get arrivals(): Attempt[] {
    return [...this.#arrivalsByOrder.values()].flat()
  }

  get entries(): Entry[] {
    return [...this.#entriesByOrder.values()].flat()
  }

  arrivalsOf(order: string): Attempt[] {
    return this.#arrivalsByOrder.get(order) ?? []
  }

  entriesOf(order: string): Entry[] {
    return this.#entriesByOrder.get(order) ?? []
  }

  /** Whether the order is entered. If it is fenced, a no stays true: no attempt that has begun by now will be let in. */
  inquire(order: string): boolean {
    const happened = this.#entriesByOrder.has(order)
    if (!happened && isFenced(order)) this.#fences.set(order, Date.now())
    return happened
  }

  /** The next write to be entered, before its worker has the answer. */
  async nextEntry(signal: AbortSignal): Promise<Attempt> {
    return (await once(this.#news, 'entry', { signal }))[0] as Attempt
  }

  /** The next write to arrive that no fence will stop. It is then kept on its way for a while. */
  async delayNextUnfenced(signal: AbortSignal): Promise<Attempt> {
    return (await once(this.#news, 'unfenced', { signal }))[0] as Attempt
  }

  async #receive(attempt: Attempt, response: ServerResponse): Promise<unknown> {
    const { order } = attempt
    const isFirst = !this.#arrivalsByOrder.has(order)
    this.#arrivalsByOrder.set(order, [...this.arrivalsOf(order), attempt])
    const random = this.#random.about(order)
    const mishap = isFirst ? MISHAPS[random.below(MISHAP_ODDS)] : undefined
    if (mishap) this.#record.fault(mishap.kind)
    const isAimedAt = !mishap && !isFenced(order) && this.#news.emit('unfenced', attempt)
    if (isAimedAt || mishap?.kind === 'write came late') {
      this.late++
      await sleep(LATE_MS)
      this.late--
    }
    if (attempt.beganAt < (this.#fences.get(order) ?? 0)) {
      this.fenced.push(attempt)
      return response.writeHead(409).end('This attempt was declared not to have happened.')
    }
    if (!mishap?.isLost)
      this.#entriesByOrder.set(order, [...this.entriesOf(order), { ...attempt, enteredAt: Date.now() }])
    if (!mishap && !isAimedAt) this.#news.emit('entry', attempt)
    await sleep(20 + random.below(100))
    return mishap?.answer ? mishap.answer(response) : response.end(JSON.stringify({ entry: { receipt: 'Entered.' } }))
  }
}
