// What `createPawl` does to the process that it is in. Each test runs a host's program, which must end by itself.
import { resolve } from 'node:path'
import { createApplication, runProgram } from '../support/application.ts'
import { startRedis } from '../support/processes.ts'

/** `start` gives a Pawl whose model calls the tool `act` and then answers. */
const prelude = (redis) => `
  import { once } from 'node:events'
  import { tool, z } from 'pawl'
  import { createPawl } from 'pawl/server'
  import { startScriptedModel } from 'pawl/testing'
  const model = await startScriptedModel([{ calls: [{ name: 'act' }] }, 'Done.'])
  const start = ({ run = () => 'done', approval = false, agent, config, ...options } = {}) => {
    const tools = [tool({ name: 'act', description: 'Act.', parameters: z.object({}), approval, run })]
    const main = { model: { name: 'scripted', baseURL: model.url }, instructions: 'Work.', tools, ...agent }
    return createPawl({ config: { agents: { main }, ...config }, redisUrl: '${redis.url}', logLevel: 'silent', ...options })
  }
  const work = (pawl) => pawl.client.createTask({ input: 'Go.' }, { wait: 30 })
  const print = (value) => console.log(JSON.stringify(value))
`

test('it sets no global and no listener, and leaves nothing running, not even an MCP server', async () => {
  const server = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')
  const printed = await runProgram(
    `${prelude(await startRedis())}
    // Node's own fetch sets its globals when it is first used.
    await fetch(model.url).then((response) => response.text())
    const hooks = () => [...Reflect.ownKeys(globalThis), ...process.eventNames().flatMap((name) => process.listeners(name).map(() => name))].map(String)
    // The openai package keeps a registry of its own under a symbol, from when it is loaded.
    await import('openai')
    const before = hooks()
    const agent = { mcp: { files: { command: process.execPath, args: ['${server}', '.'] } } }
    const pawl = await start({ agent, logLevel: 'error', config: { schedules: { often: { cron: '0 0 1 1 *', agent: 'main', input: 'Go.' } } } })
    const { status } = await work(pawl)
    const offered = model.requests[0].tools.length
    await pawl.stop()
    const after = hooks()
    await model.close()
    print({ status, offered, before, after })`,
    { uses: ['openai'] },
  )
  const { status, offered, before, after } = JSON.parse(printed)
  expect([status, offered > 2, after]).toEqual(['completed', true, before])
})

test.each([
  ['a durability that Redis cannot give', "{ durability: 'disk' }", /^durability=disk needs/],
  ['a password that Redis refuses', "{ redisUrl: url.replace('//', '//nobody:wrong@') }", /correct redisUrl/],
])('a start that fails for %s leaves nothing open', async (_name, options, fault) => {
  const redis = await startRedis({ args: ['--appendonly', 'no'] })
  const program = `${prelude(redis)} const url = '${redis.url}'
    await start(${options}).catch(({ message }) => console.log(message))
    await model.close()`
  expect(await runProgram(program)).toMatch(fault)
})

describe('with a tool that is still running', () => {
  /** It stops on a line of input. Then it lets the tool end, and counts the timers that are made from then on. */
  async function stopDuringWrite(redis, disturb) {
    const program = `${prelude(redis)}
      import { createHook } from 'node:async_hooks'
      let finish
      const pawl = await start({ drainSeconds: 0, run: () => new Promise((resolve) => (finish = resolve, console.log('running'))) })
      const { id } = await pawl.client.createTask({ input: 'Go.' })
      await once(process.stdin, 'data')
      process.stdin.destroy()
      await pawl.stop()
      await model.close()
      finish('late')
      const pause = () => once(AbortSignal.timeout(700), 'abort')
      const alive = setInterval(() => {}, 60_000)
      await pause()
      const [quiet, timers] = [pause(), []]
      createHook({ init: (_id, type) => type === 'Timeout' && timers.push(new Error().stack) }).enable()
      await quiet
      clearInterval(alive)
      print({ id, timers })`
    const run = createApplication({ 'main.js': program }).node(['main.js'])
    await run.prints(/running/)
    await disturb()
    run.child.stdin.write('\n')
    expect([await run.exited, run.stderr]).toEqual([0, ''])
    return JSON.parse(run.stdout.split('\n')[1])
  }

  test('stop gives it up, and the next Pawl asks a person instead of running it again', async () => {
    const redis = await startRedis()
    const { id, timers } = await stopDuringWrite(redis, () => {})
    expect(timers).toEqual([])
    const printed = await runProgram(`${prelude(redis)}
      const pawl = await start({ run: () => console.log('again') })
      await pawl.client.getTask('${id}', { wait: 30 })
      print((await pawl.client.listApprovals().next()).value.kind)
      await Promise.all([pawl.stop(), model.close()])`)
    expect(printed).toBe('"outcome"\n')
  })

  test.each(['SIGKILL', 'SIGSTOP'])('nothing goes on retrying a Redis that got %s', async (signal) => {
    const redis = await startRedis()
    expect((await stopDuringWrite(redis, () => redis.process.signal(signal))).timers).toEqual([])
  })
})

