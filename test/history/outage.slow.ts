import { AT_ONCE, comesTo, createHistoryWorld, describePostgres, startPostgres } from '../support/database.ts'
import { testTool } from '../support/embedded-world.ts'
import { calling, eventually, secretOf } from '../support/world.ts'

describePostgres('Postgres', () => {
  test('while it is away, processes start and tasks run; what needs it is 503; and then it catches up', async () => {
    const postgres = await startPostgres()
    const world = await createHistoryWorld(postgres, { retention: { archiveAfterDays: AT_ONCE } })
    const old = await world.run('A heron.')
    await world.archived(old)
    await postgres.crash()
    await world.runtimes[0].stop()
    const { logs } = await world.serve()

    const fresh = [await world.run('A stork.', { key: 'new' }), await world.run('An ibis.')]
    // Not by the client, which would try again.
    const statusOf = async (request) => {
      const [method, path] = request.split(' ')
      return (await fetch(world.url + path, { method, headers: { authorization: `Bearer ${secretOf('admin')}` } }))
        .status
    }
    const expected = {
      'GET /readyz': 200,
      'GET /v1/tasks?limit=1': 200,
      'GET /v1/tasks?status=running': 200,
      [`GET /v1/tasks/${fresh[0].id}`]: 200,
      'GET /v1/tasks': 503,
      'GET /v1/tasks?q=stork': 503,
      'GET /v1/usage': 503,
      'GET /v1/approvals?status=closed': 503,
      [`GET /v1/tasks/${old.id}`]: 503,
      [`DELETE /v1/tasks/${fresh[0].id}`]: 503,
      'DELETE /v1/users/ada': 503,
    }
    for (const [request, status] of Object.entries(expected))
      expect([request, await statusOf(request)]).toEqual([request, status])
    await logs(/ECONNREFUSED.*The database is away/)

    await postgres.start()
    await world.archived(...fresh)
    await comesTo(async () => [await world.found({ q: 'stork' }), (await world.usage())[0].calls], [[fresh[0].id], 3])
  })

  test('while it is away, a shared write whose holder is archived is still done, and holds up no task', async () => {
    const postgres = await startPostgres()
    const world = await createHistoryWorld(postgres, {
      script: ({ step }) => (step ? 'Done.' : calling('pay')),
      main: { tools: [testTool('pay', { approval: false, acrossTasks: true })] },
      retention: { archiveAfterDays: AT_ONCE },
    })
    await world.archived(await world.run())
    await postgres.crash()
    const second = await world.run()
    expect([second.status, await world.statuses(second), world.calls().length]).toEqual([
      'completed',
      ['deduplicated'],
      1,
    ])
  })

  test('processes that start together migrate it once, and each namespace has its own tables', async () => {
    const postgres = await startPostgres()
    const world = await createHistoryWorld(postgres, {
      runtimes: [{}, { roles: ['approver'] }, { roles: ['approver'] }],
    })
    const task = await world.run('A heron.')
    await eventually(async () => (await world.found({ q: 'heron' })).includes(task.id))
    expect(world.runtimes.map(({ log }) => log()).join('')).not.toMatch(/away|"error"/)
    await world.serve({ namespace: 'other-one' })
    expect(await world.usage()).toEqual([])
  })
})
