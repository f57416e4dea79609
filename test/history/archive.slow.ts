import { randomBytes } from 'node:crypto'
import { Redis } from 'ioredis'
import { contentsOf, restore, withoutQueues } from '../support/contents.ts'
import { AT_ONCE, comesTo, createHistoryWorld, onBothDatabases } from '../support/database.ts'
import { AGENT, testTool } from '../support/embedded-world.ts'
import { startPair } from '../support/topologies.ts'
import { afterTest, all, byInput, calling, deferred, eventually, listen } from '../support/world.ts'

const retention = { archiveAfterDays: AT_ONCE }
const secret = `whsec_${Buffer.from('a key of thirty-two bytes, just.').toString('base64')}`

/** The keys that are the tasks' own, or name them. */
const tasksIn = async (world) =>
  Object.fromEntries(
    Object.entries(await contentsOf(world.redis)).filter(([key]) => /:(task|log|tasks|claims|resting)\b/.test(key)),
  )

/** As a restore from a backup does. */
async function rewind(world, contents) {
  world.redis.command('FLUSHALL')
  await restore(world.redis, withoutQueues(contents))
}

onBothDatabases((emptyDatabase) => {
  test('a family reads the same once archived, is not brought back by that, and comes back byte for byte', async () => {
    const script = byInput({
      'Lead.': [calling('dump', ['delegate', { agent: 'clerk', input: 'Help.' }]), 'Led.'],
      'Help.': [calling('pay'), 'Helped.', 'Welcome.'],
    })
    const main = {
      delegates: ['clerk'],
      tools: [testTool('dump', { effect: 'read', run: () => 'line\n'.repeat(9000) })],
    }
    const world = await createHistoryWorld(await emptyDatabase(), {
      script,
      main,
      agents: { clerk: { ...AGENT, tools: [testTool('pay')] } },
    })
    const task = await world.run('Lead.', { key: 'ticket', tenant: 'acme' })
    const [gate] = await world.approvals(task)
    await world.decide(gate, 'approve')
    await world.settled(task)
    const child = { id: gate.task }

    // Whatever a hash holds goes with it, even bytes that are no text.
    const redis = new Redis(world.redis.url)
    afterTest(() => redis.disconnect())
    const [[hash], bytes] = [await redis.keys(`*:task:${task.id}`), randomBytes(5 * 2 ** 20)]
    await redis.hset(hash, 'later:\0', bytes)
    const answers = (client = world.client()) =>
      Promise.all([
        ...[task, child].flatMap(({ id }) => [
          client.getTask(id),
          all(client.listEvents(id, { pageSize: 3 })),
          all(client.listMessages(id)),
          all(client.stream(id, { after: 2 })),
        ]),
        all(client.listTasks({ parent: task.id })),
        client.getResult(task.id, 'c1'),
        client.getApproval(gate.id),
        client.cancelTask(task.id).catch(({ status }) => status),
      ])
    const [before, stored] = [await answers(), await tasksIn(world)]
    await world.retain(retention)
    await world.archived(task, child)
    await world.retain()
    expect(Object.keys(await tasksIn(world)).map((key) => key.split(':')[2])).toEqual(['claims', 'task', 'task'])
    expect(await answers()).toEqual(before)
    expect([task, child].some(world.isInRedis)).toBe(false)

    expect(await world.reply(child, 'Thanks.')).toMatchObject({ output: 'Welcome.' })
    const after = await tasksIn(world)
    expect(Object.keys(after)).toEqual(Object.keys(stored))
    expect(after[hash].hash).toEqual(stored[hash].hash)
    expect((await redis.hgetBuffer(hash, 'later:\0')).equals(bytes)).toBe(true)
    expect((await world.client().overview()).tasks.completed).toBe(2)
  })

  test('keys, forks and shared writes hold, and many messages at once bring a task back once', async () => {
    const tools = [testTool('pay', { approval: false, acrossTasks: true, run: () => 'receipt 7' })]
    const world = await createHistoryWorld(await emptyDatabase(), {
      script: ({ step }) => (step ? 'Done.' : calling('pay')),
      main: { tools },
      retention,
    })
    const create = () =>
      world.client().createTask({ input: 'Pay.', key: 'ticket' }, { idempotencyKey: 'first', wait: 30 })
    const task = await create()
    await world.archived(task)

    expect(await create()).toEqual(task)
    expect(await world.events(await world.run('Pay too.'), 'tool.finished')).toMatchObject([
      { status: 'deduplicated', result: expect.stringContaining('receipt 7') },
    ])
    expect(await world.client().forkTask(task.id, { at: task.seq, input: 'Again.' }, { wait: 30 })).toMatchObject({
      output: 'Done.',
    })
    expect([world.isInRedis(task), world.calls().length]).toEqual([false, 1])

    const inputs = ['a', 'b', 'c', 'd', 'e']
    await Promise.all(inputs.map((input) => world.submit(input, { key: 'ticket' })))
    await world.archived(await world.settled(task))
    expect(
      (await world.events(task, 'message.received')).map(({ input }) => input).sort((a, b) => a.localeCompare(b)),
    ).toEqual(inputs)

    await world.client().deleteTask(task.id)
    await expect(world.client().getTask(task.id)).rejects.toMatchObject({ status: 404 })
    expect((await create()).id).not.toBe(task.id)
    expect(world.calls()).toHaveLength(1)
  })

  test('a task stays while its notice is due, and one that was given up can still be sent again', async () => {
    const [held, statuses] = [deferred(), [410, 204]]
    const url = await listen(async (request, response) => {
      const { data } = await new Response(request).json()
      if (data.input !== 'Tell.') return response.end()
      await held
      response.writeHead(statuses.shift()).end()
    })
    const world = await createHistoryWorld(await emptyDatabase(), { retention, notify: [{ url, secret }] })
    const task = await world.run('Tell.')
    await world.archived(await world.run('Later.'))
    expect(world.isInRedis(task)).toBe(true)

    held.resolve()
    await world.archived(task)
    const [failed] = await all(world.client().listDeliveries())
    await world.client().retryDelivery(failed.id)
    await eventually(() => statuses.length === 0)
    await comesTo(() => all(world.client().listDeliveries()), [])
  })

  test('the late result of a cancelled write reaches its archived task', async () => {
    const ended = deferred()
    const tools = [testTool('pay', { approval: false, run: () => ended })]
    const world = await createHistoryWorld(await emptyDatabase(), {
      script: [calling('pay')],
      main: { tools },
      retention,
    })
    const task = await world.submit()
    await world.called('pay')
    await world.client().cancelTask(task.id)
    await world.archived(task)
    ended.resolve('Paid after all.')
    const settled = await eventually(async () => (await world.events(task, 'tool.settled'))[0])
    expect(settled).toMatchObject({ status: 'ok', result: 'Paid after all.' })
  })

  test('tasks from before there was a database are copied in, however long their logs', async () => {
    const main = {
      tools: [testTool('look', { effect: 'read', run: ({ step }) => `page ${step}` })],
      limits: { steps: 100, repeats: 100 },
    }
    const script = ({ step }) => (step < 70 ? calling(['look', { step }]) : 'A kingfisher.')
    const database = await emptyDatabase()
    const world = await createHistoryWorld(database, { script, main, databaseUrl: undefined })
    const task = await world.run()
    const events = await world.events(task)
    expect([events.length > 200, world.redis.command('KEYS', '*outbox')]).toEqual([true, ''])

    const { logs, stop } = await world.serve({ databaseUrl: database.url })
    await logs(/"copied":1,"msg":"the database has every task"/)
    expect([await world.found({ q: 'kingfisher' }), await world.usage()]).toMatchObject([[task.id], [{ calls: 71 }]])
    await stop()
    await world.serve({ databaseUrl: database.url, config: { ...world.config, retention } })
    await world.archived(task)
    expect(await world.events(task)).toEqual(events)

    // The first process has no database, and must not take the task for deleted.
    world.url = world.runtimes[0].url
    await expect(world.client().deleteTask(task.id)).rejects.toMatchObject({
      status: 503,
      message: expect.stringContaining('PAWL_DATABASE_URL'),
    })
  })

  test.each([
    ['is damaged', '1 commit {'],
    ['only a later release can read', '99 commit []'],
  ])('a task that %s holds up no other', async (_, entry) => {
    const world = await createHistoryWorld(await emptyDatabase(), {
      retention,
      runtimes: [{ roles: ['api', 'worker'] }],
    })
    const [bad, good] = [await world.run('A crow.'), await world.run('A heron.')]
    world.redis.command('LSET', world.redis.command('KEYS', `*:log:${bad.id}`), 1, entry)
    const { logs } = await world.serve()
    await world.archived(good)
    await logs(new RegExp(`"task":"${bad.id}".*could not be copied`))
    expect([await world.found({ q: 'heron' }), world.isInRedis(bad)]).toEqual([[good.id], true])
  })

  test("where Redis has gone back, the database's rows are replaced", async () => {
    const world = await createHistoryWorld(await emptyDatabase())
    const task = await world.run('A heron.')
    await world.copied()
    const backup = await contentsOf(world.redis)
    await world.reply(task, 'A lost egret.')
    await world.copied()
    await world.runtimes[0].stop()
    await rewind(world, backup)

    await world.serve()
    await world.reply(task, 'A stork.')
    await world.copied()
    expect([await world.found({ q: 'egret' }), await world.found({ q: 'heron stork' })]).toEqual([[], [task.id]])
    expect(await world.usage()).toMatchObject([{ calls: 2 }])
  })

  test('stubs from a backup lead to the latest that was archived, or free the key of what was deleted since', async () => {
    const world = await createHistoryWorld(await emptyDatabase(), { retention })
    const [kept, deleted] = [await world.run('Kept.'), await world.run('Deleted.', { key: 'ticket' })]
    await world.archived(kept, deleted)
    const backup = await contentsOf(world.redis)
    const later = await world.reply(kept, 'Later.')
    await world.client().deleteTask(deleted.id)
    await world.archived(kept)
    await comesTo(async () => (await world.stored()).includes('Deleted.'), false)
    await world.runtimes[0].stop()
    await rewind(world, backup)

    await world.serve()
    expect(await world.client().getTask(kept.id)).toEqual(later)
    expect(await world.reply(kept, 'Go on.')).toMatchObject({ turn: 3 })
    expect(await world.run('Anew.', { key: 'ticket' })).toMatchObject({ input: 'Anew.', turn: 1 })
  })

  test('with PAWL_DURABILITY, an archived task answers a repeated request, and its user can be erased', async () => {
    const { primary } = await startPair()
    const world = await createHistoryWorld(await emptyDatabase(), { redis: primary, durability: 'replica', retention })
    const create = () => world.client().createTask({ input: 'Hi.', user: 'ada' }, { idempotencyKey: 'first', wait: 30 })
    const task = await create()
    await world.archived(task)
    expect(await create()).toEqual(task)
    await world.client().eraseUser('ada')
    await comesTo(async () => (await world.stored()).includes('Hi.'), false)
  })

  test('a user is erased from a database that was restored to before their task was archived', async () => {
    const database = await emptyDatabase()
    const world = await createHistoryWorld(database, { retention })
    await world.archived(await world.run('A heron.', { user: 'ada' }))
    await database.query('update tasks set archived_seq = null')
    await database.query('delete from fields')
    expect(await world.stored()).toMatch(/heron/)
    await world.client().eraseUser('ada')
    await comesTo(async () => /heron|"ada"/.test(await world.stored()), false)
  })

  test('a database that lacks an archived task says so, and retention clears what Redis has lost', async () => {
    const [database, wrong] = [await emptyDatabase(), await emptyDatabase()]
    const world = await createHistoryWorld(database, { retention })
    const task = await world.run()
    await world.archived(task)
    await world.runtimes[0].stop()
    const misled = await world.serve({ databaseUrl: wrong.url })
    await expect(world.client().cancelTask(task.id)).rejects.toMatchObject({
      status: 503,
      message: expect.stringContaining('does not hold it'),
    })
    await misled.stop()

    world.redis.command('FLUSHALL')
    await world.serve({ config: { ...world.config, retention: { days: AT_ONCE } } })
    await comesTo(() => database.query('select task from events'), [])
  })
})