describe("with the host's OpenTelemetry", () => {
  const uses = ['api', 'sdk-node', 'sdk-trace', 'sdk-metrics'].map((name) => `@opentelemetry/${name}`)
  const otel = (options = '') => `
    import { trace } from '@opentelemetry/api'
    import { InMemoryMetricExporter, PeriodicExportingMetricReader } from '@opentelemetry/sdk-metrics'
    import { NodeSDK } from '@opentelemetry/sdk-node'
    import { InMemorySpanExporter, SimpleSpanProcessor, TraceIdRatioBasedSampler, ParentBasedSampler } from '@opentelemetry/sdk-trace'
    const exporter = new InMemorySpanExporter()
    const reader = new PeriodicExportingMetricReader({ exporter: new InMemoryMetricExporter(1) })
    const sdk = new NodeSDK({ spanProcessors: [new SimpleSpanProcessor({ exporter })], metricReaders: [reader], logRecordProcessors: [], autoDetectResources: false, ${options} })
    const inSpan = (name, run) => trace.getTracer('host').startActiveSpan(name, async (span) => run().finally(() => span.end()))
    /** Each span as the names from its root down to it. */
    function paths() {
      const spans = exporter.getFinishedSpans()
      const keyOf = ({ traceId, spanId }) => traceId + spanId
      const byId = new Map(spans.map((span) => [keyOf(span.spanContext()), span]))
      const pathOf = (span) => !span ? 'MISSING' : span.parentSpanContext ? pathOf(byId.get(keyOf(span.parentSpanContext))) + ' > ' + span.name : span.name
      return spans.map(pathOf)
    }`

  test("a turn that two Pawls share is one tree under the caller's span, with the tool's own spans in it", async () => {
    const printed = await runProgram(
      `${prelude(await startRedis())} ${otel()}
      sdk.start()
      const options = { approval: true, run: () => inSpan('query', async () => 'done') }
      const first = await inSpan('boot', () => start(options))
      const { id } = await inSpan('request', () => work(first))
      await first.stop()
      const second = await start(options)
      await second.client.decide((await second.client.listApprovals().next()).value.id, { decision: 'approve' })
      await second.client.getTask(id, { wait: 30 })
      await Promise.all([second.stop(), model.close()])
      print(paths())`,
      { uses },
    )
    const turn = 'request > invoke_agent main'
    expect(new Set(JSON.parse(printed))).toEqual(
      new Set([
        'boot',
        'request',
        turn,
        `${turn} > approval act`,
        `${turn} > step`,
        `${turn} > step > chat scripted`,
        `${turn} > step > execute_tool act`,
        `${turn} > step > execute_tool act > query`,
      ]),
    )
  })

  test('an SDK that starts later is used too: its sampler keeps or drops whole turns, and metrics go both ways', async () => {
    const printed = await runProgram(
      `${prelude(await startRedis())} ${otel('sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(0.5) })')}
      import { createServer } from 'node:http'
      const pawl = await start()
      sdk.start()
      await Promise.all(Array.from({ length: 40 }, () => work(pawl)))
      const server = createServer(pawl.handler).listen(0, '127.0.0.1')
      await once(server, 'listening')
      const scraped = await (await fetch('http://127.0.0.1:' + server.address().port + '/metrics')).text()
      const collect = async () => (await reader.collect()).resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics)
      const values = Object.fromEntries((await collect()).map(({ descriptor, dataPoints }) => [descriptor.name, dataPoints[0].value]))
      await Promise.all([pawl.stop(), model.close(), server.close()])
      print({ paths: paths(), scraped, values })`,
      { uses },
    )
    const { paths, scraped, values } = JSON.parse(printed)
    const count = (path) => paths.filter((each) => each === path).length
    const turns = count('invoke_agent main')
    expect([turns > 0, turns < 40, count('invoke_agent main > step > chat scripted')]).toEqual([true, true, 2 * turns])
    expect(paths.filter((path) => !path.startsWith('invoke_agent main'))).toEqual([])
    expect(values).toMatchObject({ pawl_turns_total: 40, pawl_slots: 64 })
    expect(scraped).toMatch(/^pawl_turns_total{.*} 40$/m)
  })
})
