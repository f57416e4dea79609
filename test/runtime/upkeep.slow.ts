import { once } from 'node:events'
import { readdirSync } from 'node:fs'
import { get } from 'node:http'
import { defineConfig } from '#apps/sdk'
import { advance } from '#libs/loop'
import { contentsOf, withoutQueues } from '../support/contents.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { scratchDirectory, startRedis } from '../support/processes.ts'
import { submitTo, testStore } from '../support/store.ts'
import { afterTest, all, beforeAllTests, byInput, calling, eventually, listen, secretOf } from '../support/world.ts'

/** What a queue keeps however many jobs it has had. */
const QUEUE_KEYS = /:jobs:(step|chore):(meta|id|events|marker|pc)$/

describe('what is left behind', () => {
  const secret = `whsec_${Buffer.from('a key of thirty-two bytes, just.').toString('base64')}`
  let world
  let workspaces
  let empty
  let config

  beforeAllTests(async () => {
    workspaces = scratchDirectory()
    // One notice waits for its retry, and another has given up.
    const [failing, gone] = await Promise.all(
      [500, 410].map((status) => listen((_, response) => response.writeHead(status).end())),
    )
    config = defineConfig({
      agents: {
        main: {
          ...AGENT,
          delegates: ['main'],
          workspace: { directory: workspaces, sandbox: false },
          tools: [testTool('pay'), testTool('dump', { effect: 'read', run: () => 'x'.repeat(100_000) })],
        },
      },
      notify: [failing, gone].map((url) => ({ url, secret })),
    })
    world = await createEmbeddedWorld({
      config,
      shards: 3,
      leaseMs: 1500,
      script: byInput({
        parent: [calling('dump', ['delegate', { agent: 'main', input: 'child' }]), 'Done.'],
        child: [calling('dump'), 'Done.'],
        gated: [calling('pay')],
      }),
    })
    empty = withoutQueues(await contentsOf(world.redis))
  })

  const directories = () => readdirSync(workspaces, { recursive: true }).filter((name) => name !== '.building')

  async function leaveTraces() {
    const parent = await world.run('parent', { key: 'order', group: 'shop' })
    const fork = await world.client().forkTask(parent.id, { at: parent.seq })
    const cancelled = await world.run('gated')
    await world.client().cancelTask(cancelled.id)
    await world.settled(fork)
    await eventually(async () => (await all(world.client().listDeliveries())).length > 0)
    const stored = JSON.stringify(await contentsOf(world.redis))
    for (const trace of [':claims', ':due:chore', ':failed', ':tasks:parent:', '"result:'])
      expect(stored).toContain(trace)
    expect(directories()).not.toEqual([])
    return [parent, fork, cancelled]
  }

  async function expectNoTrace() {
    let left
    const isClean = async () => {
      const contents = await contentsOf(world.redis)
      left = Object.fromEntries(Object.entries(contents).filter(([key]) => !QUEUE_KEYS.test(key)))
      return Object.keys(left).length <= Object.keys(empty).length && directories().length === 0
    }
    await eventually(isClean, { explain: () => JSON.stringify([left, directories()]) })
    expect(left).toEqual(empty)
  }

  test('by DELETE: no key, index entry, claim, notice, result or directory', async () => {
    for (const { id } of await leaveTraces()) await world.client().deleteTask(id)
    expect(await all(world.client().listTasks())).toEqual([])
    await expectNoTrace()
  })

  test('by retention: nothing either, though a task that has not rested is kept', async () => {
    await leaveTraces()
    const waiting = await world.run('gated')
    await world.serve({ config: { ...config, retention: { days: 0.000001 } }, roles: ['approver'] })
    await eventually(async () => (await all(world.client().listTasks())).length <= 1)
    expect(await world.client().getTask(waiting.id)).toMatchObject({ status: 'awaiting_approval' })
    await world.client().cancelTask(waiting.id)
    await expectNoTrace()
  })
})

