import { Declined } from '#apps/sdk'
import { fold } from '#libs/loop'
import { all } from '../support/base-world.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { deferred, eventually } from '../support/processes.ts'
import { testStore } from '../support/store.ts'

/** A task's input is an order, which its model has refunded in its own words. */
const script = ({ messages }) =>
  messages.some(({ role }) => role === 'tool')
    ? 'Done.'
    : { calls: [{ name: 'refund', args: { order: messages[1].content, note: `${Math.random()}` } }] }

const refund = (fields) =>
  testTool('refund', { acrossTasks: true, fingerprint: ({ order }) => order, run: () => 'receipt-7', ...fields })
const configWith = (tool) => ({ agents: { main: { ...AGENT, tools: [tool] } } })
const shop = (fields, more) => createEmbeddedWorld({ script, shards: 4, config: configWith(refund(fields)), ...more })
const times = (count, make) => Promise.all(Array.from({ length: count }, make))

async function queueUp(world, order = 'A-1', fields = {}) {
  const task = await world.submit(order, fields)
  await world.waitsFor(task, 'write')
  return task
}

const outcomesOf = async (world, tasks) =>
  (await Promise.all(tasks.map(async (task) => world.statuses(await world.settled(task)))))
    .flat()
    .sort((a, b) => a.localeCompare(b))
const resultOf = async (world, task) => (await world.events(task, 'tool.finished')).at(-1).result
const keysOf = (world) => new Set(world.calls().map(({ idempotencyKey }) => idempotencyKey))
const pending = (world) => all(world.client().listApprovals())

test('tasks that ask at once, on several workers and shards, give one approval and one write', async () => {
  const world = await shop({}, { runtimes: [{}, { roles: ['worker'] }, { roles: ['worker'] }], concurrency: 2 })
  const tasks = await times(25, () => world.submit('A-1'))
  await eventually(async () => (await all(world.client().listTasks({ status: 'waiting' }))).length === 24)
  const gates = await eventually(async () => ((await pending(world)).length > 0 ? pending(world) : undefined))
  expect(gates).toHaveLength(1)
  await world.decide(gates[0], 'approve')
  expect(await outcomesOf(world, tasks)).toEqual([...Array(24).fill('deduplicated'), 'ok'])
  expect(world.calls()).toMatchObject([{ taskId: gates[0].task }])
  for (const task of tasks) expect(await resultOf(world, task)).toContain('receipt-7')
})

async function deployTo(world, tool) {
  await world.runtimes[0].stop()
  world.runtimes[0] = await world.serve({ config: configWith(tool) })
}

test('a cancel or an interrupt ends a wait, and frees nothing', async () => {
  const world = await shop()
  const holder = await world.run('A-1')
  const [cancelled, interrupted, patient] = await times(3, () => queueUp(world))
  await world.client().cancelTask(cancelled.id)
  await world.client().sendMessage(interrupted.id, { input: 'Stop.', interrupt: true })
  expect(await outcomesOf(world, [cancelled, interrupted])).toEqual(['skipped', 'skipped'])
  expect(await pending(world)).toMatchObject([{ task: holder.id }])
  await world.decide((await pending(world))[0], 'approve')
  expect(await outcomesOf(world, [holder, patient])).toEqual(['deduplicated', 'ok'])
})

test("an interrupt to a parent ends its child's wait", async () => {
  const delegating = (request) =>
    request.messages[1].content === 'Delegate.'
      ? (request.step === 0 && { calls: [{ name: 'delegate', args: { agent: 'main', input: 'A-1' } }] }) || 'Stopped.'
      : script(request)
  const config = { agents: { main: { ...AGENT, tools: [refund()], delegates: ['main'] } } }
  const world = await shop({}, { script: delegating, config })
  await world.run('A-1')
  const parent = await world.submit('Delegate.')
  const child = await eventually(async () => (await all(world.client().listTasks({ parent: parent.id })))[0])
  await world.waitsFor(child, 'write')
  await world.client().sendMessage(parent.id, { input: 'Stop.', interrupt: true })
  expect(await world.settled(parent)).toMatchObject({ output: 'Stopped.' })
})

