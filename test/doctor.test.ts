import { calling, createWorld } from './support/world.ts'

const script = ({ model, step }) => {
  if (model === 'locked') return { status: 401, error: 'Incorrect API key: key-of-the-scripted-model' }
  if (model === 'down') return { status: 503 }
  if (model === 'chatty') return 'Green is a colour.'
  if (step === 0) return calling(['look_up_code', { colour: 'green' }])
  return model === 'forgetful' ? { status: 400, error: 'Unknown field.' } : 'G-7295'
}

async function examine(world, env) {
  const doctor = world.pawl(['doctor', '--json'], env)
  const code = await doctor.exited
  return {
    code,
    lines: JSON.parse(doctor.stdout).map(({ level, subject, message }) => `${level} ${subject}: ${message}`),
  }
}

test('a sound set-up passes after a real round trip with a tool', async () => {
  const world = await createWorld({
    script,
    processes: [],
    agents: `other: { model: 'scripted', instructions: 'Work.' }`,
  })
  const { code, lines } = await examine(world)
  expect(lines.filter((line) => !line.startsWith('ok'))).toEqual([])
  expect(lines.join('\n')).toMatch(/2 agents[^]*appendfsync always[^]*model scripted: called a tool/)
  expect([code, world.model.requests.map(({ messages }) => messages.at(-1).role)]).toEqual([0, ['user', 'tool']])
})

test('each fault is named with its remedy, and none hides another', async () => {
  const world = await createWorld({
    script,
    processes: [],
    agent: `fallbacks: ['locked', 'down', 'chatty', 'forgetful']`,
  })
  world.redis.command('config', 'set', 'maxmemory-policy', 'volatile-lru', 'appendonly', 'no')
  const { code, lines } = await examine(world)
  expect(lines.filter((line) => !line.startsWith('ok'))).toEqual([
    expect.stringMatching(/^fault redis: .*volatile-lru.*noeviction/),
    expect.stringMatching(/^warning redis: .*appendonly yes/),
    expect.stringMatching(/^fault model locked: [^]*OPENAI_API_KEY/),
    expect.stringMatching(/^fault model down: [^]*is up and can be reached/),
    expect.stringMatching(/^fault model chatty: .*supports tools/),
    expect.stringMatching(/^fault model forgetful: .*failed on the result/),
  ])
  expect([code, lines.join().includes('key-of-the')]).toEqual([1, false])
})

test('Redis is still examined when the config is bad', async () => {
  const world = await createWorld({ processes: [], agent: 'limit: {}' })
  const { code, lines } = await examine(world)
  expect([code, lines[0], lines[1]]).toEqual([
    1,
    expect.stringMatching(/^fault config: [^]*limits/),
    expect.stringMatching(/^ok redis/),
  ])
})
