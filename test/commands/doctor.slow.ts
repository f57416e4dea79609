import { calling, createWorld, listen } from '../support/world.ts'

const script = ({ model, step }) => {
  if (model === 'locked') return { status: 401, error: 'Incorrect API key: key-of-the-scripted-model' }
  if (model === 'down') return { status: 503 }
  if (model === 'curt' && step === 2) return { status: 400, error: 'Cannot determine type of item.' }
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
  expect(lines.join('\n')).toMatch(
    /2 agents[^]*appendfsync always[^]*model scripted: called a tool.*\nused by agents main, other/,
  )
  expect([code, world.model.requests.map(({ messages }) => messages.at(-1).role)]).toEqual([
    0,
    ['user', 'tool', 'user'],
  ])
})

test('each fault is named with its remedy, and none hides another', async () => {
  const world = await createWorld({
    script,
    processes: [],
    agent: `fallbacks: ['locked', 'down', 'chatty', 'forgetful', 'curt']`,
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
    expect.stringMatching(/^fault model curt: .*second turn[^]*agent main; window 128000 tokens, a guess/),
  ])
  expect([code, lines.join().includes('key-of-the')]).toEqual([1, false])
})

test('it tells what the server says of a model that fails, of too many tools, and of a proxy that goes unused', async () => {
  const data = [{ id: 'old', max_model_len: 1536, shutdown_date: '2030-01-14' }]
  const baseURL = await listen(({ method }, response) =>
    method === 'GET' ? response.end(JSON.stringify({ data })) : response.writeHead(400).end('No tools.'),
  )
  const world = await createWorld({
    script,
    processes: [],
    agent: `fallbacks: [{ name: 'old', baseURL: '${baseURL}' }], tools: Array.from({ length: 128 }, (_, n) => remote('t' + n))`,
  })
  const { lines } = await examine(world, { HTTPS_PROXY: baseURL })
  expect(lines.filter((line) => !line.startsWith('ok'))).toEqual([
    expect.stringMatching(/^warning proxy: HTTPS_PROXY .*NODE_USE_ENV_PROXY=1/),
    expect.stringMatching(/^warning agent main: It has 129 tools.*at most 128/),
    expect.stringMatching(/^fault model old: [^]*window 1536 tokens, from the server/),
    expect.stringMatching(/^warning model old: .*2030-01-14 as its shutdown date.*for main/),
  ])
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
