import { spawnSync } from 'node:child_process'
import { defineConfig } from '#apps/sdk'
import { createProject, PAWL } from '../../apps/cli/test/project.ts'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { afterTest, beforeAllTests, calling, listen, secretOf } from '../support/world.ts'

const ODD = '\x1b[2J\x9b1m\u202e\r\x07'

function script({ messages }) {
  const { role, content } = messages.at(-1)
  if (content === 'edited 1') return calling(['edit', { n: 2 }])
  if (role === 'tool') return `Heard: ${content}`
  if (content === 'fail') return { status: 400, error: 'No such model.' }
  if (content === 'edit') return calling(['edit', { n: 1 }])
  if (content === 'long') return 'A line.\n'.repeat(20_000)
  if (content.startsWith('odd')) return { text: ODD, ...calling(['look', { [ODD]: ODD }]) }
  return /^(pay|wire)$/.test(content) ? calling([content, { sum: 7 }]) : `You said ${content}.`
}

const tools = [
  testTool('look', { effect: 'read', run: () => ODD }),
  testTool('pay', { approval: { preview: ({ sum }) => `Sends $${sum}` }, run: ({ sum }) => `paid ${sum}` }),
  testTool('edit', { approval: { covers: () => ['a.txt'] }, run: ({ n }) => `edited ${n}` }),
  testTool('wire', {
    approval: false,
    run: () => Promise.reject(Object.assign(new Error('Bad gateway'), { status: 502 })),
  }),
]

const project = createProject()
let server

beforeAllTests(async () => {
  const { url } = await createEmbeddedWorld({
    config: defineConfig({ agents: { clerk: { ...AGENT, tools } } }),
    script,
  })
  server = { PAWL_URL: url, PAWL_KEY: secretOf('admin') }
  afterTest(() => project.remove())
})

const start = (args, env = {}) => project.start(args, { ...server, ...env })
const pawl = (...args) => start(args).ended
const json = async (...args) => JSON.parse((await pawl(...args, '--json')).stdout)

test('run prints plain text into a pipe, and show prints the same', async () => {
  const running = start(['run', '-'])
  running.child.stdin.end('hello')
  const { stdout, code } = await running.ended
  expect(stdout).toMatch(
    /^Task \S+ · clerk\n\n> hello\n\nYou said hello\.\n\ncompleted · 1 step · \d+ tokens in, \d+ out · \S+\n$/,
  )
  expect(code).toBe(0)
  const id = stdout.split(' ')[1]
  expect((await pawl('show', id)).stdout).toBe(stdout)

  const sent = await pawl('send', id, 'again', '--follow')
  expect(sent.stdout).toMatch(/clerk\n\n> again\n\nYou said again\.\n\ncompleted · 1 step/)
  expect(await json('tasks', '--limit', '1')).toMatchObject([{ id, turn: 2 }])
})

test('run fails unless the task completes', async () => {
  const { stdout, code } = await pawl('run', 'fail')
  expect(stdout).toMatch(/No such model\.[^]*failed \(model_error\)/)
  expect(code).toBe(1)
})

test('no escape from a user, a model or a tool reaches the output', async () => {
  const task = await json('run', 'odd \x1b]0;title\x07\u202e')
  const views = await Promise.all([pawl('show', task.id, '--full'), pawl('show', task.id, '--json'), pawl('tasks')])
  for (const { stdout } of views) {
    expect(stdout).toContain('\\u202e')
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u)
  }
  expect(task.output).toBe('Heard: \x1b[2J\x9b1m\u202e\r\x07')
})

test('a reader that leaves early is no error', async () => {
  const running = start(['run', 'long'])
  await running.says(/Task/)
  running.child.stdout.destroy()
  expect(await running.ended).toMatchObject({ code: 0, stderr: '' })
})

test('without a terminal, run prints the command that decides a gate, and waits', async () => {
  const running = start(['run', 'pay'])
  const [, id] = await running.says(/pay needs approval\n +sum: 7\n +│ Sends \$7\s+pawl approve (\S+)\n/)
  expect((await pawl('approvals')).stdout).toContain(`pawl deny ${id}`)
  expect(await json('approve', id, '--args', '{"sum":5}')).toMatchObject({ status: 'approved' })
  expect(await running.ended).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/admin approved pay with sum=5[^]*paid 5/),
  })
  expect(await pawl('deny', id)).toMatchObject({ code: 1, stderr: 'pawl: This approval is already approved.\n' })
})

