// Breaks the workers, their network, the services and both stores, deploys and pauses.
// All go on side by side, so their faults overlap.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Postgres } from '../postgres.ts'
import { pauseBriefly } from './cast/admin.ts'
import type { Attempt, Ledger } from './cast/ledger.ts'
import { crashDatabase, killWhileArchiving } from './history.ts'
import type { Random } from './random.ts'
import type { Fault, FaultKind, RunRecord } from './record.ts'
import { type Fleet, LEASE_MS, type Member } from './rig/fleet.ts'
import type { Topology } from './rig/redis.ts'

interface Targets {
  fleet: Fleet
  redis: Topology
  database: Postgres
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

function lanesFor({ fleet, redis, database, ledger, record }: Targets, random: Random, stop: AbortSignal): Lane[] {
  // A worker is struck at the worst time: when its write is entered and it has not heard so, or is still on its way.
  const entered = (signal: AbortSignal): Promise<Attempt> => ledger.nextEntry(signal)
  const underWay = (signal: AbortSignal): Promise<Attempt> => ledger.delayNextUnfenced(signal)
  const worker = (kind: FaultKind, aim: typeof entered, strike: (victim: Member) => Promise<unknown>) => async () => {
    const signal = AbortSignal.any([stop, AbortSignal.timeout(AIM_MS)])
    while (!signal.aborted) {
      const write = await aim(signal).catch(() => undefined)
      // A worker that a deploy is replacing is spared.
      const victim = write && fleet.member('worker', write.pid)
      if (!victim) continue
      record.fault(kind, write)
      return strike(victim)
    }
    return undefined
  }
  const api = fleet.client('api')
  const kill = (victim: Member): Promise<void> => fleet.replace(victim)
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
      strikes: [
        worker('worker killed', entered, kill),
        worker('worker frozen', entered, freeze),
        worker('worker killed with a write on its way', underWay, kill),
      ],
    },
    {
      pauseMs: 6000,
      strikes: [
        worker('worker cut off from Redis', entered, ({ network }) => network.cut('redis', FREEZE_MS)),
        worker('worker cut off from the tools', entered, ({ network }) => network.cut('tools', FREEZE_MS)),
      ],
    },
    { pauseMs: 30_000, strikes: [() => fleet.deploy().then(() => record.fault('schema deployed'))] },
    { pauseMs: 16_000, strikes: [() => pauseBriefly(api, 'writes', record), () => pauseBriefly(api, 'all', record)] },
    {
      pauseMs: 8000,
      strikes: [
        service('API killed', 'api'),
        service('approver killed', 'approver'),
        () => killWhileArchiving(database, fleet, record, random),
      ],
    },
    {
      pauseMs: 10_000,
      strikes: [
        outage('Redis restarted', (onStruck) => redis.restart(onStruck)),
        outage('primary killed', (onStruck) => redis.failOver('SIGKILL', onStruck)),
        outage('primary frozen', (onStruck) => redis.failOver('SIGSTOP', onStruck)),
      ],
    },
    { pauseMs: 20_000, strikes: [() => crashDatabase(database, record)] },
  ]
}

/** `firstRound` resolves once each kind has had its turn, and `over` once all is mended after `stop`. */
export function startFaults(
  targets: Targets,
  seeded: Random,
  calm: number,
  stop: AbortSignal,
): { firstRound: Promise<unknown>; over: Promise<unknown> } {
  const lanes = lanesFor(targets, seeded.about('aim'), stop).map(({ pauseMs, strikes }, at) => {
    const random = seeded.about(`lane ${at}`)
    const round = async (): Promise<void> => {
      for (const strike of random.shuffled(strikes)) {
        await sleep(calm * (pauseMs / 2 + random.below(pauseMs)), undefined, { signal: stop }).catch(() => undefined)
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
