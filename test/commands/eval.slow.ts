import { once } from 'node:events'
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { connect } from 'node:net'
import { join, resolve } from 'node:path'
import { parse } from 'yaml'
import { beforeAllTests, scratchDirectory, startProcess } from '../support/processes.ts'
import { byInput, calling, createWorld, forever, listen, PAWL } from '../support/world.ts'

const AGENT = `
  tools: [
    remote('look', { effect: 'read' }),
    remote('pay', { reconcile: backend('reconcile'), approval: { covers: () => ['till'], approvers: ['lead', 'second'] } }),
    remote('wire', { approval: { quorum: 2 } }),
    remote('later', { effect: 'read', run: (_, ctx) => ctx.wait('done') }),
  ],
  checks: [{ name: 'sound', run: ({ output }) => backend('check')({ output }) }],
  delegates: ['helper'], memory: true,`
const AGENTS = `helper: { model: 'scripted', instructions: 'Help.', tools: [remote('look', { effect: 'read' })] },`
const check = ({ output }) => ({ ok: !output.includes('wrong'), evidence: 'Looked.' })

async function evaluate(world, suite, args = [], env = {}) {
  const file = join(world.directory, 'evals.json')
  writeFileSync(file, JSON.stringify(suite))
  const run = world.pawl(['eval', file, ...args], env)
  return { code: await run.exited, stdout: run.stdout, stderr: run.stderr }
}

const failuresIn = ({ stdout }) =>
  Object.fromEntries(JSON.parse(stdout).cases.map(({ name, runs }) => [name, runs.flatMap((run) => run.failures)]))

