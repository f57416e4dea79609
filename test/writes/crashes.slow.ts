import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAllTests, byInput, calling, createWorld, deferred, eventually, forever } from '../support/world.ts'

const hangsOnce = (_, { count }) => (count === 1 ? forever() : 'ok')

/** The first request gets `first`, and the others follow `replies`. */
function firstThen(first, replies) {
  let count = 0
  return ({ step }) => (count++ === 0 ? first : replies[step])
}

describe('a worker killed with SIGKILL', () => {
  const TOOLS = ['look', 'save', 'pay', 'found', 'missing', 'retried', 'skipped']
  const tasks = {}
  let world

  beforeAllTests(async () => {
    world = await createWorld({
      processes: ['api', 'worker'],
      script: byInput({
        ...Object.fromEntries(TOOLS.map((tool) => [tool, [calling(tool), 'Done.']])),
        pay: [calling('note', 'pay'), 'Done.'],
        skipped: [calling('skipped'), calling('skipped'), 'I left it.'],
        think: firstThen(forever(), [calling('note'), 'Done.']),
      }),
      agent: `tools: [
        remote('look', { effect: 'read' }),
        remote('save', { effect: 'idempotent', approval: false }),
        remote('found', { approval: false, reconcile: () => ({ happened: true, result: 'Receipt 7.' }) }),
        remote('missing', { approval: false, reconcile: () => ({ happened: false }) }),
        ...['note', 'pay', 'retried', 'skipped'].map((name) => remote(name, { approval: false })),
      ]`,
      backend: { note: () => 'Noted.', ...Object.fromEntries(TOOLS.map((tool) => [tool, hangsOnce])) },
    })
    for (const input of [...TOOLS, 'think']) tasks[input] = await world.submit(input)
    await Promise.all(TOOLS.map((tool) => world.called(tool)))
    await eventually(() => world.requestsOf(tasks.think).length === 1)
    await world.processes[1].kill()
    await world.serve('worker')
  })

  test('in a model call: another asks again', async () => {
    expect(await world.settled(tasks.think)).toMatchObject({ status: 'completed', steps: 2 })
    expect(world.callsOf(tasks.think)).toEqual(['note'])
    expect(await world.events(tasks.think, 'step.recovered')).toHaveLength(1)
  })

  test.each([
    ['a read', 'look'],
    ['an idempotent call', 'save'],
    ['a write that reconcile does not find', 'missing'],
  ])('in %s: it runs again with the same key, and the model is not asked twice', async (_, tool) => {
    expect(await world.settled(tasks[tool])).toMatchObject({ status: 'completed' })
    const [{ idempotencyKey }] = world.calls(tool)
    expect(world.calls(tool)).toMatchObject([{ idempotencyKey }, { idempotencyKey }])
    expect(world.requestsOf(tasks[tool])).toHaveLength(2)
  })

  test('in a write that reconcile finds: that is its result', async () => {
    await world.settled(tasks.found, 'completed')
    expect(await world.events(tasks.found, 'tool.finished')).toMatchObject([{ status: 'ok', result: 'Receipt 7.' }])
    expect(world.callsOf(tasks.found)).toEqual(['found'])
  })

  test('in any other write: a person is asked, and the call before it keeps its result', async () => {
    const [gate] = await world.approvals(tasks.pay)
    expect(gate).toMatchObject({ kind: 'outcome', tool: 'pay', expiresAt: null })
    await world.decide(gate, 'happened', { comment: 'Receipt 8.' })
    await world.settled(tasks.pay, 'completed')
    const results = world.requestsOf(tasks.pay)[1].messages.filter(({ role }) => role === 'tool')
    expect(results).toMatchObject([{ content: 'Noted.' }, { content: expect.stringContaining('Receipt 8.') }])
    expect(world.callsOf(tasks.pay)).toEqual(['note', 'pay'])
  })

  test('in a write that a person says did not happen: it runs again, only then', async () => {
    const [gate] = await world.approvals(tasks.retried)
    expect(world.callsOf(tasks.retried)).toEqual(['retried'])
    await world.decide(gate, 'retry')
    await world.settled(tasks.retried, 'completed')
    expect(world.callsOf(tasks.retried)).toEqual(['retried', 'retried'])
  })

  test('in a write that a person skips: the model cannot start it again', async () => {
    await world.decide((await world.approvals(tasks.skipped))[0], 'skip')
    expect(await world.settled(tasks.skipped)).toMatchObject({ status: 'blocked', reason: 'denied' })
    expect(await world.statuses(tasks.skipped)).toEqual(['unknown', 'denied'])
    expect(world.callsOf(tasks.skipped)).toEqual(['skipped'])
  })
})