test('resolve settles a write whose outcome is unknown', async () => {
  const running = start(['run', 'wire'])
  const [, id] = await running.says(/pawl resolve (\S+) happened/)
  await pawl('resolve', id, 'happened', '--comment', 'Receipt 12')
  expect((await running.ended).stdout).toContain('Heard: Receipt 12')
})

test('Ctrl-C leaves the task alone, and says how to cancel it', async () => {
  const running = start(['run', 'pay'])
  await running.says(/pawl approve/)
  const { code, stderr } = await running.interrupt()
  const [, id] = /--follow\n.*pawl cancel (\S+)/.exec(stderr)
  expect(code).toBe(130)
  expect((await pawl('show', id)).stdout).toContain(`Task ${id} is awaiting_approval.`)
  expect((await pawl('cancel', id)).stdout).toBe(`Task ${id} is cancelled.\n`)
})

const hasScript = /util-linux/.test(spawnSync('script', ['--version'], { encoding: 'utf8' }).stdout ?? '')
;(hasScript ? describe : describe.skip)("at a terminal (needs util-linux's script)", () => {
  const run = (input) =>
    project.launch('script', ['-qec', `"${process.execPath}" "${PAWL}" run ${input}`, '/dev/null'], server)
  async function answer(running, question, text) {
    await running.says(question)
    running.child.stdin.write(`${text}\r`)
  }

  test('Enter alone decides nothing, and a denial takes a reason', async () => {
    const running = run('pay')
    await answer(running, /Run it\?/, '')
    await answer(running, /Run it\?/, 'n')
    await answer(running, /why/, 'Too much')
    expect(await running.ended).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/denied pay: Too much[^]*blocked \(denied\)/),
    })
  })

  test('an approval can be remembered for what it covers', async () => {
    const running = run('edit')
    await answer(running, /covers a\.txt[^]*\[a\]lways/, 'a')
    expect(await running.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Heard: edited 2') })
  })

  test('an outcome is asked for', async () => {
    const running = run('wire')
    await answer(running, /\[h\]appened/, 'h')
    await answer(running, /result\?/, 'Receipt 13')
    expect(await running.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Heard: Receipt 13') })
  })

  test('a decision made elsewhere ends the question', async () => {
    const running = run('pay')
    await running.says(/Run it\?/)
    await pawl('approve', (await json('approvals')).at(-1).id)
    expect(await running.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('Heard: paid 7') })
  })
})

test('the key of pawl dev goes to no other address', async () => {
  const local = createProject({
    'pawl.config.mjs': `export default { agents: { main: { model: { name: 'unused', baseURL: 'http://127.0.0.1:1' }, instructions: 'Work.' } } }`,
  })
  afterTest(() => local.remove())
  await local.dev()
  const heard = []
  const PAWL_URL = await listen((request, response) => {
    heard.push(request.headers.authorization)
    response.end('{"data":[]}')
  })
  const [own, without, given] = await Promise.all([
    local.json('tasks'),
    local.start(['tasks'], { PAWL_URL }).ended,
    local.start(['tasks'], { PAWL_URL, PAWL_KEY: 'its-own' }).ended,
  ])
  expect(own).toEqual([])
  expect([without.code, given.code, heard]).toEqual([1, 0, ['Bearer its-own']])
  expect(without.stderr).toContain('PAWL_KEY')
})

test.concurrent.each([
  [['run', ' '], {}, /message is empty/],
  [['show', '..'], {}, /not an id/],
  [['approve', 'a-1', '--args', '[1]'], {}, /JSON object/],
  [['tasks', '--status', 'done'], {}, /status/],
  [['tasks'], { PAWL_KEY: 'wrong' }, /Check PAWL_KEY/],
  [['tasks'], { PAWL_URL: 'localhost' }, /PAWL_URL must be/],
])('%j with %j is refused with its cause', async (args, env, cause) => {
  const { code, stderr } = await start(args, env).ended
  expect(stderr).toMatch(cause)
  expect(stderr).not.toMatch(/\n\s+at /)
  expect(code).toBe(1)
})

test("token prints an end user's token, and nothing else", async () => {
  const { stdout } = await pawl('token', 'alice', '--tenant', 'acme')
  const me = await fetch(`${server.PAWL_URL}/v1/me`, { headers: { authorization: `Bearer ${stdout.trimEnd()}` } })
  expect(await me.json()).toMatchObject({ name: 'token:alice', tenant: 'acme' })
})
