// No command to Redis, and no page, grows with a task.
import { Redis } from 'ioredis'
import { createClient } from '#libs/client'
import { all, secretOf } from '../support/base-world.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { afterTest, eventually } from '../support/processes.ts'
import { testStore } from '../support/store.ts'

const MIB = 2 ** 20

/** The size of the largest command that a client has sent since. */
async function watchCommands({ url }) {
  const redis = new Redis(url)
  const monitor = await redis.monitor()
  afterTest(() => [redis, monitor].map((each) => each.disconnect()))
  const sizes = []
  monitor.on('monitor', (_, args, source) => source === 'lua' || sizes.push(args.join('').length))
  return async () => {
    await redis.echo('x'.repeat(4321))
    await eventually(() => sizes.includes(4325))
    return Math.max(...sizes)
  }
}

test("a step's large results, and a fork's copy of them, are stored ahead of their commit and read back whole", async () => {
  const logs = testTool('logs', { effect: 'read', run: ({ n }) => `${n}`.repeat(0.7 * MIB) })
  const script = [{ calls: [0, 1, 2, 3].map((n) => ({ name: 'logs', args: { n } })) }, 'Done.', 'Done.']
  const world = await createEmbeddedWorld({ script, config: { agents: { main: { ...AGENT, tools: [logs] } } } })
  const largest = await watchCommands(world.redis)
  const task = await world.run()
  const fork = await world.client().forkTask(task.id, { at: task.seq, input: 'Go on.' }, { wait: 30 })
  expect(await largest()).toBeLessThan(1.1 * MIB)
  for (const { id } of [task, fork]) {
    expect((await world.client().getResult(id, 'c4')).result === '3'.repeat(0.7 * MIB)).toBe(true)
    for (const kind of ['task', 'log'])
      expect(world.redis.command('TTL', world.redis.command('KEYS', `*:${kind}:${id}`))).toBe('-1')
  }
  expect(fork.status).toBe('completed')
})

test('a large log is read in pages, and at its limit refuses messages but can still be cancelled', async () => {
  const world = await createEmbeddedWorld({ roles: ['api'] })
  const { id } = await world.submit()
  const input = 'é'.repeat(100_000) + 'x'.repeat(800_000)
  let sent = 0
  const fill = async () => {
    for (; ; sent++) await world.client().sendMessage(id, { input })
  }
  await expect(fill()).rejects.toMatchObject({ status: 409, message: expect.stringContaining('48 MiB') })
  expect(await world.client().cancelTask(id)).toMatchObject({ status: 'cancelled' })

  const page = await fetch(`${world.url}/v1/tasks/${id}/events`, {
    headers: { authorization: `Bearer ${secretOf('admin')}` },
  })
  expect((await page.text()).length).toBeLessThan(10 * MIB)
  expect(await world.events({ id }, 'message.received')).toHaveLength(sent)
  expect((await (await testStore(world.redis.url)).tasks.load(id)).turn.ending.status).toBe('cancelled')
}, 180_000)

test('pages of messages add up to the whole conversation, as it grows', async () => {
  const script = ({ messages }) => (messages.at(-1).role === 'tool' ? 'Done.' : { calls: [{ name: 'ask' }] })
  const world = await createEmbeddedWorld({
    script,
    config: { agents: { main: { ...AGENT, tools: [testTool('ask')] } } },
  })
  const task = await world.run()
  const rolesBy = async (pageSize) =>
    (await all(world.client().listMessages(task.id, { pageSize }))).map(({ role }) => role).join(' ')
  await world.client().sendMessage(task.id, { input: 'And this.' })
  for (const pageSize of [1, 3, undefined]) expect(await rolesBy(pageSize)).toBe('system user assistant user')
  await world.client().cancelTask(task.id)
  for (const pageSize of [1, 3, undefined]) expect(await rolesBy(pageSize)).toBe('system user assistant tool user')
})

test('a page of messages is read without the rest of the log, and begins with the latest instructions', async () => {
  let instructions = 'Work.'
  const script = ({ step }) => (step < 250 ? { calls: [{ name: 'look', args: { step } }] } : 'Done.')
  const tools = [testTool('look', { effect: 'read' })]
  const main = {
    ...AGENT,
    instructions: () => instructions,
    refreshInstructions: true,
    tools,
    limits: { steps: 300, toolCalls: 300 },
  }
  const world = await createEmbeddedWorld({ script, config: { agents: { main } } })
  const task = await world.run()
  instructions = 'Rest.'
  await world.reply(task, 'Again.')
  expect(await world.client().getTask(task.id)).not.toHaveProperty('instructionsAt')

  world.redis.command('LSET', world.redis.command('KEYS', `*:log:${task.id}`).trim(), '700', 'unreadable')
  const get = (query) =>
    fetch(`${world.url}/v1/tasks/${task.id}/messages${query}`, {
      headers: { authorization: `Bearer ${secretOf('admin')}` },
    })
  expect(await (await get('?limit=3')).json()).toMatchObject({
    data: [{ role: 'system', content: 'Rest.' }, { role: 'user' }, { role: 'assistant' }],
    next: '3',
  })
  expect((await get('')).ok).toBe(false)
})

test("an end user's pages of messages add up too, with each result before a message that came while it was awaited", async () => {
  const script = ({ step }) => (step === 0 ? { calls: [{ name: 'ask' }] } : 'Done.')
  const world = await createEmbeddedWorld({
    script,
    config: { agents: { main: { ...AGENT, tools: [testTool('ask')] } } },
  })
  const user = createClient({ url: world.url, key: (await world.client().createToken({ user: 'u1' })).token })
  const { id } = await user.createTask({ input: 'Hi.' }, { wait: 30 })
  const rolesBy = async (pageSize) => (await all(user.listMessages(id, { pageSize }))).map(({ role }) => role).join(' ')
  await user.sendMessage(id, { input: 'And this.' })
  for (const pageSize of [1, 3, undefined]) expect(await rolesBy(pageSize)).toBe('user assistant user')
  await user.cancelTask(id)
  await user.sendMessage(id, { input: 'Go on.' }, { wait: 30 })
  for (const pageSize of [1, 3, undefined])
    expect(await rolesBy(pageSize)).toBe('user assistant tool user user assistant')
})