test('a result is for the same owner and user alone, and a tenant has writes of its own', async () => {
  const world = await shop({ approval: false })
  const run = async (key, fields) => {
    const task = await world
      .client(key)
      .createTask({ input: 'A-1', tenant: 'acme', user: 'u1', ...fields }, { wait: 30 })
    return [...(await world.statuses(task)), JSON.stringify(await world.events(task)).includes('receipt-7')]
  }
  expect(await run('app')).toEqual(['ok', true])
  expect(await run('app')).toEqual(['deduplicated', true])
  expect(await run('otherApp')).toEqual(['deduplicated', false])
  expect(await run('app', { user: 'u2' })).toEqual(['deduplicated', false])
  expect(await run('app', { tenant: 'globex' })).toEqual(['ok', true])
  expect(keysOf(world).size).toBe(2)
})

test('a denial is for those that were waiting, and a later call asks anew', async () => {
  const world = await shop()
  const holder = await world.run('A-1')
  const waiters = await times(20, () => queueUp(world))
  await world.decide((await pending(world))[0], 'deny')
  expect(await outcomesOf(world, [holder, ...waiters])).toEqual(Array(21).fill('denied'))
  expect(await world.run('A-1')).toMatchObject({ status: 'awaiting_approval' })
  expect(world.calls()).toEqual([])
})

test('a denial reaches a waiter that something else has held up since', async () => {
  const world = await shop()
  await world.run('A-1')
  const waiter = await queueUp(world)
  const pause = await world.client().createPause({ stop: 'all' })
  await world.client().sendMessage(waiter.id, { input: 'Any news?' })
  await world.waitsFor(waiter, 'pause')
  await world.decide((await pending(world))[0], 'deny')
  await world.client().deletePause(pause.id)
  await eventually(async () => (await world.statuses(waiter)).length + (await pending(world)).length)
  expect([await world.statuses(waiter), await pending(world)]).toEqual([['denied'], []])
})

test('a model that asks again after such a denial asks nobody', async () => {
  const call = { calls: [{ name: 'refund', args: { order: 'A-1' } }] }
  const world = await shop({}, { script: [call, call, 'Done.'] })
  await world.run()
  const waiter = await queueUp(world)
  await world.decide((await pending(world))[0], 'deny')
  expect([await outcomesOf(world, [waiter]), await pending(world)]).toEqual([['denied', 'denied'], []])
})

test('after an error the next takes over with the same key, however many before it were cancelled', async () => {
  const closed = deferred()
  const run = async () => {
    if (world.calls().length > 1) return 'receipt-7'
    await closed
    throw new Declined('The till is closed.')
  }
  const world = await shop({ approval: false, run })
  const holder = await world.submit('A-1')
  await world.called('refund')
  for (const { id } of await times(20, () => queueUp(world))) await world.client().cancelTask(id)
  const heirs = await times(2, () => queueUp(world))
  closed.resolve()
  expect(await outcomesOf(world, [holder, ...heirs])).toEqual(['deduplicated', 'error', 'ok'])
  expect([world.calls().length, keysOf(world).size]).toEqual([2, 1])
})

