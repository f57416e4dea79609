import { buffer } from 'node:stream/consumers'
import { beforeAllTests } from '../support/processes.ts'
import { calling, createWorld, eventually, forever, listen, secretOf } from '../support/world.ts'

const API = new URL('../../node_modules/@opentelemetry/api/build/src/index.js', import.meta.url).href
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
  /** The spans of a task's latest turn. */
  function traceOf({ traceId }) {
    const own = spans().filter((span) => span.traceId === traceId)
    return { spans: own, named: (name) => own.filter((span) => span.name === name) }
  }
  /** Stops every process, so that all there will ever be has arrived. */
  const flush = () =>
    Promise.all(
      world.processes.map((each) => {
        each.signal('SIGTERM')
        return each.exited
      }),
    )
  return { world, sent, spans, traceOf, flush }
}

const valuesOf = ({ attributes }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]))

function expectOneTree(spans, caller) {
  const ids = spans.map(({ spanId }) => spanId)
  expect(new Set(ids).size).toBe(ids.length)
  const tops = spans.filter(({ parentSpanId }) => !ids.includes(parentSpanId))
  expect(tops.map(({ name, parentSpanId }) => [name, parentSpanId])).toEqual([['invoke_agent main', caller]])
}

const scrape = async ({ url }) => (await fetch(`${url}/metrics`)).text()
const linesOf = ({ stdout }) =>
  stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))

/** A script for each input, by its first word. */
const scripts =
  (byWord) =>
  ({ messages, step }) =>
    byWord[messages.find(({ role }) => role === 'user').content.split(' ')[0]][step]

async function submitTraced({ url }, input) {
  const response = await fetch(`${url}/v1/tasks`, {
    method: 'POST',
    headers: {
      authorization: `Bearer ${secretOf('admin')}`,
      'content-type': 'application/json',
      traceparent: `00-${TRACE}-${CALLER}-01`,
    },
    body: JSON.stringify({ input }),
  })
  return response.json()
}

