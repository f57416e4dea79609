import { Redis } from 'ioredis'
import { AT_ONCE, comesTo, createHistoryWorld, onBothDatabases } from '../support/database.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { all, calling } from '../support/world.ts'

const ids = (...tasks) => tasks.map(({ id }) => id)
const inputOf = ({ messages }) => messages.find(({ role }) => role === 'user').content

describe('without a database', () => {
  test('what needs one says so', async () => {
    const client = (await createEmbeddedWorld()).client()
    const filters = [{ q: 'a' }, { reason: 'denied' }, { owner: 'app' }, { version: '1' }, { metadata: { a: 1 } }]
    const lists = [
      ...filters.map((filter) => client.listTasks(filter)),
      client.listClosedApprovals(),
      client.listUsage(),
      client.listVersions(),
    ]
    for (const list of lists)
      await expect(all(list)).rejects.toMatchObject({
        status: 501,
        message: expect.stringContaining('PAWL_DATABASE_URL'),
      })
  })

  test('tasks are filtered by key, by several statuses and by when they were created, to the millisecond', async () => {
    const world = await createEmbeddedWorld({
      shards: 3,
      script: (request) => (inputOf(request) === 'Fail.' ? { status: 400 } : 'Done.'),
    })
    const [first, second, third] = [
      await world.run('Go.', { key: 'a' }),
      await world.run('Fail.'),
      await world.run('Go.', { key: 'ab' }),
    ]
    const found = async (filter) => ids(...(await all(world.client().listTasks({ ...filter, pageSize: 1 }))))
    expect(await found({ key: 'a' })).toEqual(ids(first))
    expect(await found({ status: ['failed', 'completed'] })).toEqual(ids(third, second, first))
    expect(await found({ from: second.createdAt })).toEqual(ids(third, second))
    expect(await found({ to: second.createdAt })).toEqual(ids(first))
    expect(await found({ from: '1960-01-01', to: '9999-01-01', status: 'failed' })).toEqual(ids(second))
  })

  test('a key is found in a task that was stored before keys had an index', async () => {
    const world = await createEmbeddedWorld()
    const task = await world.run('Go.', { key: 'a' })
    const redis = new Redis(world.redis.url)
    expect(await redis.del(await redis.keys('*:tasks:key:*')).finally(() => redis.disconnect())).toBe(1)
    await world.serve()
    await comesTo(() => all(world.client().listTasks({ key: 'a' })), [task])
  })

  test.each([
    ['tasks?colour=red', /Unknown "colour" \(known here: limit, cursor, status/],
    ['tasks?constructor=red', /Unknown "constructor"/],
    ['tasks?status=completed,done', /status.*queued/],
    ['tasks?from=yesterday', /from: Write a time as/],
    ['tasks?q=%20', /q: Blank/],
    ['approvals?by=lead', /by: This filter goes only with status=closed/],
    ['approvals?status=closed&mine=true', /mine: This filter goes only with status=pending/],
    ['usage?by=colour', /by.*tenant/],
  ])('GET /v1/%s is refused with its cause', async (path, cause) => {
    const world = await createEmbeddedWorld()
    const response = await fetch(`${world.url}/v1/${path}`, {
      headers: { authorization: 'Bearer secret-of-admin-for-tests' },
    })
    expect([response.status, (await response.json()).detail]).toEqual([422, expect.stringMatching(cause)])
  })
})

onBothDatabases((emptyDatabase) => {
  test('words and filters narrow each other, follow the task as it changes, and show where they matched', async () => {
    const script = (request) =>
      inputOf(request) === 'Fail.'
        ? { status: 400 }
        : [calling(['look', { shelf: 'attic' }]), 'Found it.', 'Noted.'][request.step]
    const main = {
      version: 'v1',
      instructions: 'Be discreet.',
      tools: [testTool('look', { effect: 'read', run: () => 'cobwebs' })],
    }
    const world = await createHistoryWorld(await emptyDatabase(), { script, main })
    const lamp = await world
      .client('app')
      .createTask({ input: 'My lamp, A-1042.', key: 'kiosk', metadata: { tier: 2, plan: 'gold' } }, { wait: 30 })
    const [other, failed] = [
      await world.run('My lamp, B-1042.', { metadata: { was: 'gold' } }),
      await world.run('Fail.'),
    ]
    await world.copied()
    await world.reply(lamp, 'Leave it with the porter.')
    await world.copied()

    for (const [filter, expected] of [
      [{ q: 'lamp' }, [other, lamp]],
      [{ q: 'A-1042 attic kiosk gold porter found' }, [lamp]],
      [{ q: 'discreet' }, []],
      [{ q: 'cobwebs' }, []],
      [{ q: `"lamp' (OR | !) & NEAR* \0` }, []],
      [{ q: '?!' }, []],
      [{ metadata: { plan: 'gold', tier: 2 } }, [lamp]],
      [{ reason: 'model_error' }, [failed]],
      [{ version: 'v1', status: ['failed', 'blocked'] }, [failed]],
      [{ version: 'v1', pageSize: 1 }, [failed, other, lamp]],
      [{ owner: 'app' }, [lamp]],
      [{ q: 'lamp', from: other.createdAt }, [other]],
    ])
      expect([filter, await world.found(filter)]).toEqual([filter, ids(...expected)])
    expect(await world.found({ q: 'lamp' }, 'app')).toEqual(ids(lamp))
    expect(await world.found({ owner: 'admin' }, 'app')).toEqual([])
    expect(await all(world.client().listTasks({ q: 'porter' }))).toMatchObject([
      { match: expect.stringContaining('with the porter.') },
    ])
  })

  test('a list pages through live and archived tasks in one order', async () => {
    const script = (request) => (inputOf(request) === 'Ask.' ? calling('pay') : 'Done.')
    const options = { script, shards: 2, main: { tools: [testTool('pay')] }, retention: { archiveAfterDays: AT_ONCE } }
    const world = await createHistoryWorld(await emptyDatabase(), options)
    const tasks = []
    for (let at = 0; at < 9; at++) tasks.unshift(await world.run(at % 3 ? 'Rest.' : 'Ask.', { tenant: 'acme' }))
    await world.archived(...tasks.filter(({ status }) => status === 'completed'))
    for (const filter of [{}, { tenant: 'acme' }, { agent: 'main', status: ['completed', 'awaiting_approval'] }]) {
      expect(await all(world.client().listTasks({ ...filter, pageSize: 2 }))).toEqual(tasks)
    }
    expect((await world.client().overview()).tasks).toMatchObject({ completed: 6, awaiting_approval: 3 })
  })

  test('text and names that SQL cannot hold as they are come back exactly, and stay apart', async () => {
    const agents = { other: { ...AGENT, version: 'v\0"\\' } }
    const world = await createHistoryWorld(await emptyDatabase(), { agents, retention: { archiveAfterDays: AT_ONCE } })
    const tenants = ['a\0', 'a\\u0000', 'a\ufffd', "a'; --"]
    const input = 'A NUL \0, half \ud83d a character, and a heron.'
    const tasks = await Promise.all(tenants.map((tenant) => world.run(input, { tenant, agent: 'other' })))
    await world.archived(...tasks)
    for (const [at, tenant] of tenants.entries()) {
      expect(await all(world.client().listTasks({ tenant, q: 'heron' }))).toMatchObject([tasks[at]])
      expect(await world.usage({ tenant, by: ['tenant', 'version'] })).toMatchObject([
        { tenant, version: 'v\0"\\', calls: 1 },
      ])
    }
  })

  test('a rare word is found past the newest thousands of tasks', async () => {
    const database = await emptyDatabase()
    const world = await createHistoryWorld(database)
    const [old, recent] = [await world.run('A heron.'), await world.run('Another heron.')]
    await world.copied()
    await database.query(`with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 34000)
      insert into terms (task, terms) select '${old.id}' || n, 'sparrow' from numbers`)
    expect(await world.found({ q: 'heron', pageSize: 1 })).toEqual(ids(recent, old))
  })
})
