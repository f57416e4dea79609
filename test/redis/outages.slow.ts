import { contentsOf, withoutQueues } from '../support/contents.ts'
import { all, createWorld, deferred, eventually, forever } from '../support/world.ts'
import { createBusyWorld } from './traffic.ts'

const processes = ['api approver', 'worker']

test('an idle worker takes jobs again after an outage of several leases', async () => {
  const world = await createBusyWorld({ processes, env: { PAWL_LEASE_MS: '1000' } })
  const worker = world.processes[1]
  await world.redis.process.kill()
  const leasesOver = AbortSignal.timeout(6000)
  await eventually(async () => (await world.isReady(worker)) || leasesOver.aborted)
  expect([await world.isReady(worker), (await fetch(`${worker.url}/healthz`)).status]).toEqual([false, 200])
  await world.redis.start()
  await world.allReady()
  await world.expectDoneOnce(await world.submitMany(3))
  expect((worker.stdout + worker.stderr).match(/Redis is (away|back)/g)).toEqual(['Redis is away', 'Redis is back'])
})

test.each([
  ['SIGKILL', (redis) => redis.start()],
  ['SIGSTOP', (redis) => redis.process.signal('SIGCONT')],
])('a draining worker exits when Redis gets %s, and its write is put to a person', async (signal, revive) => {
  const paid = deferred()
  const world = await createBusyWorld({ processes, env: { PAWL_DRAIN_SECONDS: '2' }, backend: { pay: () => paid } })
  const task = await world.submit()
  await world.called('pay')
  const worker = world.processes[1]
  worker.signal('SIGTERM')
  await worker.prints(/"stopping"/)
  world.redis.process.signal(signal)
  expect(await worker.exited).toBe(0)
  await revive(world.redis)
  await world.serve('worker')
  expect(await world.approvals(task)).toMatchObject([{ kind: 'outcome' }])
  expect(world.callsOf(task)).toEqual(['pay'])
})

test('while Redis is frozen requests get 503 within 5 s, and afterwards nothing is lost or doubled', async () => {
  const world = await createBusyWorld({ processes })
  const post = () => world.post({ 'idempotency-key': 'once' })
  await world.outlast(async (release) => {
    world.redis.process.signal('SIGSTOP')
    release()
    // First on the open connection, then while it is being made anew.
    for (let round = 0; round < 3; round++) {
      const paths = ['/v1/tasks', '/v1/approvals', '/v1/overview', '/readyz']
      const replies = await Promise.all([post(), ...paths.map((path) => world.send('GET', path))])
      expect(replies.map(({ status }) => status)).toEqual([503, 503, 503, 503, 503])
      expect(replies[0].headers.has('retry-after')).toBe(true)
    }
    world.redis.process.signal('SIGCONT')
  }, 3)
  await world.expectDoneOnce([(await post()).body])
  expect(await all(world.client().listTasks())).toHaveLength(7)
})

describe('a full Redis', () => {
  const limit = (redis, bytes) => redis.command('CONFIG', 'SET', 'maxmemory', bytes)
  const used = (redis) => Number(/used_memory:(\d+)/.exec(redis.command('INFO', 'memory'))[1])

  test('refuses with 503 and writes nothing, for longer than a lease; then work goes on', async () => {
    const world = await createBusyWorld({ processes, env: { PAWL_SHARDS: '2' } })
    const { redis } = world
    const stored = () => contentsOf(redis).then(withoutQueues)
    await world.outlast(async (release) => {
      const [{ id }] = await all(world.client().listTasks())
      limit(redis, 1)
      const before = await stored()
      release()
      const replies = [
        await world.post({ 'idempotency-key': 'once' }),
        await world.send('POST', `/v1/tasks/${id}/messages`, { input: 'More.' }),
        await world.send('POST', `/v1/tasks/${id}/cancel`),
      ]
      for (const reply of replies) {
        expect([reply.status, reply.headers.has('retry-after')]).toEqual([503, true])
        expect(reply.body.detail).toMatch(/Redis is full/)
      }
      await eventually(() => redis.command('KEYS', '*:lock') === '')
      expect(await stored()).toEqual(before)
      expect(world.calls()).toHaveLength(4)
      limit(redis, 0)
    }, 4)
  })

  test('can be opened, read and freed by DELETE, and keeps the result of a write that was running', async () => {
    const paid = deferred()
    const backend = { pay: (_, { count }) => (count === 1 ? paid : 'ok') }
    const world = await createBusyWorld({ backend })
    const task = await world.submit()
    await world.called('pay')
    const large = []
    while (large.length < 8) large.push(await world.run('x'.repeat(900_000)))
    limit(world.redis, used(world.redis) - 3_000_000)
    paid.resolve('Receipt 7.')
    expect((await world.post()).status).toBe(503)
    await eventually(() => world.redis.command('KEYS', '*:lock') === '')

    await world.serve('api')
    expect(await world.isReady()).toBe(true)
    for (const { id } of large) await world.client().deleteTask(id)
    await world.expectDoneOnce([task, await world.submit()])
    expect((await world.events(task, 'tool.finished'))[0]).toMatchObject({ status: 'ok', result: 'Receipt 7.' })
  })
})

test('a step that loses its lease to an outage is not held against it', async () => {
  const world = await createWorld({ script: forever, env: { PAWL_LEASE_MS: '1000' } })
  const task = await world.submit()
  const { signal } = await eventually(() => world.model.requests[0])
  await world.redis.process.kill()
  await eventually(() => signal.aborted)
  await world.redis.start()
  await eventually(() => world.model.requests[1])
  expect(await world.events(task, 'step.recovered')).toMatchObject([{ outage: true }])
})
