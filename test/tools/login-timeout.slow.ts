import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { changedLines, exampleWorld, FINAL_DIFF, playStory } from '../support/login-timeout.ts'
import { afterTest, calling, createWorld, eventually } from '../support/world.ts'

const PRELOAD = new URL('../support/self-destruct.mjs', import.meta.url).href

test.each([
  ['in each model call', 'model', 7],
  ['as the workspace, each edit and each file comes into place', 'rename', 6],
  ['when each file has been read or saved, and the log does not know', 'seen', 6],
  ['in each run of the tests, the check included', 'command', 3],
])(
  'a worker killed %s changes nothing in the final diff',
  async (_, kind, points) => {
    const world = await exampleWorld({ processes: ['api'] })
    const env = { NODE_OPTIONS: `--import=${PRELOAD}`, KILL_AT: kind, PAWL_LEASE_MS: '1000' }
    const story = playStory(world)
    let kills = 0
    while ((await Promise.race([story, world.pawl(['serve', 'worker'], env).exited])) === 'SIGKILL') kills++

    const { task } = await story
    expect(task.status).toBe('completed')
    expect(changedLines(task.checks[1].evidence)).toEqual(FINAL_DIFF)
    expect(await world.statuses(task)).toEqual(Array(8).fill('ok'))
    expect(await world.events(task, 'approval.requested')).toHaveLength(1)
    expect(kills).toBe(points)
  },
  300_000,
)

test('any other command ends with its worker, and a person is asked what it did', async () => {
  const world = await createWorld({
    processes: ['api', 'worker'],
    agent: 'workspace: { approval: { run_command: false } }',
    script: [calling(['run_command', { command: 'mkfifo held; exec 3>held; touch started; sleep 300' }])],
  })
  const task = await world.submit()
  const fileOf = (name) => join(world.directory, '.pawl/workspaces', task.id, 'files', name)
  await eventually(() => existsSync(fileOf('held')))
  // It reads until nothing holds the pipe open.
  const reader = spawn('cat', [fileOf('held')])
  const released = once(reader, 'exit')
  afterTest(() => reader.kill())
  await eventually(() => existsSync(fileOf('started')))
  await world.processes[1].kill()
  await Promise.all([released, world.serve('worker')])
  expect(await world.approvals(task)).toMatchObject([{ kind: 'outcome', tool: 'run_command' }])
})
