import { buffer } from 'node:stream/consumers'
import { calling, createWorld, eventually, forever, listen, secretOf } from './support/world.ts'

const API = new URL('../node_modules/@opentelemetry/api/build/src/index.js', import.meta.url).href
const TRACE = '0af7651916cd43dd8448eb211c80319c'
const CALLER = 'b7ad6b7169203331'
const ERROR = 2

/** A world that exports to a collector of the test's own. `answer` replaces the collector's 200. */
async function observed({ env, answer = (response) => response.end(), ...options }) {
  const requests = []
  const url = await listen(async (request, response) => {
    const body = await buffer(request).catch(() => undefined)
    if (body) requests.push({ path: request.url, type: request.headers['content-type'], body: body.toString() })
    answer(response)
  })
  const otel = {
    OTEL_EXPORTER_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
    OTEL_BSP_SCHEDULE_DELAY: '10',
  }
  const world = await createWorld({ ...options, env: { ...otel, ...env } })
  const sent = (path) => requests.filter((request) => request.path === path)
  const spans = () =>
    sent('/v1/traces')
      .flatMap(({ body }) => JSON.parse(body).resourceSpans)
      .flatMap(({ resource, scopeSpans }) =>
        scopeSpans
          .flatMap((scope) => scope.spans)
          .map((span) => ({ ...span, ...valuesOf(resource), ...valuesOf(span) })),
      )
  const named = (name) => spans().filter((span) => span.name === name)
  /** Stops every process, so that all there will ever be has arrived. */
  const flush = () =>
    Promise.all(
      world.processes.map((each) => {
        each.signal('SIGTERM')
        return each.exited
      }),
    )
  return { world, sent, spans, named, flush }
}

const valuesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))

function expectOneTree(spans, traceId, caller) {
  const ids = spans.map(({ spanId }) => spanId)
  expect(new Set(ids).size).toBe(ids.length)
  expect(new Set(spans.map((span) => span.traceId))).toEqual(new Set([traceId]))
  const tops = spans.filter(({ parentSpanId }) => !ids.includes(parentSpanId))
  expect(tops.map(({ name, parentSpanId }) => [name, parentSpanId])).toEqual([['invoke_agent main', caller]])
}

const scrape = async ({ url }) => (await fetch(`${url}/metrics`)).text()
const linesOf = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

