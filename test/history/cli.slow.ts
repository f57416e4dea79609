import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { unusedPort } from '../support/processes.ts'
import { calling, createWorld, eventually } from '../support/world.ts'

test('the commands search, audit, sum up and erase, and the lag is a metric', async () => {
  const world = await createWorld({
    env: { PAWL_DATABASE_URL: 'sqlite:data/history.db' },
    script: [calling(['pay', { order: 'A-1042' }]), 'Paid.'],
    backend: { pay: () => 'paid' },
    agent: `version: 'v1', tools: [remote('pay', { approval: true })]`,
  })
  const task = await world.run('A refund, please.', { user: 'ada', tenant: 'acme', metadata: { tier: 2 } })
  await world.decide((await world.approvals(task))[0], 'approve')
  await world.settled(task)
  await eventually(async () => /^pawl_history_lag_seconds 0$/m.test(await (await fetch(`${world.url}/metrics`)).text()))

  const expected = {
    'tasks -q a-1042 --agent-version v1 --metadata {"tier":2} --status failed,completed': new RegExp(
      `MATCH\n${task.id} .*A-1042`,
    ),
    'audit --by lead': /approved +lead +pay +{"order":"A-1042"}/,
    'usage --by tenant,version': /TENANT +VERSION +CALLS.*\nacme +v1 +2 /,
    'usage --by user --csv': /^user,calls,.*\r\nada,2,/,
    versions: /main +v1 .* 1 +2\.0 .* 1 completed/,
    'doctor --json': new RegExp(`${join(world.directory, 'data/history.db')}, with its tables in place`),
    'erase ada --tenant acme': /will be erased/,
  }
  for (const [words, output] of Object.entries(expected)) {
    const command = world.pawl(words.split(' '))
    await command.exited
    expect(command.stdout + command.stderr).toMatch(output)
  }
  await eventually(() =>
    world
      .client()
      .getTask(task.id)
      .then(
        () => false,
        ({ status }) => status === 404,
      ),
  )
  const data = join(world.directory, 'data')
  await eventually(() => readdirSync(data).every((file) => !readFileSync(join(data, file)).includes('refund')))
})

test('the doctor names a database that cannot be reached, without its password', async () => {
  const world = await createWorld({ processes: [], script: () => 'Done.' })
  const address = `127.0.0.1:${await unusedPort()}/pawl`
  const doctor = world.pawl(['doctor'], { PAWL_DATABASE_URL: `postgres://pawl:open-sesame@${address}` })
  expect(await doctor.exited).toBe(1)
  expect(doctor.stdout).toMatch(
    new RegExp(`database: postgres://${address} cannot be used: .*ECONNREFUSED[^]*PAWL_DATABASE_URL`),
  )
  expect(doctor.stdout).not.toContain('sesame')
})
