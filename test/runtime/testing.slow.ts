// `pawl/testing`: `testAgent` and `callTool`.
import { readdirSync, readFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join, resolve } from 'node:path'
import { jest } from '@jest/globals'
import { tool, z } from '../../apps/sdk/index.ts'
import { callTool, testAgent } from '../../apps/sdk/testing.ts'
import { createApplication, runProgram } from '../support/application.ts'
import { eventually, scratchDirectory, startProcess, startRedis } from '../support/processes.ts'

const bank = { pay: (_args, _ctx) => 'unset' }
const refund = tool({
  name: 'refund',
  description: 'Refund an order.',
  parameters: z.object({ amount: z.number().positive(), currency: z.string().default('USD') }),
  run: (args, ctx) => bank.pay(args, ctx),
})
const support = { model: 'gpt-5', instructions: 'Resolve the ticket.', tools: [refund] }
const config = { agents: { support } }
const asking = (amount) => ({ calls: [{ name: 'refund', args: { amount } }] })
const ticket = { input: 'Refund it.', model: [asking(5), 'Done.'], decisions: ['approve'] }

beforeEach(() => {
  bank.pay = jest.fn(({ amount }) => `receipt ${amount}`)
})

describe('testAgent', () => {
  test('runs the mocks of this process, with no key or secret set, and gives public shapes', async () => {
    const webhooks = { github: { agent: 'support', verify: 'github', secret: undefined } }
    const { task, calls, events } = await testAgent({ ...config, slack: { agent: 'support' }, webhooks }, ticket)
    expect(task).toMatchObject({ agent: 'support', status: 'completed', output: 'Done.' })
    expect(calls).toEqual([{ tool: 'refund', args: { amount: 5, currency: 'USD' }, status: 'ok', result: 'receipt 5' }])
    expect(events.at(-1)).toMatchObject({ type: 'turn.ended', at: expect.any(String) })
    expect(bank.pay).toHaveBeenCalledTimes(1)
  })

  test('attaches files to the input and to later messages, and names one that is missing', async () => {
    const note = { name: 'note.txt', mediaType: 'text/plain', bytes: Buffer.from('Hello.') }
    const given = {
      input: 'Read.',
      files: ['README.md'],
      messages: [{ input: 'And.', files: [note] }],
      model: ['A', 'B'],
    }
    const { events } = await testAgent(config, given)
    expect(events.flatMap(({ files = [] }) => files)).toMatchObject([{ mediaType: 'text/markdown' }, { bytes: 6 }])
    await expect(testAgent(config, { ...given, files: ['none.png'] })).rejects.toThrow(
      /files: There is no file .*none.png/,
    )
    await expect(testAgent(config, { ...given, files: [{ ...note, mediaType: 'image/png' }] })).rejects.toThrow(
      /not image/,
    )
  })

  test('runs do not share an `acrossTasks` write, whether it is real or given', async () => {
    const tools = [{ ...refund, acrossTasks: true, formerly: ['pay_back'] }]
    const shared = { agents: { support: { ...support, tools } } }
    const thrice = { ...ticket, runs: 3, expect: { allCalls: ['refund'] } }
    await testAgent(shared, thrice)
    await testAgent(shared, { ...thrice, results: [{ tool: 'refund', result: 'Paid.' }] })
    expect(new Set(bank.pay.mock.calls.map(([, { idempotencyKey }]) => idempotencyKey)).size).toBe(3)
  })

  test('within a run, an `acrossTasks` write outlasts its turn, even with its result given', async () => {
    const tools = [{ ...refund, acrossTasks: true }]
    const { calls } = await testAgent(
      { agents: { support: { ...support, tools } } },
      {
        ...ticket,
        messages: ['Again.'],
        model: [...ticket.model, ...ticket.model],
        results: [{ tool: 'refund', result: 'Paid.' }],
      },
    )
    expect(calls.map(({ status }) => status)).toEqual(['ok', 'deduplicated'])
  })

  test.each([
    [{ approvers: ['task:user'] }, ['task:user']],
    [{ approvers: ['group:finance'], quorum: 2 }, ['sso:approver-1', 'sso:approver-2']],
  ])('runs for a user and a tenant, and decides under the rule %j', async (approval, voters) => {
    const agents = { support: { ...support, tools: [{ ...refund, approval }] } }
    const { events } = await testAgent(
      { agents, sso: { clientSecret: undefined } },
      { ...ticket, user: 'alice', tenant: 'acme' },
    )
    expect(bank.pay).toHaveBeenCalledWith(expect.anything(), expect.objectContaining({ user: 'alice', tenant: 'acme' }))
    expect(events.flatMap(({ by }) => by ?? [])).toEqual(voters)
  })

  test('without `expect`, any ending is for the test to judge', async () => {
    const { task } = await testAgent(config, { ...ticket, decisions: ['deny'] })
    expect([task.status, task.reason, bank.pay.mock.calls]).toEqual(['blocked', 'denied', []])
  })

  test.each([
    [{ decisions: ['deny'], expect: { maxSteps: 5 } }, /^It ended blocked, denied; expected completed/],
    [{ expect: { never: ['refund'] } }, /^It called refund .* which must never happen/],
    [{ decisions: [] }, /^A gate opened for refund .* no decision for it/],
    [{ decisions: ['approve', 'deny'] }, /^No gate opened for the decision deny/],
    [{ model: [asking(5)] }, /^The model was called again after the 1 answer given/],
    [{ model: [asking(5), 'Done.', 'More.'] }, /^The model was called 2 times, and the case gives 3 answers/],
    [{ runs: 2, expect: { output: 'No.' } }, /^2 of 2 runs failed.\nIts output is "Done."; expected "No.".$/],
    [{ decision: [] }, /testAgent has 1 fault.*did you mean "decisions"/s],
    [{ agent: 'sales' }, /testAgent has 1 fault.*no "sales". Name one of: support/s],
    [{ redisUrl: 'localhost' }, /redisUrl: must look like/],
  ])('%j rejects', (fields, failure) => expect(testAgent(config, { ...ticket, ...fields })).rejects.toThrow(failure))

  test('calls that overlap keep apart', async () => {
    const results = await Promise.all(
      [1, 2, 3].map((n) => testAgent(config, { ...ticket, model: [asking(n), 'Done.'] })),
    )
    expect(results.map(({ calls }) => calls[0].result)).toEqual(['receipt 1', 'receipt 2', 'receipt 3'])
  })

  test('a Redis that it is given is used, and left as it was', async () => {
    const redis = await startRedis()
    bank.pay = () => redis.command('dbsize')
    const { calls } = await testAgent(config, { ...ticket, redisUrl: redis.url })
    expect([calls[0].result === '0', redis.command('dbsize')]).toEqual([false, '0'])
  })

  test('fake timers are refused, with the remedy', async () => {
    jest.useFakeTimers()
    const error = await testAgent(config, ticket).catch((thrown) => thrown)
    jest.useRealTimers()
    expect(error.message).toContain('useRealTimers')
  })
})