describe('a doubt that is left behind', () => {
  /** The first write is cancelled while it runs, and `reconcile` then gives `answer`. */
  async function leaveDoubt(answer, late = new Promise(() => {})) {
    const asked = []
    const reconcile = (args, { idempotencyKey }) => (asked.push({ args, idempotencyKey }), answer)
    const world = await shop({ approval: false, run: () => (world.calls().length > 1 ? 'second' : late), reconcile })
    const first = await world.submit('A-1')
    const call = await world.called('refund')
    await world.client().cancelTask(first.id)
    return { world, first, call, asked }
  }

  test("goes to the next caller's reconcile, with the first attempt's arguments and key", async () => {
    const { world, call, asked } = await leaveDoubt({ happened: true, result: 'found' })
    const next = await world.run('A-1')
    expect([await world.statuses(next), await resultOf(world, next)]).toEqual([
      ['deduplicated'],
      expect.stringContaining('found'),
    ])
    expect(asked).toEqual([{ args: call.args, idempotencyKey: call.idempotencyKey }])
    expect(await world.statuses(await world.run('A-1'))).toEqual(['deduplicated'])
    expect([asked.length, world.calls().length]).toEqual([1, 1])
  })

  test("shows another user neither the first attempt's arguments nor its result", async () => {
    const { world, call } = await leaveDoubt({ happened: true, result: 'found' })
    const next = await world.run('A-1', { user: 'u2' })
    expect(await world.statuses(next)).toEqual(['deduplicated'])
    expect(JSON.stringify(await world.events(next))).not.toMatch(new RegExp(`found|${call.args.note}`))
  })

  test('outlives the deletion of its task, and then only a person can say no', async () => {
    const { world, first } = await leaveDoubt({ happened: false })
    await world.client().deleteTask(first.id)
    expect(await all(world.client().listWrites())).toMatchObject([{ status: 'doubt', task: first.id }])
    const next = await world.run('A-1')
    await world.decide((await world.approvals(next))[0], 'retry')
    expect([await outcomesOf(world, [next]), world.calls().length, keysOf(world).size]).toEqual([['ok'], 2, 1])
  })

  test('is ended by a late success, even against what a person then says', async () => {
    const late = deferred()
    const { world, first } = await leaveDoubt(undefined, late)
    const next = await world.run('A-1')
    late.resolve('receipt-7')
    await eventually(async () => (await world.events(first, 'tool.settled')).length)
    await world.decide((await world.approvals(next))[0], 'retry')
    expect([await outcomesOf(world, [next]), world.calls().length]).toEqual([['deduplicated'], 1])
  })
})

test("a frozen worker that wakes cannot take a claim for a call that has ended, and so wipe out another's doubt", async () => {
  const run = () => (world.calls().length > 1 ? new Promise(() => {}) : Promise.reject(new Declined('Closed.')))
  const world = await shop({ approval: false, run })
  const first = await world.run('A-1')
  const second = await world.submit('A-1')
  await world.called('refund', 2)
  await world.client().cancelTask(second.id)

  const store = await testStore(world.redis.url)
  const log = await store.log.events(first.id)
  const { call, fingerprint, seq } = log.find(({ type }) => type === 'write.claimed')
  const request = { call, intent: { fingerprint }, names: [{ tool: 'refund', fingerprint }] }
  const stale = log.slice(0, seq - 1).reduce(fold, undefined)
  await expect(store.writes.claim(stale, request, { waits: true })).rejects.toMatchObject({ kind: 'conflict' })
  expect(await all(world.client().listWrites())).toMatchObject([{ status: 'doubt', task: second.id }])
})

test('a correction claims the write that it makes, and its success counts for both', async () => {
  const world = await shop({ approval: ({ order }) => order !== 'done' })
  const [task] = [await world.run('A-1'), await world.run('held'), await world.run('done')]
  const [gate] = await world.approvals(task)
  const correct = (order, key) => world.decide(gate, 'approve', { args: { order } }, key)
  await expect(correct('held')).rejects.toMatchObject({ status: 409 })
  await expect(correct('done')).rejects.toMatchObject({ status: 409 })
  await expect(world.decide(gate, 'deny', { args: { order: 'refused' } })).rejects.toMatchObject({ status: 422 })
  expect(await world.run('refused')).toMatchObject({ status: 'awaiting_approval' })
  await correct('free')
  await world.settled(task)
  expect(await outcomesOf(world, [await world.submit('A-1'), await world.submit('free')])).toEqual([
    'deduplicated',
    'deduplicated',
  ])
})

test('a write that waits for its signal is done', async () => {
  const world = await shop({ approval: false, run: (_, { wait }) => wait('paid') })
  await world.waitsFor(await world.submit('A-1'), 'signal')
  expect(await world.statuses(await world.run('A-1'))).toEqual(['deduplicated'])
})

test('after its seconds it is a new write, with a new key', async () => {
  const world = await shop({ approval: false, acrossTasks: { seconds: 1 } })
  await world.run('A-1')
  const [{ at }] = await all(world.client().listWrites())
  const again = await eventually(async () => {
    const task = await world.run('A-1')
    return (await world.statuses(task))[0] === 'ok' && task
  })
  expect(Date.parse(again.updatedAt) - Date.parse(at)).toBeGreaterThanOrEqual(1000)
  expect(keysOf(world).size).toBe(2)
})

