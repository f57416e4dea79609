import { byInput, calling, createWorld, deferred, forever } from '../support/world.ts'

test('a step that kills five workers fails its task, and those that died with it twice are spared', async () => {
  const inputs = ['one', 'two']
  const rounds = [deferred(), deferred()]
  // In the first two workers, the bystanders are in their model calls when the process dies.
  const bystander = (input) => () => {
    const round = world.requestsOf({ input }).length - 1
    if (inputs.every((each) => world.requestsOf({ input: each })[round])) rounds[round]?.resolve()
    return rounds[round] ? forever() : 'Spared.'
  }
  const world = await createWorld({
    processes: ['api'],
    env: { PAWL_LEASE_MS: '1000', PAWL_SHARDS: '3' },
    script: byInput({ poison: [calling('crash')], one: bystander('one'), two: bystander('two') }),
    agent: `tools: [remote('crash', { effect: 'read' })]`,
    backend: {
      async crash(_, { count }) {
        await rounds[count - 1]
        worker.signal('SIGKILL')
        return forever()
      },
    },
  })
  const [poison, ...bystanders] = await Promise.all(['poison', ...inputs].map((input) => world.submit(input)))
  let worker
  for (let deaths = 0; deaths < 5; deaths++) {
    worker = world.pawl(['serve', 'worker'])
    expect(await worker.exited).toBe('SIGKILL')
  }
  worker = await world.serve('worker')
  expect(await world.settled(poison)).toMatchObject({ status: 'failed', reason: 'crash_loop' })
  expect(world.calls('crash')).toHaveLength(5)
  for (const task of bystanders) {
    expect(await world.settled(task)).toMatchObject({ status: 'completed', output: 'Spared.' })
    expect(await world.events(task, 'step.recovered')).toHaveLength(2)
  }
})
