import { readdirSync, readFileSync } from 'node:fs'
import fc from 'fast-check'
import { snapshotOf } from '#libs/protocol'
import { restore } from '../../../test/support/contents.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../../../test/support/embedded-world.ts'
import { anyJson, anyText, FUZZ } from '../../../test/support/fuzz.ts'
import { startRedis } from '../../../test/support/processes.ts'
import { submitTo, testStore } from '../../../test/support/store.ts'
import { all, beforeAllTests } from '../../../test/support/world.ts'
import { decode, encode } from './format.ts'

const SAMPLES = 'libs/store/test/samples'
const samples = readdirSync(SAMPLES)
  .filter((name) => name.endsWith('.json'))
  .map((name) => [name, JSON.parse(readFileSync(`${SAMPLES}/${name}`, 'utf8'))])

const logsIn = (contents) =>
  Object.entries(contents).flatMap(([key, { list }]) => (key.includes(':log:') ? [[key.split(':').at(-1), list]] : []))

const events = samples
  .flatMap(([, contents]) => logsIn(contents))
  .flatMap(([, entries]) => entries.map((entry, at) => decode(entry, at + 1).event))

test('the samples hold every kind of event, and every optional field', () => {
  const source = readFileSync('libs/loop/events.ts', 'utf8')
  const [start, end] = ['export type Fact =', 'export interface Envelope'].map((mark) => source.indexOf(mark))
  const optionalIn = (text) => [...text.matchAll(/(\w+)\?:/g)].map(([, field]) => field)

  const kinds = source
    .slice(start, end)
    .split(/\btype: '/)
    .slice(1)
  const missing = kinds.flatMap((text) => {
    const type = text.slice(0, text.indexOf("'"))
    const found = events.filter((event) => event.type === type)
    if (found.length === 0) return type
    return optionalIn(text).flatMap((field) => (found.some((event) => field in event) ? [] : `${type} ${field}`))
  })
  const text = JSON.stringify(events)
  const shared = optionalIn(source.slice(0, start) + source.slice(end))
  // `whole` is kept beside the log, and is read below.
  expect([...missing, ...shared.filter((field) => !text.includes(`"${field}":`))]).toEqual(['tool.finished whole'])
  expect(kinds).toHaveLength(new Set(events.map(({ type }) => type)).size)
})

describe('fuzzed', () => {
  const OUTSIDE = { input: anyText, output: anyText, actor: anyText, tool: anyText, result: anyJson, args: anyJson }
  const anyEvent = fc.constantFrom(...events).chain((event) => {
    const fields = Object.entries(OUTSIDE).filter(([name]) => name in event)
    return fc.record(Object.fromEntries(fields)).map((others) => ({ ...event, ...others }))
  })
  const throughRedis = (entry) => Buffer.from(entry).toString()

  test('an event comes back as it went in, whatever a user, a model or a tool wrote in it', () => {
    const property = fc.property(anyEvent, (event) => {
      const read = decode(throughRedis(encode(event, 'commit')), event.seq)
      expect(read).toEqual({ event: JSON.parse(JSON.stringify(event)), commit: 'commit' })
    })
    fc.assert(property, FUZZ)
  })

  test('an entry that was cut short is refused, and never read as another event', () => {
    const property = fc.property(anyEvent, fc.nat(), (event, cut) => {
      const entry = encode(event, 'commit')
      expect(() => decode(entry.slice(0, cut % entry.length), 1)).toThrow(/JSON|format/)
    })
    fc.assert(property, FUZZ)
  })
})

const started = (fields) => ({ type: 'tool.started', seq: 1, at: 0, turn: 1, actor: 'a', call: 'c1', ...fields })

test("a call's role is stored, and only an event from before roles gets it from its name", () => {
  const stored = [{ tool: 'update_plan', role: 'plan' }, { tool: 'update_plan' }, { tool: 'pay' }].map((fields) =>
    encode(started(fields), 'commit'),
  )
  const older = stored[1].replace('"role":null', '')
  expect([...stored, older].map((entry) => decode(entry, 1).event.role)).toEqual(['plan', undefined, undefined, 'plan'])
  expect(stored[2]).not.toContain('role')
})

test('a later release stamps its format only on the events that need it, and this one reads the others', () => {
  const later = [
    { version: 1, isNeededBy: () => true },
    { version: 99, isNeededBy: ({ tool }) => tool === 'teleport' },
  ]
  const [old, novel] = ['pay', 'teleport'].map((tool) => encode(started({ tool }), 'commit', later))
  expect(decode(old, 1).event.tool).toBe('pay')
  expect(decode(novel, 1, later).event.tool).toBe('teleport')
  expect(() => decode(novel, 1)).toThrow(/format 99, and this process reads up to \d/)
})

test.each([
  [{}, '1'],
  [{ user: 'alice' }, '2'],
  [{ tenant: 'acme' }, '2'],
  [{ files: [{ id: 'f1' }] }, '2'],
])('a task created with %j is in format %s from its first event', (fields, version) => {
  expect(encode(started({ type: 'task.created', ...fields }), 'commit').split(' ')[0]).toBe(version)
})

test('a task that only a later release can read is refused, and fails no list', async () => {
  const redis = await startRedis()
  const store = await testStore(redis.url)
  const ids = []
  for (const input of ['Newer.', 'Unknown.', 'Plain.']) ids.push((await submitTo(store, { input })).state.origin.id)
  const [newer, unknown] = ids.map((id) => redis.command('KEYS', `*:log:${id}`))
  redis.command('LSET', newer, 0, redis.command('LINDEX', newer, 0).replace(/^1/, '999'))
  redis.command('RPUSH', unknown, '1 commit [0,1,"system",null,"task.teleported",{}]')

  const reader = await testStore(redis.url)
  expect((await reader.catalog.tasks({}, { limit: 10 })).data.map(({ input }) => input)).toEqual(['Plain.', 'Unknown.'])
  await expect(reader.tasks.load(ids[0])).rejects.toThrow(/format 999/)
  await expect(reader.tasks.load(ids[1])).rejects.toThrow(/unknown type task.teleported/)
})

describe.each(samples)('%s', (name, contents) => {
  const logs = logsIn(contents)
  let world
  let store
  let tasks

  beforeAllTests(async () => {
    const redis = await startRedis()
    await restore(redis, contents)
    const helper = { ...AGENT, tools: [testTool('refund', { run: () => 'Refunded.' }), testTool('hang')] }
    world = await createEmbeddedWorld({
      redis,
      runtimes: [{ roles: ['api'] }],
      script: () => 'Continued.',
      config: { agents: { main: AGENT, helper, reader: helper } },
    })
    store = await testStore(redis.url)
    tasks = await all(world.client().listTasks())
  })

  test('is listed, and each log still comes to what was stored as its summary', async () => {
    expect(new Set(tasks.map(({ id }) => id))).toEqual(new Set(logs.map(([id]) => id)))
    for (const task of tasks) {
      expect(snapshotOf(await store.tasks.load(task.id))).toMatchObject(storedSnapshot(contents, task.id))
      expect(await world.events(task)).toHaveLength(task.seq)
      const { system } = (await store.tasks.load(task.id)).conversation
      const [first] = await all(world.client().listMessages(task.id))
      expect(first).toMatchObject(system?.tokens ? { role: 'system', content: system.message.text } : { role: 'user' })
      const { status, agent, group } = task
      expect(await all(world.client().listTasks({ status, agent, group }))).toContainEqual(task)
    }
  })

  if (name === 'format-1.json') {
    const taskOf = (input) => tasks.find((task) => task.input === input)

    test('keeps its results, keys, aliases and failed notices', async () => {
      const { id } = taskOf('Refund order 7.')
      expect((await world.client().getResult(id, 'c2')).result).toBe('line\n'.repeat(2600))
      expect(await store.tasks.find({ owner: 'admin', agent: 'main', key: 'order-7' })).toBe(id)
      expect(await store.tasks.findAlias('C1 1700000000.000100')).toBe(taskOf('Come from Slack.').id)
      expect(await all(world.client().listDeliveries())).toHaveLength(2)
    })

    test('goes on from a queue, a gate, a doubted write and a wait whose time is up', async () => {
      await world.serve({ roles: ['worker'] })
      const [permission, outcome] = await all(world.client().listApprovals())
      await world.decide(permission, 'approve')
      await world.decide(outcome, 'happened', { comment: 'It did.' })
      for (const input of ['Stay queued.', 'Wait for approval.', 'Lose a worker.', 'Wait for a signal.'])
        expect(await world.settled(taskOf(input))).toMatchObject({ status: 'completed', output: 'Continued.' })
      expect(world.calls()).toMatchObject([{ name: 'refund', args: { amount: 5 } }])
    })
  }

  if (name === 'format-2-files.json') {
    test('gives its files back', async () => {
      const files = (await world.events(tasks[0])).flatMap((event) => event.files ?? [])
      const texts = await Promise.all(files.map(async ({ id }) => (await world.client().downloadFile(id)).text()))
      expect(texts).toEqual(['The gate code is heron.', expect.stringMatching(/^%PDF/), 'a,b\n1,2\n'])
    })
  }

  test('takes a further turn in every task, and is deleted whole', async () => {
    await world.serve({ roles: ['worker'] })
    for (const task of tasks)
      expect(await world.reply(task, 'Go on.')).toMatchObject({ status: 'completed', output: 'Continued.' })
    for (const { id } of tasks.filter(({ parent }) => !parent)) await world.client().deleteTask(id)
    expect(
      world.redis.command('KEYS', '*').match(/:(task|tasks|holders|log|claims|gates|resting|failed)\b.*/g),
    ).toBeNull()
  })
})

function storedSnapshot(contents, id) {
  const [, { hash }] = Object.entries(contents).find(([key]) => key.endsWith(`:task:${id}`))
  return JSON.parse(hash.standing)
}
