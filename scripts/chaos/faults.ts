// Breaks the workers, the services and Redis. The three go on side by side, so their faults overlap.
import { setTimeout as sleep } from 'node:timers/promises'
import { type Fleet, LEASE_MS, type Member } from './fleet.ts'
import type { Ledger } from './ledger.ts'
import type { Random } from './random.ts'
import type { Fault, FaultKind, RunRecord } from './record.ts'
import type { SentinelGroup } from './sentinel.ts'

interface Targets {
  fleet: Fleet
  redis: SentinelGroup
  ledger: Ledger
  record: RunRecord
}

interface Lane {
  /** The mean time between the end of one fault and the next. */
  pauseMs: number
  strikes: (() => Promise<unknown>)[]
}

const FREEZE_MS = 2.5 * LEASE_MS
const AIM_MS = 30_000

function lanesFor({ fleet, redis, ledger, record }: Targets, stop: AbortSignal): Lane[] {
  /** A worker is struck at the worst time: its write is entered, and it has not heard so. */
  const worker = (kind: FaultKind, strike: (victim: Member) => Promise<unknown>) => async () => {
    const write = await ledger.nextEntry(AbortSignal.any([stop, AbortSignal.timeout(AIM_MS)])).catch(() => undefined)
    const victim = write && fleet.member('worker', write.pid)
    if (!victim) return
    record.fault(kind, write)
    await strike(victim)
  }
  const freeze = async ({ child }: Member): Promise<void> => {
    child.kill('SIGSTOP')
    await sleep(FREEZE_MS)
    child.kill('SIGCONT')
  }
  const service = (kind: FaultKind, role: 'api' | 'approver') => () => {
    record.fault(kind)
    return fleet.replace(fleet.member(role) as Member)
  }
  const outage = (kind: FaultKind, strike: (onStruck: () => void) => Promise<void>) => async () => {
    let fault: Fault | undefined
    await strike(() => {
      fault = record.fault(kind)
    })
    if (fault) fault.until = Date.now()
  }
  return [
    {
      pauseMs: 2000,
      strikes: [worker('worker killed', (victim) => fleet.replace(victim)), worker('worker frozen', freeze)],
    },
    { pauseMs: 12_000, strikes: [service('API killed', 'api'), service('approver killed', 'approver')] },
    {
      pauseMs: 10_000,
      strikes: [
        outage('Redis restarted', (onStruck) => redis.restart(onStruck)),
        outage('primary killed', (onStruck) => redis.failOver('SIGKILL', onStruck)),
        outage('primary frozen', (onStruck) => redis.failOver('SIGSTOP', onStruck)),
      ],
    },
  ]
}

/** `firstRound` resolves once each kind has had its turn, and `over` once all is mended after `stop`. */
export function startFaults(
  targets: Targets,
  seeded: Random,
  stop: AbortSignal,
): { firstRound: Promise<unknown>; over: Promise<unknown> } {
  const lanes = lanesFor(targets, stop).map(({ pauseMs, strikes }, at) => {
    const random = seeded.about(`lane ${at}`)
    const round = async (): Promise<void> => {
      for (const strike of random.shuffled(strikes)) {
        await sleep(pauseMs / 2 + random.below(pauseMs), undefined, { signal: stop }).catch(() => undefined)
        if (!stop.aborted) await strike()
      }
    }
    const first = round()
    const rest = first.then(async () => {
      while (!stop.aborted) await round()
    })
    return { first, rest }
  })
  return { firstRound: Promise.all(lanes.map(({ first }) => first)), over: Promise.all(lanes.map(({ rest }) => rest)) }
}
