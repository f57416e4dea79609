// What a run prints: what happened, how long takeovers took, and the verdict.
import { paint, print } from '../../../apps/cli/terminal.ts'
import { FAULTS } from '../record.ts'
import { LEASE_MS } from '../rig/fleet.ts'
import type { Evidence } from './evidence.ts'
import { eventsOf } from './logs.ts'
import { droppedEvents, isPastSettling, RULES } from './rules.ts'
import { takeoversIn } from './takeovers.ts'

type Counts = Record<string, number>

const SHOWN_BREACHES = 5

function faultCounts({ logs, record }: Evidence): Counts {
  const counts = FAULTS.map((kind) => [kind, record.faults.filter((fault) => fault.kind === kind).length])
  const results = [...logs.values()].flatMap((log) => eventsOf(log, 'tool.finished'))
  const repeats = results.filter(({ status, tool }) => status === 'deduplicated' && tool !== 'restart').length
  return { ...Object.fromEntries(counts), 'model repeated a write': repeats }
}

function workCounts({ logs, record, ledger }: Evidence): Counts {
  const acknowledged = (kind: string): number => record.acknowledged.filter(({ type }) => type === kind).length
  const votes = [...logs.values()].flatMap((log) => eventsOf(log, 'approval.decided'))
  const decided = (...kinds: string[]): number =>
    votes.filter(({ decision, args }) => kinds.includes(args ? 'correct' : decision)).length
  const results = [...logs.values()].flatMap((log) => eventsOf(log, 'tool.finished'))
  return {
    tasks: acknowledged('task'),
    steps: [...logs.values()].reduce((sum, log) => sum + eventsOf(log, 'model.replied').length, 0),
    children: [...logs.values()].filter(({ task }) => task.parent).length,
    messages: acknowledged('message'),
    cancels: acknowledged('cancel'),
    "waits for a tenant's slot": [...logs.values()]
      .flatMap((log) => eventsOf(log, 'task.parked'))
      .filter((event) => event.for === 'tenant').length,
    'writes entered': ledger.entries.length,
    'calls answered by a shared write': results.filter(
      ({ tool, status }) => tool === 'restart' && status === 'deduplicated',
    ).length,
    approved: decided('approve'),
    corrected: decided('correct'),
    denied: decided('deny'),
    'outcomes asked of reconcile': ledger.reconciled,
    'outcomes decided by the person': decided('happened', 'retry'),
  }
}

function otherCounts(evidence: Evidence): Counts {
  const endings: Counts = {}
  for (const { status, reason } of [...evidence.logs.values()].flatMap((log) => eventsOf(log, 'turn.ended'))) {
    const name = `turns ${status}${reason ? `, ${reason}` : ''}`
    endings[name] = (endings[name] ?? 0) + 1
  }
  const outlasting = evidence.ledger.entries.filter(isPastSettling)
  return {
    ...endings,
    'fenced attempts that then arrived': evidence.ledger.fenced.length,
    'unfenced attempts that outlasted settleSeconds': outlasting.length,
    'of those, for an order that was entered twice': outlasting.filter(
      ({ order }) => evidence.ledger.entriesOf(order).length > 1,
    ).length,
    'events shown live': [...evidence.record.shown.values()].flat().length,
    'of those, dropped': droppedEvents(evidence).length,
  }
}

function printCounts(title: string, counts: Counts): void {
  print(`\n${paint('bold', title)}`)
  for (const [name, count] of Object.entries(counts)) print(`${String(count).padStart(8)}  ${name}`)
}

function printTakeovers({ logs, record }: Evidence): void {
  print(`\n${paint('bold', `Time to take over, with a lease of ${LEASE_MS} ms`)}`)
  const takeovers = takeoversIn(logs, record.faults)
  for (const inOutage of [false, true]) {
    const times = takeovers.flatMap((each) => (each.inOutage === inOutage ? each.ms : [])).sort((a, b) => a - b)
    const at = (share: number): string => {
      const ms = times[Math.ceil(share * times.length) - 1]
      return ms === undefined ? 'none' : `${ms} ms (${(ms / LEASE_MS).toFixed(1)} leases)`
    }
    const steps = `${String(times.length).padStart(8)}  steps ${inOutage ? 'across a fault of Redis' : 'with Redis up'}`
    print(`${steps}: median ${at(0.5)}, p95 ${at(0.95)}, most ${at(1)}`)
  }
}

/** Gives the breaches. The run has passed if there are none. */
export function report(evidence: Evidence): string[] {
  const [work, faults] = [workCounts(evidence), faultCounts(evidence)]
  printCounts('Work', work)
  printCounts('Faults', faults)
  printCounts('Results', otherCounts(evidence))
  printTakeovers(evidence)
  const missing = Object.entries({ ...work, ...faults }).flatMap(([name, count]) => (count ? [] : `none: ${name}`))
  const verdicts: [string, string[]][] = [
    ...Object.entries(RULES).map(([name, rule]): [string, string[]] => [name, [...new Set(rule(evidence))]]),
    ['The database agrees with every log', evidence.record.disagreements],
    ['No crash, malformed request or unexpected answer', evidence.record.surprises],
    ['Every kind of work and of fault happened', missing],
  ]
  print(`\n${paint('bold', 'Verdict')}`)
  for (const [name, breaches] of verdicts) {
    print(breaches.length > 0 ? paint('red', `  FAILED  ${name} (${breaches.length})`) : `      ok  ${name}`)
    for (const breach of breaches.slice(0, SHOWN_BREACHES)) print(`            ${breach}`)
  }
  return verdicts.flatMap(([, breaches]) => breaches)
}
