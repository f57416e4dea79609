import { beforeAllTests, byInput, calling, createWorld, deferred, eventually, forever } from '../support/world.ts'

// Longer than any test may take: a step that is taken up again was handed back, and an exit did not wait for the drain time.
const env = { PAWL_LEASE_MS: '120000', PAWL_DRAIN_SECONDS: '120' }

test('SIGTERM with nothing running exits at once, with Redis or without', async () => {
  const world = await createWorld({ processes: ['', ''], env })
  const [first, second] = world.processes
  first.signal('SIGTERM')
  expect(await first.exited).toBe(0)
  await world.redis.process.kill()
  second.signal('SIGTERM')
  expect(await second.exited).toBe(0)
})

describe('SIGTERM within the drain time', () => {
  const tasks = {}
  let world
  let successor

  beforeAllTests(async () => {
    const release = deferred()
    const cycle = async ({ step, closing }) => {
      if (step === 3) await release
      return closing ? 'I am stuck.' : { text: `Try ${step}.`, ...calling(step % 2 ? 'b' : 'a') }
    }
    world = await createWorld({
      processes: ['api', 'worker'],
      env,
      script: byInput({ pay: [calling('pay', 'note'), 'Done.'], cycle }),
      agent: `tools: [
        ...['pay', 'note'].map((name) => remote(name, { approval: false })),
        ...['a', 'b'].map((name) => remote(name, { effect: 'read', run: () => 'The same.' })),
      ]`,
      backend: { pay: () => release.then(() => 'Receipt 7.'), note: () => 'Noted.' },
    })
    const worker = world.processes[1]
    for (const input of ['pay', 'cycle']) tasks[input] = await world.submit(input)
    await eventually(() => world.calls('pay')[0] && world.requestsOf(tasks.cycle)[3])
    worker.signal('SIGTERM')
    await worker.prints(/"stopping"/)
    release.resolve()
    await worker.exited
    successor = await world.serve('worker')
  })

  test('exits with 0', async () => {
    expect(await world.processes[1].exited).toBe(0)
  })

  test('lets a running write finish, and leaves the next call to another worker', async () => {
    await world.settled(tasks.pay, 'completed')
    expect(await world.statuses(tasks.pay)).toEqual(['ok', 'ok'])
    expect(world.callsOf(tasks.pay)).toEqual(['pay', 'note'])
    expect(world.calls('note')[0].pid).toBe(successor.child.pid)
  })

  test("keeps a model's reply, and the next worker goes on counting a cycle of calls", async () => {
    const task = await world.settled(tasks.cycle)
    expect(task).toMatchObject({ status: 'blocked', reason: 'no_progress', output: 'I am stuck.', steps: 8 })
    expect(world.requestsOf(task)).toHaveLength(8)
    expect(new Set((await world.events(task, 'tool.finished')).map(({ actor }) => actor)).size).toBe(2)
  })
})

describe('SIGTERM past the drain time', () => {
  const tasks = {}
  let world

  beforeAllTests(async () => {
    const hangsOnce = (_, { count }) => (count === 1 ? forever() : 'ok')
    world = await createWorld({
      processes: ['api', 'worker'],
      env: { ...env, PAWL_DRAIN_SECONDS: '0' },
      script: byInput({
        think: () => (world.requestsOf({ input: 'think' }).length === 1 ? forever() : 'Done.'),
        save: [calling('save'), 'Done.'],
        pay: [calling('pay'), 'Done.'],
      }),
      agent: `tools: [
        remote('save', { effect: 'idempotent', approval: false }),
        remote('pay', { approval: false, reconcile: () => ({ happened: false }) }),
      ]`,
      backend: { save: hangsOnce, pay: hangsOnce },
    })
    for (const input of ['think', 'save', 'pay']) tasks[input] = await world.submit(input)
    await eventually(() => world.calls().length === 2 && world.requestsOf(tasks.think)[0])
    world.processes[1].signal('SIGTERM')
    await world.processes[1].exited
    await world.serve('worker')
  })

  test('exits with 0', async () => {
    expect(await world.processes[1].exited).toBe(0)
  })

  test('hands a model call back, as neither a failure nor a crash', async () => {
    await world.settled(tasks.think, 'completed')
    const types = (await world.events(tasks.think)).map(({ type }) => type)
    expect(types).toEqual(['task.created', 'turn.started', 'model.consulted', 'model.replied', 'turn.ended'])
    expect(await world.events(tasks.think, 'model.consulted')).toMatchObject([{ purpose: 'unused reply' }])
  })

  test('hands an idempotent call back, to run again with the same key', async () => {
    await world.settled(tasks.save, 'completed')
    const [{ idempotencyKey }] = world.calls('save')
    expect(world.calls('save')).toMatchObject([{ idempotencyKey }, { idempotencyKey }])
    expect(await world.statuses(tasks.save)).toEqual(['ok'])
  })

  test('puts a write to a person, since it may still land whatever reconcile says', async () => {
    expect(await world.approvals(tasks.pay)).toMatchObject([{ kind: 'outcome' }])
    expect(world.callsOf(tasks.pay)).toEqual(['pay'])
  })
})
