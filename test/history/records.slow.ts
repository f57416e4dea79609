import { AT_ONCE, comesTo, createHistoryWorld, onBothDatabases } from '../support/database.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { all, byInput, calling, eventually } from '../support/world.ts'

const inputOf = ({ messages }) => messages.find(({ role }) => role === 'user').content
const paying = (request) => (request.step === 0 ? calling(['pay', { to: inputOf(request) }]) : 'Paid.')
const tools = [testTool('pay')]

async function approved(world, input, fields) {
  const task = await world.run(input, fields)
  await world.decide((await world.approvals(task))[0], 'approve', { comment: `For ${input}` })
  return world.settled(task)
}

const remembering = (request) => (request.step === 0 ? calling(['remember', { text: inputOf(request) }]) : 'Kept.')

test("a user is erased without a database, under way or not, and nobody else's is", async () => {
  const script = (request) => (inputOf(request) === 'Pay.' ? calling('pay') : remembering(request))
  const world = await createEmbeddedWorld({ script, config: { agents: { main: { ...AGENT, tools, memory: true } } } })
  const user = 'a*[b]'
  for (const input of ['Mine.', 'Pay.']) await world.run(input, { user })
  const others = [await world.run('Theirs.', { user, tenant: 'acme' }), await world.run('Theirs.', { user: 'ab' })]
  await world.client().eraseUser(user)
  await comesTo(() => all(world.client().listTasks()), others.toReversed())
  await comesTo(async () => (await all(world.client().listMemoryScopes())).length, 2)
  expect(world.calls('pay')).toEqual([])
})