describe('with services in separate processes', () => {
  let seen
  let killed
  let approved
  const scraped = {}

  beforeAllTests(async () => {
    seen = await observed({
      processes: ['api approver', 'worker'],
      env: { PAWL_LEASE_MS: '1000' },
      script: scripts({
        Wire: [calling('wire'), 'Wired.'],
        Pay: [calling(['look', { q: 'PRIVATE' }], 'PRIVATE_tool'), calling('pay'), calling('pay'), 'PRIVATE answer.'],
      }),
      agent: `checks: [{ name: 'paid', run: () => ({ ok: true, evidence: 'PRIVATE' }) }], tools: [
        remote('pay'),
        remote('wire', { approval: false, reconcile: () => ({ happened: true, result: 'wired' }) }),
        remote('look', { effect: 'read', async run() {
          const { trace } = (await import('${API}')).default
          trace.getTracer('tool').startSpan('query').end()
          throw new Error('PRIVATE')
        } }),
      ]`,
      backend: { pay: () => 'PRIVATE receipt', wire: forever },
    })
    const { world, traceOf, flush } = seen
    killed = await world.submit('Wire it.')
    await world.called('wire')
    await eventually(() => traceOf(killed).named('chat scripted').length > 0)
    await world.processes[1].kill()
    const heir = await world.serve('worker')
    world.processes.push(heir)
    await world.settled(killed, 'completed')
    scraped.heir = await scrape(heir)

    approved = await submitTraced(world, 'Pay PRIVATE.')
    const [approval] = await world.approvals(approved)
    scraped.waiting = await scrape(world)
    await world.decide(approval, 'approve', { comment: 'PRIVATE' })
    await world.settled(approved, 'completed')
    scraped.decided = await scrape(world)
    await flush()
  })

  test("a turn is one tree, under the caller's span and above a tool's own", () => {
    const { spans, named } = seen.traceOf({ traceId: TRACE })
    expectOneTree(spans, CALLER)
    expect(named('query')).toMatchObject([{ parentSpanId: named('execute_tool look')[0].spanId }])
    expect(named('execute_tool look')).toMatchObject([{ status: { code: ERROR }, 'error.type': 'tool_error' }])
    expect(named('execute_tool pay').map((span) => span['pawl.call.status'])).toEqual(['ok', 'deduplicated'])
    expect(named('approval pay')).toMatchObject([{ 'service.name': 'pawl', 'pawl.approval.status': 'approved' }])
    expect(named('check paid')).toMatchObject([
      { 'service.name': 'pawl-worker', 'gen_ai.conversation.id': approved.id },
    ])
    expect(named('chat scripted').map((span) => span['server.address'])).toEqual(Array(4).fill('127.0.0.1'))
    expect(named('step')).toHaveLength(5)
    expect(new Set(seen.spans().map(({ traceId }) => traceId))).toEqual(new Set([TRACE, killed.traceId]))
  })

  test('the trace stays whole when a worker is killed in a write', () => {
    const { spans, named } = seen.traceOf(killed)
    expectOneTree(spans)
    expect(named('step')).toMatchObject([{ 'error.type': 'worker_lost' }, { 'pawl.step.takeover': true }, {}])
    expect(named('execute_tool wire')).toMatchObject([{ 'pawl.call.doubt': 'died', status: { code: ERROR } }])
    expect(named('settle wire')).toMatchObject([{ 'pawl.call.status': 'ok' }])
    expect(scraped.heir).toMatch(/^pawl_takeovers_total\{agent="main"\} 1$/m)
  })

  test('logs name the task and the trace, and neither they nor spans hold content', () => {
    const logs = seen.world.processes.map(linesOf)
    expect(logs[2]).toContainEqual(expect.objectContaining({ msg: 'turn.ended', task: approved.id, traceId: TRACE }))
    expect(JSON.stringify([seen.spans(), logs])).not.toContain('PRIVATE')
  })

  test('/metrics shows an approval while it is pending', () => {
    expect(scraped.waiting).toMatch(/^pawl_approvals_pending 1$/m)
    expect(scraped.decided).toMatch(/^pawl_approvals_pending 0$/m)
    expect(scraped.decided).toMatch(/^pawl_deliveries_failed 0$/m)
  })
})

describe('with content on, and only what a caller asks for sampled', () => {
  let seen
  let blocked

  beforeAllTests(async () => {
    seen = await observed({
      env: {
        OTEL_TRACES_SAMPLER: 'parentbased_always_off',
        OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true',
      },
      script: scripts({
        Where: [calling(['look', { order: 7 }]), 'It has shipped.'],
        Hello: ['Hello.', calling('look'), calling('look'), 'Out of steps.'],
      }),
      agent: `limits: { steps: 2 }, tools: [remote('look', { effect: 'read' })]`,
      backend: { look: () => 'shipped' },
    })
    const { world, flush } = seen
    await world.settled(await submitTraced(world, `Where is it? My key is ${secretOf('admin')}.`), 'completed')
    blocked = await world.reply(await world.run('Hello'), 'Look.')
    await flush()
  })

  test('content is exported, without secrets', () => {
    const { spans, named } = seen.traceOf({ traceId: TRACE })
    expectOneTree(spans, CALLER)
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
    expect(JSON.stringify(seen.spans())).not.toContain(secretOf('admin'))
  })

  test('of two unsampled turns, only the one that is blocked is exported', () => {
    const { spans, named } = seen.traceOf(blocked)
    expectOneTree(spans)
    expect(named('invoke_agent main')).toMatchObject([{ 'pawl.turn.reason': 'step_limit' }])
    expect(['step', 'chat scripted', 'execute_tool look'].map((name) => named(name).length)).toEqual([3, 3, 2])
    expect(new Set(seen.spans().map(({ traceId }) => traceId))).toEqual(new Set([TRACE, blocked.traceId]))
  })
})