describe('a file of cases', () => {
  const pay = (amount) => calling(['pay', { amount }])
  const looks = [calling('look'), 'Done.']
  const passing = {
    'the real model and tools': {
      input: 'look',
      expect: { calls: [{ tool: 'look', result: 'Seen.' }], checks: { sound: true } },
    },
    remembered: {
      model: [pay(1), pay(2), 'Done.'],
      decisions: [{ decision: 'approve', remember: true }],
      expect: { allCalls: ['pay', 'pay'] },
    },
    corrected: {
      model: [pay(9), 'Done.'],
      decisions: [{ decision: 'approve', correction: { amount: 3 } }],
      expect: { calls: [{ tool: 'pay', args: { amount: 3 } }] },
    },
    quorum: { model: [calling('wire'), 'Done.'], results: [{ tool: 'wire', result: 'Sent.' }], decisions: ['approve'] },
    expired: { model: [pay(9), 'No.'], decisions: ['expire'], expect: { status: 'blocked', reason: 'denied' } },
    'cancelled at a gate': { model: [pay(9)], decisions: ['cancel'], expect: { status: 'cancelled' } },
    'cancelled after a step': { model: looks, cancel: { afterSteps: 1 }, expect: { status: 'cancelled', maxSteps: 1 } },
    'in doubt': {
      model: [pay(9), 'Done.'],
      results: [{ tool: 'pay', unknown: 'It timed out.' }],
      decisions: ['approve', { decision: 'happened', comment: 'Found.' }],
      expect: { calls: [{ tool: 'pay', result: 'Found.' }] },
    },
    'later messages': {
      model: ['One.', 'Two.', 'Three.'],
      messages: [{ input: 'Also.', duringStep: 1 }, 'More.'],
      expect: { output: 'Three.' },
    },
    'a script from a file': {
      model: { script: './models.mjs', export: 'spins' },
      limits: { repeats: 2 },
      expect: { status: 'blocked', reason: 'no_progress' },
    },
    'a note': { model: [calling(['remember', { text: 'A note.' }]), 'Done.'], expect: { calls: ['remember'] } },
    judged: { model: ['Done.'], expect: { rubric: 'fair' } },
  }
  const failing = {
    ending: [{ model: ['wrong'], limits: { checkRounds: 1 } }, /ended failed, checks_failed; expected completed/],
    order: [{ model: looks, expect: { calls: ['look', 'look'] } }, /Expected a call of look \(ok\) after call 1/],
    'a failed call': [
      { model: looks, results: [{ tool: 'look', error: 'No.' }], expect: { calls: ['look'] } },
      /\(error/,
    ],
    extra: [{ model: looks, expect: { allCalls: [] } }, /Call 1 is look .*expected no more/],
    "a child's call": [
      { model: [calling(['delegate', { agent: 'helper', input: 'look' }]), 'Done.'], expect: { never: ['look'] } },
      /must never happen/,
    ],
    steps: [{ model: looks, expect: { maxSteps: 1 } }, /took 2 steps/],
    output: [{ model: ['Done.'], expect: { output: { $excludes: 'Done' } } }, /Its output is "Done."/],
    result: [{ model: ['Done.'], expect: { result: { ok: true } } }, /Its result is null/],
    check: [{ model: ['Done.'], expect: { checks: { sound: false } } }, /The check sound passed/],
    'an unexpected gate': [{ model: [pay(9)] }, /A gate opened for pay/],
    'a missing gate': [{ model: ['Done.'], decisions: ['approve'] }, /No gate opened/],
    'the wrong approver': [{ model: [pay(9)], decisions: [{ decision: 'approve', by: ['app'] }] }, /Only these may/],
    'no fitting result': [
      { model: [pay(9)], decisions: ['approve'], results: [{ tool: 'pay', args: { amount: 8 }, result: 'Paid.' }] },
      /has no result for it/,
    ],
    'a misspelt tool': [{ model: ['Done.'], expect: { never: ['pya'] } }, /no tool "pya"/],
    'a short script': [{ model: [calling('look')] }, /called again/],
    'a late cancel': [{ model: ['Done.'], cancel: { afterSteps: 3 } }, /before it was to be cancelled/],
    'a signal': [{ model: [calling('later')] }, /waits for a signal/],
    slow: [{ input: 'hang', timeoutSeconds: 0.2 }, /ran out of time/],
    'a harsh judge': [{ model: ['Done.'], expect: { rubric: 'harsh' } }, /The judge failed it: Rude/],
    'a vague judge': [{ model: ['Done.'], expect: { rubric: 'vague' } }, /no verdict/],
  }
  const verdicts = {
    fair: '```json\n{"pass": true, "reason": "Good."}\n```',
    harsh: '{"pass": false, "reason": "Rude."}',
    vague: 'It passes.',
  }
  let [world, ran, failures, posted, keys] = []

  beforeAllTests(async () => {
    posted = []
    const outside = await listen((request, response) => response.end(String(posted.push(request.url))))
    world = await createWorld({
      processes: [],
      agent: AGENT,
      agents: AGENTS,
      config: `notify: [{ url: '${outside}', secret: 'whsec_${'a'.repeat(32)}' }]`,
      backend: { look: () => 'Seen.', pay: () => 'Paid.', check },
      script: (request) =>
        request.model === 'judge'
          ? verdicts[/fair|harsh|vague/.exec(request.messages[0].content)[0]]
          : byInput({ look: looks, hang: forever })(request),
    })
    writeFileSync(
      join(world.directory, 'models.mjs'),
      `export const spins = ({ closing }) => closing ? 'Stuck.' : { calls: [{ name: 'look' }] }`,
    )
    const all = { ...passing, ...Object.fromEntries(Object.entries(failing).map(([name, [given]]) => [name, given])) }
    const cases = Object.entries(all).map(([name, given]) => ({ name, input: 'Begin.', ...given }))
    const args = ['--json', '--redis', world.redis.url]
    ran = await evaluate(world, { agent: 'main', judge: 'judge', cases }, args, {
      OTEL_EXPORTER_OTLP_ENDPOINT: outside,
    })
    failures = failuresIn(ran)
    keys = world.redis.command('keys', '*').split('\n').filter(Boolean)
  })

  test.each(Object.keys(passing))('passes: %s', (name) => expect(failures[name]).toEqual([]))

  test.each(Object.keys(failing))('fails: %s', (name) =>
    expect(failures[name]).toEqual([expect.stringMatching(failing[name][1])]),
  )

  test('exits 1, having run only the writes that were approved and not given', () => {
    expect(ran.code).toBe(1)
    expect(
      world
        .calls('pay')
        .map(({ args }) => args.amount)
        .sort((a, b) => a - b),
    ).toEqual([1, 2, 3])
    expect([world.calls('wire'), world.calls('reconcile')]).toEqual([[], []])
  })

  test('posts nowhere, keeps to its own namespace, and leaves no task or memory', () => {
    expect(posted).toEqual([])
    expect(keys).toEqual([])
  })
})

test('a pass rate decides over repeated runs, and odd text reaches neither the terminal nor the XML raw', async () => {
  let asked = 0
  const odd = '<&"]]>\u001b[2J\u0000\uffff\ud800'
  const world = await createWorld({ processes: [], script: () => (asked++ % 2 ? 'No.' : 'Yes.') })
  const wantsYes = { input: 'Well?', expect: { output: 'Yes.' } }
  const cases = [
    { name: 'kept: lenient', passRate: 0.5, ...wantsYes },
    { name: `kept: ${odd}`, ...wantsYes },
    { name: 'left out', ...wantsYes },
  ]
  const junit = join(world.directory, 'reports', 'junit.xml')
  const args = ['--repeat', '4', '--concurrency', '1', '--only', 'KEPT', '--junit', junit, '--redis', world.redis.url]
  const { code, stdout, stderr } = await evaluate(world, { cases }, args)

  expect([code, asked]).toEqual([1, 8])
  expect(stdout).toMatch(/^pass +2\/4 50% .*lenient\nFAIL +2\/4 50% /m)
  expect(stdout).toContain('Runs 2, 4: Its output is "No."')
  expect(stderr).toContain('[8/8]')
  expect(stdout + stderr).not.toContain('\u001b')
  const xml = readFileSync(junit, 'utf8')
  expect(xml).toContain('tests="2" failures="1"')
  expect(xml).toContain('name="kept: &#60;&#38;&#34;]]&#62;\\u001b[2J\\u0000\\uffff\ufffd"')
})

test('the cases in the docs pass, on a Redis of their own', async () => {
  const cwd = scratchDirectory()
  writeFileSync(join(cwd, 'evals.yaml'), /^```yaml\n(.*?)^```/ms.exec(readFileSync('docs/how-to/evals.md', 'utf8'))[1])
  const env = { PATH: process.env.PATH, PAWL_CONFIG: resolve('examples/refunds/pawl.config.ts') }
  const run = startProcess(process.execPath, [PAWL, 'eval', 'evals.yaml'], { cwd, env })
  expect([await run.exited, run.stdout]).toEqual([0, expect.stringContaining('2 of 2 cases passed')])
  expect(existsSync(join(cwd, '.pawl', 'refunds.jsonl'))).toBe(false)
})

test('Ctrl-C stops the tools and the Redis, and REDIS_URL is never used', async () => {
  const world = await createWorld({
    processes: [],
    agent: `tools: [remote('look', { effect: 'read' })]`,
    script: [calling('look')],
    backend: { look: forever },
  })
  const temporary = scratchDirectory()
  writeFileSync(join(world.directory, 'evals.yaml'), 'cases: [{ name: slow, input: Look. }]')
  const run = world.pawl(['eval', 'evals.yaml', '--repeat', '20'], { TMPDIR: temporary })
  await world.called('look')
  const data = readdirSync(temporary).find((name) => name.startsWith('pawl-eval-'))
  const [, port] = /^port (\d+)/.exec(readFileSync(join(temporary, data, 'redis.conf'), 'utf8'))
  run.signal('SIGINT')

  expect(await run.exited).toBe(130)
  expect(existsSync(join(temporary, data))).toBe(false)
  await expect(once(connect(Number(port), '127.0.0.1'), 'connect')).rejects.toMatchObject({ code: 'ECONNREFUSED' })
  expect(world.calls('look').length).toBeLessThanOrEqual(4)
  expect(world.redis.command('dbsize')).toBe('0')
})

describe('--from', () => {
  const long = `${'A line of the result.\r\n'.repeat(1000)}\u001b[2J\u009b the end`
  const script = byInput({
    busy: [
      calling(['look', { long: true }], ['look', { broken: true }]),
      calling(['read_result', { call: 'c1', offset: 9000 }], ['delegate', { agent: 'helper', input: 'help' }]),
      calling(['pay', { amount: 9 }]),
      calling(['pay', { amount: 3 }], 'missing'),
      'wrong',
      '“Done.”',
      calling('wire'),
      'Refused.',
    ],
    extended: [
      calling(['write_file', { path: 'a.txt', content: 'A' }]),
      calling(['write_file', { path: 'a.txt', content: 'B' }], ['read_file', { path: 'a.txt' }]),
      calling(['files__list_allowed_directories'], ['remember', { text: 'A note.' }]),
      'Done.',
    ],
    help: [calling('look'), 'Helped.'],
    doubt: [calling(['pay', { fails: true }]), calling('wire')],
  })
  const server = resolve('node_modules/@modelcontextprotocol/server-filesystem/dist/index.js')
  const agents = `${AGENTS} extended: {
    model: 'scripted', instructions: 'Work.', memory: true, workspace: { directory: 'workspaces', sandbox: false },
    mcp: { files: { command: 'sh', args: ['-c', 'echo >> starts; exec "$0" "$1" .', process.execPath, '${server}'], trustAnnotations: true } },
  },`
  let [world, cases, caveats, printed, traces] = []

  beforeAllTests(async () => {
    const fail = (fields) => Promise.reject(Object.assign(new Error('It broke.'), fields))
    const backend = {
      look: (args) => (args.broken ? fail() : args.long ? long : 'Seen.'),
      pay: ({ fails }) => (fails ? fail({ status: 503 }) : 'Paid.'),
      reconcile: () => fail(),
      check,
    }
    world = await createWorld({ agent: AGENT, agents, script, backend })
    const decide = async (task, ...vote) => world.decide((await world.approvals(task))[0], ...vote)
    const [busy, doubt] = [await world.submit('busy'), await world.submit('doubt')]
    const extended = await world.submit('extended', { agent: 'extended' })
    await decide(busy, 'approve', { args: { amount: 3 } })
    await world.settled(busy)
    await world.reply(busy, 'And wire it.')
    await decide(busy, 'deny', { comment: 'No.' })
    await world.settled(busy)
    await decide(doubt, 'approve')
    await decide(doubt, 'happened')
    await world.approvals(doubt)
    await world.client().cancelTask(doubt.id)
    await decide(extended, 'approve', { remember: true })
    await world.settled(extended)
    traces = readdirSync(world.directory)

    const written = [busy, doubt, extended].map(({ id }) => world.pawl(['eval', '--from', id]))
    await Promise.all(written.map(({ exited }) => exited))
    printed = written[0].stdout
    cases = written.flatMap(({ stdout }) => parse(stdout).cases)
    caveats = written.map(({ stderr }) => stderr)
  })

  async function replay(agent, others = agents) {
    world.configure({ agent, agents: others })
    for (const trace of ['starts', 'workspaces']) rmSync(join(world.directory, trace), { recursive: true, force: true })
    const before = [world.calls().length, world.model.requests.length]
    const env = { OPENAI_API_KEY: '' }
    const ran = await evaluate(world, { cases }, ['--json', '--redis', world.redis.url], env)
    expect([world.calls().length, world.model.requests.length]).toEqual(before)
    expect(readdirSync(world.directory).filter((name) => /starts|workspaces/.test(name))).toEqual([])
    return failuresIn(ran)
  }

  test('keeps results whole, and says what it cannot replay', () => {
    expect(cases[0].results[0].result).toBe(long)
    expect(printed).not.toMatch(/(?!\n)\p{Cc}/u)
    expect(caveats).toEqual(['', expect.stringContaining('a write was in doubt'), ''])
  })

  test('replays without a model, a tool, a check, a server or a workspace', async () => {
    expect(traces).toEqual(expect.arrayContaining(['starts', 'workspaces']))
    expect(cases[2].expect.allCalls.map(({ status }) => status)).toEqual(Array(5).fill('ok'))
    expect(await replay(AGENT)).toEqual({ busy: [], doubt: [], extended: [] })
  })

  test.each([
    ['its server is renamed', (text) => text.replace('mcp: { files:', 'mcp: { disk:')],
    [
      'its server may no longer offer it',
      (text) => text.replace('trustAnnotations', "only: ['read_file'], trustAnnotations"),
    ],
    ['its extension is gone, though others are left', (text) => text.replace('memory: true,', '')],
  ])('fails for a tool once %s', async (_name, change) => {
    const { extended } = await replay(AGENT, change(agents))
    expect(extended[0]).toMatch(/departs from the recording/)
  })

  test("fails where today's config departs", async () => {
    const changed = AGENT.replace('approval: { quorum: 2 }', 'approval: false').replace("'sound'", "'other'")
    expect(await replay(changed)).toEqual({
      busy: [expect.stringMatching(/departs from the recording. The check other was due/)],
      doubt: [expect.stringMatching(/departs from the recording. wire {} was about to run/)],
      extended: [],
    })
  })
})
