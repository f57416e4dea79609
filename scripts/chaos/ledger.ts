// The world that the tools change. It enters every write that reaches it, so a repeat shows as a second entry.
import { EventEmitter, once } from 'node:events'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { listen } from './machine.ts'
import type { Random } from './random.ts'
import type { RunRecord } from './record.ts'

const inquirySchema = z.object({ order: z.string() })
const attemptSchema = inquirySchema.extend({
  amount: z.number(),
  tool: z.string(),
  task: z.string(),
  pid: z.number(),
  beganAt: z.number(),
})

export type Attempt = z.infer<typeof attemptSchema>

/** Longer than a takeover, and than the tools' timeout. */
const LATE_MS = 8000

export class Ledger {
  /** Every attempt that came, whatever became of it. */
  readonly arrivals: Attempt[] = []
  readonly entries: Attempt[] = []
  /** Those that were refused, having been declared not to have happened. */
  readonly fenced: Attempt[] = []
  /** How many are still on their way. */
  late = 0
  reconciled = 0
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
      const [status, text] = await this.#receive(attemptSchema.parse(body))
      return response.writeHead(status).end(text)
    })
  }

  /** Whether the order is entered. A no is made to stay true: no attempt that has begun by now will be let in. */
  inquire(order: string): boolean {
    const happened = this.entries.some((entry) => entry.order === order)
    if (!happened) this.#fences.set(order, Date.now())
    return happened
  }

  /** The next write to be entered, before its worker has the answer. */
  async nextEntry(signal: AbortSignal): Promise<Attempt> {
    return (await once(this.#news, 'entry', { signal }))[0] as Attempt
  }

  async #receive(attempt: Attempt): Promise<[status: number, text: string]> {
    const isFirst = !this.arrivals.some(({ order }) => order === attempt.order)
    this.arrivals.push(attempt)
    const random = this.#random.about(attempt.order)
    const mishap = isFirst ? (['lost', 'unanswered', 'unanswered', 'late'] as const)[random.below(50)] : undefined
    if (mishap === 'late') {
      this.late++
      await sleep(LATE_MS)
      this.late--
    }
    if (attempt.beganAt < (this.#fences.get(attempt.order) ?? 0)) {
      this.fenced.push(attempt)
      return [409, 'This attempt was declared not to have happened.']
    }
    if (mishap !== 'lost') this.entries.push(attempt)
    if (!mishap) this.#news.emit('entry', attempt)
    await sleep(20 + random.below(100))
    if (mishap !== 'lost' && mishap !== 'unanswered') return [200, 'Entered.']
    this.#record.fault('write answered 5xx')
    return [500, 'The ledger failed.']
  }
}
