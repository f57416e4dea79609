import { takeoversIn } from './takeovers.ts'

const logOf = (...events) => ({
  events: events.map(([type, actor, ms], seq) => ({
    seq,
    type,
    actor,
    at: new Date(ms).toISOString(),
    args: { order: 'A-1' },
  })),
})

test('a takeover is timed only for a task that the struck worker held, and not for one that was waiting', () => {
  const logs = new Map([
    ['held', logOf(['tool.started', 'worker:a', 900], ['step.recovered', 'worker:b', 4200])],
    ['waiting', logOf(['task.parked', 'worker:a', 500], ['step.recovered', 'worker:c', 60_000])],
  ])
  const faults = [{ kind: 'worker killed', at: 1000, during: { task: 'held', order: 'A-1' } }]
  expect(takeoversIn(logs, faults)).toEqual([{ ms: 3200, inOutage: false }])
})