test('a renamed tool shares its writes with workers that still have the old name, and is forgotten under both', async () => {
  const renamed = { ...refund({ approval: false, formerly: ['refund'] }), name: 'pay_back' }
  const world = await shop({ approval: false })
  const deploy = (tool) => deployTo(world, tool)
  const attempt = async (order) => (await world.statuses(await world.run(order))).join()
  await world.run('A-1')
  await deploy(renamed)
  expect([await attempt('A-1'), await attempt('B-2')]).toEqual(['deduplicated', 'ok'])
  await deploy(refund({ approval: false }))
  expect(await attempt('B-2')).toBe('deduplicated')
  const [{ id }] = await all(world.client().listWrites({ tool: 'pay_back' }))
  await world.client().deleteWrite(id)
  expect([await attempt('B-2'), keysOf(world).size]).toEqual(['ok', 3])
})

describe('a renamed tool that gets its formerly one deploy late', () => {
  const renamed = (fields) => ({ ...refund(fields), name: 'pay_back' })
  const callsItsTool = ({ messages, tools }) =>
    messages.some(({ role }) => role === 'tool')
      ? 'Done.'
      : { calls: [{ name: tools[0].name, args: { order: 'A-1' } }] }

  test('does not leave two tasks waiting for each other', async () => {
    const world = await shop({}, { script: callsItsTool })
    const before = await world.run()
    await deployTo(world, renamed())
    const after = await world.run()
    await deployTo(world, renamed({ formerly: ['refund'] }))
    await world.decide((await world.approvals(before))[0], 'approve')
    await world.waitsFor(before, 'write')
    await world.decide((await world.approvals(after))[0], 'approve')
    expect([await outcomesOf(world, [before, after]), world.calls().length]).toEqual([['error', 'ok'], 1])
  })

  test.each(['refund', 'pay_back'])('counts a write that was claimed as %s under both names', async (name) => {
    const world = await shop({}, { script: callsItsTool, config: configWith({ ...refund({ approval: false }), name }) })
    const pause = await world.client().createPause({ stop: 'writes' })
    const task = await world.submit()
    await world.waitsFor(task, 'pause')
    await deployTo(world, renamed({ approval: false, formerly: ['refund'] }))
    await world.client().deletePause(pause.id)
    await world.settled(task)
    expect(await all(world.client().listWrites())).toMatchObject([{ status: 'done' }, { status: 'done' }])
  })
})

test('deleting the first task erases the result but not the fact, which only an admin can have forgotten', async () => {
  const world = await shop({ approval: ({ order }) => order === 'held' })
  await world.client().deleteTask((await world.run('A-1')).id)
  const holder = await world.run('held')
  const second = await world.run('A-1')
  expect([await world.statuses(second), await resultOf(world, second)]).toEqual([
    ['deduplicated'],
    expect.not.stringContaining('receipt-7'),
  ])

  const writes = await all(world.client().listWrites({ tool: 'refund', pageSize: 1 }))
  const [done, held] = ['done', 'held'].map((status) => writes.find((write) => write.status === status))
  expect([writes.length, held.task, await all(world.client().listWrites({ tool: 'other' }))]).toEqual([
    2,
    holder.id,
    [],
  ])
  await expect(world.client('lead').deleteWrite(done.id)).rejects.toMatchObject({ status: 403 })
  await expect(world.client().deleteWrite(held.id)).rejects.toMatchObject({ status: 409 })
  const forget = world.pawl(['forget', done.id])
  expect(await forget.exited).toBe(0)
  await expect(world.client().deleteWrite(done.id)).rejects.toMatchObject({ status: 404 })
  expect([await world.statuses(await world.run('A-1')), keysOf(world).size]).toEqual([['ok'], 2])
})

test('with no process to run chores, the next caller brings a claim up to date itself', async () => {
  const world = await shop({ approval: false }, { roles: ['api', 'worker'] })
  await world.run('A-1')
  expect(await world.statuses(await world.run('A-1'))).toEqual(['deduplicated'])
})

test.each([
  [{ effect: 'read' }, /acrossTasks: is only for a write/],
  [{ repeat: 'run' }, /acrossTasks: runs a call once/],
  [{ formerly: ['refund'] }, /is also in the formerly/],
])('a tool with %j is refused', (fields, fault) => expect(shop(fields)).rejects.toThrow(fault))