describe('with only the API', () => {
  let seen

  beforeAllTests(async () => {
    seen = await observed({
      processes: ['api'],
      env: { OTEL_EXPORTER_OTLP_PROTOCOL: '', OTEL_BSP_SCHEDULE_DELAY: '600000' },
    })
  })

  test('/metrics shows the backlog, and answers without it while Redis is away', async () => {
    const { world } = seen
    await Promise.all([world.submit(), world.submit()])
    await eventually(async () => /^pawl_steps_waiting 2$/m.test(await scrape(world)))
    world.redis.process.signal('SIGSTOP')
    const response = await fetch(`${world.url}/metrics`).finally(() => world.redis.process.signal('SIGCONT'))
    expect(response.status).toBe(200)
    expect(await response.text()).not.toContain('pawl_steps_waiting')
  })

  test('spans and metrics go by protobuf unless told otherwise, and are flushed at shutdown', async () => {
    const { world, sent, flush } = seen
    await world.client().cancelTask((await world.submit()).id)
    await flush()
    const type = 'application/x-protobuf'
    expect(sent('/v1/traces')).toMatchObject([{ type, body: expect.stringContaining('invoke_agent main') }])
    expect(sent('/v1/metrics')).toMatchObject([
      { type, body: expect.stringMatching(/pawl_turns_total.*pawl_steps_waiting/s) },
    ])
  })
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

test('requests to a model and from the HTTP tool continue the trace, under their step and their call', async () => {
  const parents = {}
  const url = await listen(async (request, response) => {
    const hasResult = (await buffer(request)).includes('"role":"tool"')
    parents[request.url] = request.headers.traceparent
    const call = { id: 'a', function: { name: 'http_get', arguments: JSON.stringify({ url: `${url}/page` }) } }
    const message = hasResult ? { content: 'Done.' } : { tool_calls: [call] }
    response.end(JSON.stringify({ choices: [{ message, finish_reason: 'stop' }] }))
  })
  const { world, flush, traceOf } = await observed({
    agent: `model: { name: 'scripted', baseURL: '${url}/v1' }, http: { hosts: ['${url}'] }`,
  })
  const task = await world.run()
  await flush()
  const spanOf = (header) => traceOf(task).spans.find(({ spanId }) => header === `00-${task.traceId}-${spanId}-01`)
  expect(spanOf(parents['/page']).name).toBe('execute_tool http_get')
  expect(
    traceOf(task)
      .named('chat scripted')
      .map(({ parentSpanId }) => parentSpanId),
  ).toContain(spanOf(parents['/v1/chat/completions']).spanId)
})

test('beside an SDK that was preloaded, a turn is still one trace', async () => {
  const sdk = new URL('../../node_modules/@opentelemetry/sdk-node/build/src/index.js', import.meta.url).href
  const preload = encodeURIComponent(
    `import sdk from '${sdk}'; new sdk.NodeSDK({ autoDetectResources: false }).start()`,
  )
  const { world, flush, traceOf } = await observed({
    env: { NODE_OPTIONS: `--import=data:text/javascript,${preload.replaceAll("'", '%27')}` },
  })
  const task = await world.run()
  await flush()
  const { spans, named } = traceOf(task)
  const ids = spans.map(({ spanId }) => spanId)
  expect(spans.filter(({ parentSpanId }) => !ids.includes(parentSpanId))).toEqual(named('invoke_agent main'))
  expect(named('chat scripted')).toHaveLength(1)
})

test('a call that is cancelled at its gate is counted under its name', async () => {
  const world = await createWorld({ script: [calling('restart')], agent: "tools: [remote('restart')]" })
  await world.client().cancelTask((await world.run()).id)
  expect(await (await fetch(`${world.url}/metrics`)).text()).toMatch(/^pawl_.*tool="restart".*status="skipped"/m)
})
