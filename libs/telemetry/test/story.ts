// Writes a task's log commit by commit, and tells telemetry as the store and the worker would.
import { advance } from '#libs/loop'

export const LIMITS = { steps: 30, toolCalls: 200, tokens: 1e6, seconds: 1800, repeats: 4, failures: 5, checkRounds: 3 }
export const traceOf = (sampled = true, digit = 'a') => ({
  traceId: digit.repeat(32),
  spanId: digit.repeat(16),
  sampled,
})

export const replied = (...tools) => ({
  type: 'model.replied',
  message: {
    text: 'PRIVATE',
    calls: tools.map((name, at) => ({ id: `id_${at}`, name, arguments: '{"q":"PRIVATE"}' })),
  },
  finishReason: tools.length > 0 ? 'tool_calls' : 'stop',
  usage: { inputTokens: 100, cachedTokens: 40, outputTokens: 10, costUsd: 0.25 },
  model: 'small',
  context: { system: 1, tools: 2, history: 3, results: 4, reserved: 5 },
  seen: 1,
  ms: 7,
})
export const intent = (tool, effect = 'write') => ({
  tool,
  args: { q: 'PRIVATE' },
  fingerprint: tool,
  effect,
  repeat: 'run',
})
export const started = (call, tool, effect, attempt = 1) => ({
  type: 'tool.started',
  call,
  attempt,
  key: call,
  ...intent(tool, effect),
})
export const finished = (call, tool, status, more) => ({
  type: 'tool.finished',
  call,
  tool,
  status,
  result: 'PRIVATE',
  ...more,
})
export const ended = (status, reason = null) => ({ type: 'turn.ended', status, reason, output: 'PRIVATE' })

export function story(listener, trace = traceOf()) {
  const log = []
  const pending = []
  let state
  let now = 1_800_000_000_000
  let job
  const self = {
    logReads: 0,
    commit(...facts) {
      now += 100
      const after = advance(state, facts, { at: now, actor: job ? 'worker:w1' : 'user:ops', job })
      state = after.state
      log.push(...after.events)
      const readLog = async () => {
        self.logReads += 1
        return log
      }
      pending.push(listener.committed({ state, events: after.events, readLog }))
      return self
    },
    /** A commit by someone else while a job runs. */
    outside(...facts) {
      const running = job
      job = undefined
      self.commit(...facts)
      job = running
      return self
    },
    begin() {
      now += 20
      job = now
      return self
    },
    end(lateMs = 0) {
      listener.stepEnded(state, { job, endedAt: now + lateMs, queuedMs: 20, worker: 'worker:w1' })
      job = undefined
      return self
    },
    step: (...facts) =>
      self
        .begin()
        .commit(...facts)
        .end(),
    told: () => Promise.all(pending),
  }
  const origin = { id: 'task_1', agent: 'main', input: 'PRIVATE', owner: 'ops', group: 'ops', metadata: {} }
  return self.commit({ type: 'task.created', trace, ...origin })
}