test('thousands of finished jobs leave nothing behind', async () => {
  const redis = await startRedis({ args: ['--appendfsync', 'no'] })
  const store = await testStore(redis.url, { leaseMs: 60_000 })
  await Promise.all(Array.from({ length: 50 }, () => submitTo(store)))
  let jobs = 0
  const pool = store.consume('step', 50, async () => (++jobs < 3000 ? 'again' : 'done'))
  await eventually(() => jobs >= 3000 && pool.busy === 0)
  await pool.drain()
  const queue = Object.entries(await contentsOf(redis)).filter(([key]) => key.includes(':jobs:'))
  expect(queue.map(([key]) => key).filter((key) => !QUEUE_KEYS.test(key))).toEqual([])
  expect(JSON.stringify(queue).length).toBeLessThan(30_000)
})

describe('a worker of another release', () => {
  let world
  let store

  beforeAllTests(async () => {
    world = await createEmbeddedWorld({ script: () => 'Done.', leaseMs: 1500 })
    store = await testStore(world.redis.url)
  })

  const submitUnknown = async () => (await submitTo(store, { agent: 'newer' })).state.origin
  const isDeclined = async (task) => (await world.events(task, 'step.declined')).length > 0

  test('blocks a task as agent_missing once no worker has had its agent for 10 minutes', async () => {
    const task = await submitUnknown()
    await eventually(() => isDeclined(task))
    expect(await world.client().getTask(task.id)).toMatchObject({ reason: null })
    const head = await store.log.read(task.id)
    await store.log.commit(
      head,
      advance(head.state, [{ type: 'step.declined' }], { at: store.now() - 600_000, actor: 'system' }),
    )
    expect(await world.settled(task)).toMatchObject({ status: 'blocked', reason: 'agent_missing' })
  })

  test('hands a task in a newer format back untouched, and goes on with others', async () => {
    const { command } = world.redis
    const { id } = await world.run()
    const [log, due] = [command('KEYS', `*:log:${id}`), command('KEYS', '*:resting').replace('resting', 'due:step')]
    command('RPUSH', log, '99 newer what only a later release can read')
    command('HSET', log.replace(':log:', ':task:'), 'head', 'newer')
    const before = command('LRANGE', log, 0, -1)
    command('ZADD', due, 0, id)
    await eventually(() => Number(command('ZSCORE', due, id)) > store.now() + 5000)
    expect(await world.run()).toMatchObject({ status: 'completed' })
    expect(command('LRANGE', log, 0, -1)).toBe(before)
    await expect(store.tasks.load(id)).rejects.toThrow(/format 99.*Upgrade/)
  })

  test('leaves tasks to a worker that has their agent, as in a rolling deploy', async () => {
    const tasks = await Promise.all([submitUnknown(), submitUnknown(), submitUnknown()])
    for (const task of tasks) await eventually(() => isDeclined(task))
    await world.serve({ config: defineConfig({ agents: { main: AGENT, newer: AGENT } }), roles: ['worker'] })
    for (const task of tasks) expect(await world.settled(task)).toMatchObject({ status: 'completed' })
  })
})

test('a reader of an event stream who takes nothing is dropped, and another gets all', async () => {
  const world = await createEmbeddedWorld({ roles: ['api'] })
  const store = await testStore(world.redis.url)
  const { id } = await world.submit()
  const headers = { authorization: `Bearer ${secretOf('admin')}`, accept: 'text/event-stream' }
  const open = async () => {
    const [response] = await once(get(`${world.url}/v1/tasks/${id}/events`, { headers }), 'response')
    afterTest(() => response.destroy())
    return response.on('error', () => undefined)
  }
  const [slow, quick] = [await open(), await open()]
  let taken = 0
  quick.on('data', ({ length }) => (taken += length))

  // Far more than the sockets between the two can hold.
  const text = 'x'.repeat(500_000)
  for (let sent = 1; sent <= 60; sent++) {
    store.live.sendDelta(id, { text, attempt: 1, seq: 1 })
    while (taken < sent * text.length) await once(quick, 'data')
  }
  let late = 0
  await new Promise((resolve) => slow.on('data', ({ length }) => (late += length)).on('close', resolve))
  expect([slow.complete, quick.destroyed]).toEqual([false, false])
  expect(late).toBeLessThan(taken / 2)
})