describe('callTool', () => {
  test("gives the tool's own value, from parsed arguments and the context that it is given", async () => {
    const receipt = new Map()
    bank.pay = jest.fn(async () => receipt)
    expect(await callTool(refund, { amount: 5 }, { metadata: { customer: 7 }, idempotencyKey: 'k' })).toBe(receipt)
    const ctx = expect.objectContaining({ metadata: { customer: 7 }, idempotencyKey: 'k', owner: 'test' })
    expect(bank.pay).toHaveBeenCalledWith({ amount: 5, currency: 'USD' }, ctx)
  })

  test("throws the tool's own error, and never tries again", async () => {
    const error = Object.assign(new Error('Busy.'), { status: 503 })
    bank.pay = jest.fn(() => Promise.reject(error))
    await expect(callTool({ ...refund, effect: 'read' }, { amount: 5 })).rejects.toBe(error)
    expect(bank.pay).toHaveBeenCalledTimes(1)
  })

  test('refuses bad arguments and a bad tool before anything runs', async () => {
    const plain = { ...refund, parameters: { type: 'object', required: ['amount'] } }
    await expect(callTool(refund, { amount: -5 })).rejects.toThrow(/do not fit refund.*amount: /)
    await expect(callTool(plain, {})).rejects.toThrow(/do not fit refund.*amount/)
    await expect(callTool({ ...refund, name: 'a b' }, { amount: 5 })).rejects.toThrow(/needs a tool.*name: must be/)
    expect(bank.pay).not.toHaveBeenCalled()
  })

  test("holds to the tool's timeout", async () => {
    bank.pay = () => new Promise(() => {})
    await expect(callTool({ ...refund, timeoutSeconds: 0.01 }, { amount: 5 })).rejects.toThrow(/timed out/)
  })
})

