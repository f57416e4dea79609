import { offer, startServer } from '../../libs/tools/extensions/mcp/test/setup.ts'
import { calling, createWorld } from '../support/world.ts'

test('a task keeps its MCP tools when the server changes and another worker takes over', async () => {
  const server = await startServer()
  const world = await createWorld({
    agent: `mcp: { shop: { url: '${server.url}' } }`,
    script: [calling('shop__pay'), 'Paid.', 'Nothing more.'],
  })
  expect(server.requests).toEqual([])
  const task = await world.run()
  const [approval] = await world.approvals(task)
  await world.processes[0].kill()
  server.tools = [offer('pay', { description: 'Changed.' }), offer('refund')]
  const second = await world.serve()

  await world.decide(approval, 'approve')
  expect(await world.settled(task)).toMatchObject({ status: 'completed', output: 'Paid.' })
  expect(await world.reply(task, 'More?')).toMatchObject({ output: 'Nothing more.' })
  const [first, ...later] = world.model.requests.map(({ tools }) => tools)
  expect(JSON.stringify(first)).toContain('shop__pay')
  expect(later).toEqual([first, first])
  expect([server.count('tools/list'), server.count('tools/call'), server.sessions.size]).toEqual([1, 1, 2])

  await world.run('Another.')
  expect(JSON.stringify(world.model.requests.at(-1).tools)).toContain('shop__refund')
  second.signal('SIGTERM')
  expect([await second.exited, server.sessions.size]).toEqual([0, 1])
})

test('pawl doctor has a line for each server', async () => {
  const server = await startServer()
  const world = await createWorld({
    agent: `mcp: { shop: { url: '${server.url}' }, gone: { command: './missing' }, own: { url: '${server.url}', headers: () => ({}) } }`,
    processes: [],
  })
  const doctor = world.pawl(['doctor', '--json'])
  expect(await doctor.exited).toBe(1)
  expect(JSON.parse(doctor.stdout).filter(({ subject }) => subject.startsWith('mcp'))).toEqual([
    { subject: 'mcp shop', level: 'ok', message: '1 tool, 1 behind approval' },
    { subject: 'mcp gone', level: 'fault', message: expect.stringMatching(/ENOENT.*Check its command/s) },
    { subject: 'mcp own', level: 'warning', message: expect.stringContaining('Not tried') },
  ])
})
