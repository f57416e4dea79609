import { buffer } from 'node:stream/consumers'
import { defineConfig } from '#apps/sdk'
import { createClient } from '#libs/client'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { unusedPort } from '../support/processes.ts'
import { all, calling, createWorld, listen, secretOf } from '../support/world.ts'

test('the client takes a task through an approval and a signal, and reads it back in pages', async () => {
  const build = testTool('build', { run: (_args, ctx) => ctx.wait('built') })
  const world = await createEmbeddedWorld({
    config: defineConfig({ agents: { main: { ...AGENT, context: { resultTokens: 200 }, tools: [build] } } }),
    script: [calling(['build', { branch: 'mian' }]), 'Built.', 'You are welcome.'],
  })
  const [app, lead] = [world.client('app'), world.client('lead')]
  expect(await app.me()).toEqual({ name: 'app', role: 'submit', traceUrl: null })
  expect(await all(app.listAgents())).toMatchObject([
    { name: 'main', model: 'scripted', limits: { steps: 30 }, tools: expect.arrayContaining(['build']) },
  ])

  const { id } = await app.createTask({ input: 'Build it.' }, { wait: 30 })
  const [approval] = await all(lead.listApprovals({ task: id }))
  const decided = await lead.decide(approval.id, { decision: 'approve', args: { branch: 'main' }, revision: 1 })
  expect(decided).toMatchObject({ status: 'approved', args: { branch: 'main' }, revision: 2 })
  expect(await lead.getApproval(approval.id)).toEqual(decided)

  await world.settled({ id }, 'waiting')
  const report = { log: 'A line of the build. '.repeat(500) }
  await app.sendSignal(id, 'built', report)
  expect(await app.getTask(id, { wait: 30 })).toMatchObject({ status: 'completed', output: 'Built.' })
  const [finished] = await world.events({ id }, 'tool.finished')
  expect(finished.result.length).toBeLessThan(report.log.length)
  expect((await app.getResult(id, finished.call)).result).toContain(JSON.stringify(report))

  const { seq } = await app.sendMessage(id, { input: 'Thanks.' }, { wait: 30 })
  expect((await all(app.listEvents(id, { pageSize: 2 }))).map((event) => event.seq)).toEqual(
    Array.from({ length: seq }, (_, at) => at + 1),
  )
  const messages = await all(app.listMessages(id, { pageSize: 2 }))
  expect(messages.map(({ role }) => role).join(' ')).toBe('user assistant tool user assistant user assistant')
  expect(messages[3].content).toContain('{"branch":"main"}')

  await expect(app.cancelTask(id)).rejects.toMatchObject({
    name: 'PawlError',
    status: 409,
    problem: { title: 'Conflict' },
  })
  await app.deleteTask(id)
  expect(await all(app.listTasks())).toEqual([])
})

test('a request whose answer was lost is retried, and takes effect once', async () => {
  const world = await createEmbeddedWorld({ roles: ['api'] })
  let requests = 0
  const lossy = await listen(async (request, response) => {
    const { method, headers, url } = request
    const reply = await fetch(world.url + url, { method, headers, body: await buffer(request) })
    const text = await reply.text()
    if (++requests % 2 === 1) response.destroy()
    else response.writeHead(reply.status).end(text)
  })
  const client = createClient({ url: lossy, key: secretOf('app') })
  const first = await client.createTask({ input: 'One.' })
  await client.sendMessage(first.id, { input: 'Two.' })
  const second = await client.createTask({ input: 'One.' })
  expect(requests).toBe(6)
  const listed = await all(world.client().listTasks({ status: 'queued', pageSize: 1 }))
  expect(listed.map(({ id, seq }) => [id, seq])).toEqual([
    [second.id, 1],
    [first.id, 2],
  ])
})

test('a stream outlives its server, and gives each event once', async () => {
  const world = await createWorld({ processes: ['api'], env: { PORT: String(await unusedPort()) } })
  const task = await world.submit()
  const stream = world.client().stream(task.id)
  const { value: created } = await stream.next()
  await world.processes[0].kill()
  const [rest] = await Promise.all([all(stream), world.serve()])
  expect([created, ...rest.filter(({ type }) => type !== 'delta')]).toEqual(await world.events(task))
  expect(rest.at(-1)).toMatchObject({ type: 'turn.ended', status: 'completed' })
})