onBothDatabases((emptyDatabase) => {
  test('closed approvals are listed with every revision and vote, filtered, paged and exported', async () => {
    const main = { tools: [testTool('pay', { approval: { quorum: 2, preview: () => '=1+1' } })] }
    const world = await createHistoryWorld(await emptyDatabase(), { script: paying, main })
    const [first] = await world.approvals(await world.run('ada', { tenant: 'acme' }))
    await world.decide(first, 'approve', { comment: 'Lapsed, "sadly".' }, 'admin')
    await world.decide(first, 'approve', { args: { to: 'bo' } }, 'lead')
    const corrected = await world.decide(first, 'approve', {}, 'second')
    const [second] = await world.approvals(await world.run('cy'))
    const denied = await world.decide(second, 'deny')
    await world.run('still pending')

    await comesTo(
      () => world.closed({ pageSize: 1 }),
      [denied, corrected].map((each) => ({ ...each, closedAt: each.decisions.at(-1).at, redacted: false })),
    )
    const closedAt = denied.decisions[0].at
    for (const filter of [{ by: 'admin' }, { tenant: 'acme', tool: 'pay' }, { task: first.task }, { to: closedAt }]) {
      expect([filter, await world.closed(filter)]).toMatchObject([filter, [{ id: first.id }]])
    }
    expect(await world.closed({ from: closedAt, agent: 'main', kind: 'permission' })).toMatchObject([{ id: second.id }])

    const csv = await world.client().exportClosedApprovals({ tenant: 'acme' })
    expect(csv).toMatch(
      /^id,closedAt,.*\r\n.*,approved,pay,permission,main,.*,2,'=1\+1,"lead, second","{""to"":""bo""}","{""to"":""ada""}"/,
    )
    expect(csv).toContain('admin: approve on revision 1: ""Lapsed, \\""sadly\\"".""')
    await expect(all(world.client('app').listClosedApprovals())).rejects.toMatchObject({ status: 403 })
  })

  test('an approval outlives its task: whole after retention, in outline after a DELETE, and not past auditDays', async () => {
    const database = await emptyDatabase()
    const world = await createHistoryWorld(database, { script: paying, main: { tools } })
    // Deleted before the outbox has had its turn.
    await world.client().deleteTask((await approved(world, 'quince', { user: 'quince' })).id)
    await approved(world, 'medlar')
    await world.copied()
    await world.retain({ days: AT_ONCE })
    await comesTo(() => database.query('select id from tasks'), [])
    expect(await world.closed()).toMatchObject([
      { redacted: false, args: { to: 'medlar' }, decisions: [{ by: 'lead', comment: 'For medlar' }] },
      { redacted: true, tool: 'pay', status: 'approved', args: {}, decisions: [{ by: 'lead', comment: null }] },
    ])
    expect(await world.usage()).toMatchObject([{ calls: 4 }])

    await world.retain({ auditDays: AT_ONCE })
    await comesTo(() => world.closed(), [])
    expect(await database.query('select * from votes')).toEqual([])
  })

  test("each model call counts once, under its own turn's version, through children, forks and deletion", async () => {
    const script = byInput({
      'Lead.': [calling(['delegate', { agent: 'clerk', input: 'Look.' }]), 'Led.', 'Again.'],
      'Look.': ['Seen.'],
    })
    const model = { name: 'scripted', price: { input: 0, output: 1_000_000 } }
    const options = {
      script,
      main: { model, version: 'v1', delegates: ['clerk'] },
      agents: { clerk: { ...AGENT, model, version: 'c1' } },
    }
    const world = await createHistoryWorld(await emptyDatabase(), options)
    const task = await world.run('Lead.', { tenant: 'acme' })
    await world.runtimes[0].stop()
    await world.serve({
      config: { agents: { ...world.config.agents, main: { ...world.config.agents.main, version: 'v2' } } },
    })
    const fork = await world.client().forkTask(task.id, { at: task.seq, input: 'More.' }, { wait: 30 })
    await world.copied()

    const completed = [{ status: 'completed', reason: null, turns: 1 }]
    expect(await all(world.client().listVersions({ agent: 'main' }))).toMatchObject([
      { version: 'v2', endings: completed, meanSteps: 1, meanCostUsd: fork.usage.costUsd },
      { version: 'v1', endings: completed, meanSteps: 2, meanCostUsd: task.usage.costUsd },
    ])
    for (const { id } of [task, fork]) await world.client().deleteTask(id)
    await comesTo(() => all(world.client().listVersions()), [])
    expect(await world.usage({ by: ['agent', 'user', 'version'], pageSize: 1 })).toMatchObject([
      { agent: 'clerk', user: null, version: 'c1', calls: 1 },
      { agent: 'main', user: null, version: 'v1', calls: 2 },
      { agent: 'main', user: null, version: 'v2', calls: 1 },
    ])
    const costUsd = task.usage.costUsd + fork.usage.costUsd
    expect(await world.usage({ tenant: 'acme' })).toMatchObject([{ costUsd }])
    expect([await world.usage({ tenant: 'other' }), await world.usage({ to: task.createdAt })]).toEqual([[], []])
    expect(await world.client().exportUsage({ by: ['tenant'] })).toMatch(
      new RegExp(`^tenant,calls,.*costUsd\r\nacme,4,.*,${costUsd}\r\n$`),
    )
  })

  test("an erasure leaves nothing of a user in either store, but what another key's tasks hold", async () => {
    const script = (request) =>
      request.step === 1 ? calling(['remember', { text: inputOf(request) }]) : paying(request)
    const database = await emptyDatabase()
    const options = { script, main: { tools, memory: true }, retention: { archiveAfterDays: AT_ONCE } }
    const world = await createHistoryWorld(database, options)
    const person = { user: 'hypatia', tenant: 'acme' }
    // One task is gone already, and has left its approval and its usage.
    await approved(world, 'quince, expired', person)
    await world.retain({ days: AT_ONCE })
    await comesTo(async () => [await world.found(), await database.query('select id from tasks')], [[], []])
    await world.retain()
    await world.archived(await approved(world, 'quince, archived', person))
    await world.run('quince, under way', person)
    const apps = await world.client('app').createTask({ input: 'quince, by another key', ...person }, { wait: 30 })

    await world.client('app').eraseUser(person.user, { tenant: person.tenant })
    await eventually(() => world.redis.command('KEYS', '*:erasures') === '')
    expect(await world.found()).toHaveLength(2)
    expect(await world.found()).not.toContain(apps.id)
    expect((await world.closed()).map(({ redacted }) => redacted).slice(1)).toEqual([false, false])

    await world.client().eraseUser(person.user, { tenant: person.tenant })
    await comesTo(async () => (await world.stored()).match(/.{0,80}(quince|hypatia).{0,80}/g), null)
    expect(await world.usage({ by: ['tenant', 'user'] })).toMatchObject([{ tenant: 'acme', user: null, calls: 8 }])
    expect((await world.closed({ by: 'lead' })).map(({ tool }) => tool)).toEqual(['pay', 'pay'])
  })
})