test("a turn is one tree across services, under the caller's span and above a tool's own", async () => {
  const { world, spans, named, flush } = await observed({
    processes: ['api approver', 'worker'],
    script: [calling(['look', { q: 'PRIVATE' }], 'PRIVATE_tool'), calling('pay'), calling('pay'), 'PRIVATE answer.'],
    agent: `checks: [{ name: 'paid', run: () => ({ ok: true, evidence: 'PRIVATE' }) }], tools: [
      remote('pay'),
      remote('look', { effect: 'read', async run() {
        const { trace } = (await import('${API}')).default
        trace.getTracer('tool').startSpan('query').end()
        throw new Error('PRIVATE')
      } }),
    ]`,
    backend: { pay: () => 'PRIVATE receipt' },
  })
  const response = await fetch(`${world.url}/v1/tasks`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${secretOf('admin')}`,
      'content-type': 'application/json',
      traceparent: `00-${TRACE}-${CALLER}-01`,
    },
    body: JSON.stringify({ input: 'PRIVATE question.' }),
  })
  const task = await response.json()
  const [approval] = await world.approvals(task)
  await world.decide(approval, 'approve', { comment: 'PRIVATE' })
  await world.settled(task, 'completed')
  await flush()

  expectOneTree(spans(), TRACE, CALLER)
  expect(named('query')).toMatchObject([{ parentSpanId: named('execute_tool look')[0].spanId }])
  expect(named('execute_tool look')).toMatchObject([{ status: { code: ERROR }, 'error.type': 'tool_error' }])
  expect(named('execute_tool pay').map((span) => span['pawl.call.status'])).toEqual(['ok', 'deduplicated'])
  expect(named('approval pay')).toMatchObject([{ 'service.name': 'pawl', 'pawl.approval.status': 'approved' }])
  expect(named('check paid')).toMatchObject([{ 'service.name': 'pawl-worker', 'gen_ai.conversation.id': task.id }])
  expect(named('chat scripted').map((span) => span['server.address'])).toEqual(Array(4).fill('127.0.0.1'))
  expect(named('step')).toHaveLength(5)
  expect(linesOf(world.processes[1])).toContainEqual(
    expect.objectContaining({ msg: 'turn.ended', task: task.id, traceId: TRACE }),
  )
  expect(JSON.stringify([spans(), world.processes.map(linesOf)])).not.toContain('PRIVATE')
})

test('content is exported on request, without secrets', async () => {
  const { world, spans, named, flush } = await observed({
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' },
    script: [calling(['look', { order: 7 }]), 'It has shipped.'],
    agent: `tools: [remote('look', { effect: 'read' })]`,
    backend: { look: () => 'shipped' },
  })
  const task = await world.run(`Where is it? My key is ${secretOf('admin')}.`)
  await flush()
  expectOneTree(spans(), task.traceId)
  expect(named('execute_tool look')).toMatchObject([
    { 'gen_ai.tool.call.arguments': '{"order":7}', 'gen_ai.tool.call.result': 'shipped' },
  ])
  expect(named('invoke_agent main')).toMatchObject([
    {
      'gen_ai.system_instructions': expect.stringContaining('Work.'),
      'gen_ai.input.messages': expect.stringContaining('Where is it?'),
      'gen_ai.output.messages': expect.stringContaining('It has shipped.'),
    },
  ])
  expect(JSON.stringify(spans())).not.toContain(secretOf('admin'))
})

test('of two unsampled turns, only the one that is blocked is exported', async () => {
  const { world, spans, named, flush } = await observed({
    env: { OTEL_TRACES_SAMPLER: 'always_off' },
    script: ['Hello.', calling('look'), calling('look'), 'Out of steps.'],
    agent: `limits: { steps: 2 }, tools: [remote('look', { effect: 'read' })]`,
    backend: { look: () => 'nothing' },
  })
  const blocked = await world.reply(await world.run(), 'Look.')
  await flush()
  expectOneTree(spans(), blocked.traceId)
  expect(named('invoke_agent main')).toMatchObject([{ 'pawl.turn.reason': 'step_limit' }])
  expect(['step', 'chat scripted', 'execute_tool look'].map((name) => named(name).length)).toEqual([3, 3, 2])
})

test('the trace stays whole when a worker is killed in a write', async () => {
  const { world, spans, named, flush } = await observed({
    processes: ['api approver', 'worker'],
    script: [calling('pay'), 'Paid.'],
    agent: `tools: [remote('pay', { approval: false, reconcile: () => ({ happened: true, result: 'paid' }) })]`,
    backend: { pay: forever },
  })
  const task = await world.submit()
  await world.called('pay')
  await eventually(() => named('chat scripted').length > 0)
  await world.processes[1].kill()
  const heir = await world.serve('worker')
  world.processes.push(heir)
  await world.settled(task, 'completed')
  expect(await scrape(heir)).toMatch(/^pawl_takeovers_total\{agent="main"\} 1$/m)
  await flush()
  expectOneTree(spans(), task.traceId)
  expect(named('step')).toMatchObject([{ 'error.type': 'worker_lost' }, { 'pawl.step.takeover': true }, {}])
  expect(named('execute_tool pay')).toMatchObject([{ 'pawl.call.doubt': 'died', status: { code: ERROR } }])
  expect(named('settle pay')).toMatchObject([{ 'pawl.call.status': 'ok' }])
})

test('spans and metrics go by protobuf unless told otherwise, and are flushed at shutdown', async () => {
  const { world, sent, flush } = await observed({
    env: { OTEL_EXPORTER_OTLP_PROTOCOL: '', OTEL_BSP_SCHEDULE_DELAY: '600000' },
  })
  await world.run()
  await flush()
  const type = 'application/x-protobuf'
  expect(sent('/v1/traces')).toMatchObject([{ type, body: expect.stringContaining('invoke_agent main') }])
  expect(sent('/v1/metrics')).toMatchObject([
    { type, body: expect.stringMatching(/pawl_turns_total.*pawl_steps_waiting/s) },
  ])
})

test.each([
  ['refuses', (response) => response.writeHead(400).end(), 1],
  ['hangs', () => {}, 0],
])('a collector that %s stops no task and no shutdown, and floods no log', async (_name, answer, warnings) => {
  const { world, sent, flush } = await observed({ answer, env: { OTEL_EXPORTER_OTLP_TIMEOUT: '600000' } })
  for (let n = 0; n < 10; n++) expect((await world.run()).status).toBe('completed')
  await eventually(() => sent('/v1/traces').length > 0)
  expect(await flush()).toEqual([0])
  expect(linesOf(world.processes[0]).filter(({ msg }) => msg.includes('telemetry'))).toHaveLength(warnings)
})

test('/metrics shows the backlog, and answers without it while Redis is away', async () => {
  const world = await createWorld({ processes: ['api'] })
  await Promise.all([world.submit(), world.submit()])
  await eventually(async () => /^pawl_steps_waiting 2$/m.test(await scrape(world)))
  await world.redis.process.kill()
  const response = await fetch(`${world.url}/metrics`)
  expect(response.status).toBe(200)
  expect(await response.text()).not.toContain('pawl_steps_waiting')
})