describe('a worker that wakes after another took over', () => {
  test('from SIGSTOP: its write is reported, and its stale reply is dropped', async () => {
    const [payment, staleReply] = [deferred(), deferred()]
    const world = await createWorld({
      processes: ['api', 'worker'],
      script: byInput({ pay: [calling('pay', 'note'), 'Done.'], think: firstThen(staleReply, ['Nothing to do.']) }),
      agent: `tools: ['pay', 'note'].map((name) => remote(name, { approval: false }))`,
      backend: { pay: () => payment, note: () => 'Noted.' },
    })
    const zombie = world.processes[1]
    const [paying, thinking] = [await world.submit('pay'), await world.submit('think')]
    await eventually(() => world.calls('pay')[0] && world.requestsOf(thinking)[0])
    zombie.signal('SIGSTOP')
    payment.resolve('Receipt 7.')
    staleReply.resolve(calling('note'))
    await world.serve('worker')
    const [gate] = await world.approvals(paying)
    await world.settled(thinking, 'completed')
    const history = await world.events(thinking)

    zombie.signal('SIGCONT')
    await world.settled(paying, 'completed')
    zombie.signal('SIGTERM')
    expect(await zombie.exited).toBe(0)
    expect(await world.client().getApproval(gate.id)).toMatchObject({ status: 'resolved', decisions: [] })
    expect(await world.events(paying, 'tool.finished')).toMatchObject([{ result: 'Receipt 7.' }, { result: 'Noted.' }])
    expect(world.calls().map(({ name }) => name)).toEqual(['pay', 'note'])
    expect(await world.events(thinking)).toEqual(history)
  })

  test('from a blocked event loop: it starts nothing more, and changes nothing that a person settled', async () => {
    const block = `async (args, ctx) => {
      await backend('pay')(args, ctx)
      const { existsSync } = await import('node:fs')
      while (!existsSync('wake')) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20)
      return 'Paid.'
    }`
    const world = await createWorld({
      processes: ['api', 'worker', 'worker'],
      script: [calling('pay', 'note'), 'Done.'],
      agent: `tools: [remote('pay', { approval: false, run: ${block} }), remote('note', { approval: false })]`,
      backend: { pay: () => 'Paid.', note: () => 'Noted.' },
    })
    const task = await world.submit()
    const { pid } = await world.called('pay')
    await world.decide((await world.approvals(task))[0], 'happened')
    await world.settled(task, 'completed')
    const history = await world.events(task)

    writeFileSync(join(world.directory, 'wake'), '')
    const blocked = world.processes.find(({ child }) => child.pid === pid)
    expect((await fetch(`${blocked.url}/healthz`)).status).toBe(200)
    blocked.signal('SIGTERM')
    expect(await blocked.exited).toBe(0)
    expect(world.callsOf(task)).toEqual(['pay', 'note'])
    expect(await world.events(task)).toEqual(history)
  })
})

test("an exception in a tool's callback is logged, and takes no process down", async () => {
  const run = "(_, { signal }) => new Promise(() => signal.addEventListener('abort', () => JSON.parse('{')))"
  const world = await createWorld({
    script: [calling('watch'), 'Done.'],
    agent: `tools: [remote('watch', { effect: 'read', timeoutSeconds: 0.05, run: ${run} })]`,
  })
  expect(await world.run()).toMatchObject({ status: 'completed' })
  await world.processes[0].prints(/nothing caught it/)
})
