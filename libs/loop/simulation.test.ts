import { simulate } from './test/simulation/simulate.ts'

const FIRST_SEED = Number(process.env.SIMULATION_SEED ?? 1)
const USUAL_RUNS = 200
const RUNS = Number(process.env.SIMULATION_RUNS ?? USUAL_RUNS)

const each = (prefix: string, details: string) => details.split(' ').map((detail) => `${prefix} ${detail}`)

/** A simulation that never gets here proves nothing about it. */
const PATHS = [
  ...each('turn.ended', 'completed cancelled step_limit tool_limit token_limit cost_limit time_limit no_progress'),
  ...each('turn.ended', 'denied needs_input tool_failures checks_failed model_error crash_loop'),
  ...each('tool.finished', 'ok error denied skipped unknown deduplicated'),
  ...each('tool.doubted', 'died threw timeout cancelled'),
  ...each('tool.settled', 'ok error'),
  ...['died', 'threw', 'timeout', 'cancelled'].flatMap((cause) =>
    each(`${cause}, found`, 'happened not_happened unsure'),
  ),
  ...each('approval.decided', 'approve deny happened retry skip'),
  ...each('approval.closed', 'approved denied resolved expired withdrawn'),
  ...each('context.compacted', 'cleared summarised dropped'),
  ...each('refused', 'conflict invalid'),
  'read again',
  'idempotent again',
  'write again',
  'tool.cleared',
  'tool.waiting',
  'signal.received',
  'conflict',
  'correction',
  'stale reply',
  'late result closes a gate',
]

test(`the seven promises hold through ${RUNS} storms of faults, and every task then rests`, () => {
  const reached = new Set<string>()
  for (let seed = FIRST_SEED; seed < FIRST_SEED + RUNS; seed++) simulate(seed, reached)
  const expected = RUNS < USUAL_RUNS ? [] : PATHS
  expect(expected.filter((path) => !reached.has(path))).toEqual([])
})