describe("in a user's project", () => {
  const program = (run) => `
    import { testAgent } from 'pawl/testing'
    const look = { name: 'look', description: 'Look.', parameters: { type: 'object' }, effect: 'read', run: ${run} }
    const config = { agents: { main: { model: 'scripted', instructions: 'Work.', tools: [look] } } }
    const result = await testAgent(config, { input: 'Go.', model: [{ calls: ['look'] }, 'Done.'] }).catch((error) => error)
    console.log(result.message ?? result.task.status)`

  function start(run, env = {}) {
    const [application, temporary] = [createApplication({ 'main.js': program(run) }), scratchDirectory()]
    return { ...application, temporary, run: application.node(['main.js'], { TMPDIR: temporary, ...env }) }
  }

  test('it prints nothing, leaves no file, and lets the process end', async () => {
    const { run, directory, temporary } = start("() => 'seen'")
    expect([await run.exited, run.stdout, run.stderr]).toEqual([0, 'completed\n', ''])
    expect([readdirSync(directory), readdirSync(temporary)]).toEqual([['main.js', 'node_modules', 'package.json'], []])
  })

  test('its Redis does not outlive a process that is killed', async () => {
    const { run, temporary } = start("() => new Promise(() => console.log('running'))")
    await run.prints(/running/)
    const [, port] = /^port (\d+)/.exec(readFileSync(join(temporary, readdirSync(temporary)[0], 'redis.conf'), 'utf8'))
    const isRefused = () =>
      new Promise((resolve) => {
        const socket = connect(Number(port), '127.0.0.1', () => resolve(!socket.destroy()))
        socket.on('error', () => resolve(true))
      })
    expect(await isRefused()).toBe(false)
    await run.kill()
    await eventually(async () => readdirSync(temporary).length === 0 && (await isRefused()))
  })

  test('without a Redis it says how to get one', async () => {
    const { run, temporary } = start("() => 'seen'", { PATH: scratchDirectory() })
    await run.exited
    expect([run.stdout, readdirSync(temporary)]).toEqual([expect.stringMatching(/pass redisUrl.*install redis/s), []])
  })

  test('neither pawl nor pawl/testing loads the server', async () => {
    const printed = await runProgram(`
      import { createRequire } from 'node:module'
      const loaded = () => ['express', 'ioredis', 'pino'].filter((name) => Object.keys(createRequire(import.meta.url).cache).some((file) => file.includes('/node_modules/' + name + '/')))
      await import('pawl')
      await import('pawl/testing')
      const before = loaded()
      await import('pawl/server')
      console.log(JSON.stringify([before, loaded()]))`)
    expect(JSON.parse(printed)).toEqual([[], ['express', 'ioredis', 'pino']])
  })

  test("the types hold, and need none of the server's packages", async () => {
    const main = `
      import { createServer } from 'node:http'
      import { defineConfig, tool, z } from 'pawl'
      import { createPawl } from 'pawl/server'
      import { callTool, testAgent } from 'pawl/testing'

      const parameters = z.object({ amount: z.number() })
      export const refund = tool({ name: 'refund', description: '', parameters, run: async ({ amount }) => ({ paid: amount }) })
      export const park = tool({ name: 'park', description: '', parameters, run: (_args, { wait }) => wait('go') })
      const tools = [refund]
      tools.push(park)
      const config = defineConfig({ agents: { main: { model: 'scripted', instructions: 'Work.', tools } } })
      const pawl = await createPawl({ config, redisUrl: process.env.REDIS_URL, concurrency: 4, log: process.stderr })
      createServer(pawl.handler)
      const ticket = { input: 'Go.', model: [{ calls: [{ name: 'refund', args: { amount: 5 } }] }, 'Done.'], decisions: ['approve'] } as const
      const { task, calls } = await testAgent(config, { ...ticket, expect: { calls: ['refund', { tool: 'park', status: 'ok' }] } })
      export const seen: [string, string | undefined, number] = [task.status, calls[0]?.tool, (await callTool(refund, { amount: 5 })).paid]
      // @ts-expect-error
      await testAgent(config, { input: 'Go.', decisions: ['aprove'] })
      // @ts-expect-error
      await testAgent(config, { input: 'Go.', model: [{ cals: [] }] })
      // @ts-expect-error
      export const text: string = await callTool(refund, { amount: 5 })
      // @ts-expect-error
      await createPawl({ config, redisUrl: '', port: 80 })`
    const compilerOptions = {
      strict: true,
      declaration: true,
      noEmit: true,
      module: 'nodenext',
      target: 'es2022',
      types: ['node'],
    }
    const files = { 'main.ts': main, 'tsconfig.json': JSON.stringify({ compilerOptions, files: ['main.ts'] }) }
    const { directory } = createApplication(files, ['@types/node'])
    const tsc = startProcess(resolve('node_modules/.bin/tsc'), ['-p', directory, '--listFiles'])
    await tsc.exited
    const lines = tsc.stdout.split('\n')
    expect(lines.filter((line) => /error TS|node_modules\/(@types\/express|ioredis|bullmq|pino)\//.test(line))).toEqual(
      [],
    )
    expect(lines).toContainEqual(expect.stringMatching(/sdk\/server\.d\.ts$/))
  })
})
