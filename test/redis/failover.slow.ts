import { startProxy } from '../support/proxy.ts'
import { follow, startPair, startSentinelGroup } from '../support/topologies.ts'
import { eventually } from '../support/world.ts'
import { createBusyWorld, replicated } from './traffic.ts'

const processes = ['api approver', 'worker']
const password = 'p@ss:w/rd'

test.each([
  [
    'after SIGKILL, with a password that the sentinels do not ask for',
    { password, openSentinels: true },
    (group) => group.primary().process.kill(),
  ],
  ['after SIGSTOP', {}, (group) => group.primary().process.signal('SIGSTOP')],
])('Sentinel fails over %s, and every process follows', async (_, options, strike) => {
  const group = await startSentinelGroup(options)
  const world = await createBusyWorld({ redis: group, processes })
  const [old, promoted] = group.servers
  await world.outlast(async () => {
    await replicated(old)
    await strike(group)
    await eventually(() => group.primary() === promoted, { seconds: 40 })
  })
  expect(promoted.command('KEYS', '*:log:*').split('\n')).toHaveLength(24)
  await world.expectLiveText()
})

test('Sentinel fails over on command, with a password, and no write is done twice', async () => {
  const group = await startSentinelGroup({ password })
  // Until it is demoted, the old primary takes commits that are then lost. Only this keeps writes from starting on them.
  const world = await createBusyWorld({ redis: group, processes, env: { PAWL_DURABILITY: 'replica' } })
  const [old, promoted] = group.servers
  await world.outlast(async (release) => {
    group.sentinels[0].command('SENTINEL', 'FAILOVER', 'main')
    await eventually(() => promoted.command('ROLE').startsWith('master'))
    release()
    await eventually(() => old.command('INFO', 'replication').includes('master_link_status:up'), { seconds: 40 })
  })
  await world.expectLiveText()
})

describe('an address that comes to mean another server, while old connections stay open', () => {
  test.each([
    ['is demoted', 0, (old, promoted) => follow(old, promoted)],
    ['is demoted, and cannot reach the new one', 2, (old) => old.command('REPLICAOF', '127.0.0.1', old.port)],
    ['falls silent', 2, (old) => old.process.signal('SIGSTOP')],
  ])('is followed when the old primary %s', async (_, deafened, retire) => {
    const { primary, replica } = await startPair()
    const proxy = await startProxy(primary)
    const world = await createBusyWorld({ redis: proxy, processes })
    await world.outlast(async () => {
      await replicated(primary)
      replica.command('REPLICAOF', 'NO', 'ONE')
      proxy.pointAt(replica)
      await retire(primary, replica)
    })
    expect(replica.command('KEYS', '*:log:*').split('\n')).toHaveLength(24)
    await eventually(() => Number(replica.command('PUBSUB', 'NUMSUB', 'pawl:halts').split('\n')[1]) >= deafened)
    await world.expectLiveText()
  })
})

test('a process whose Redis is a replica is not ready, and says 503 to a write', async () => {
  const { primary, replica } = await startPair()
  const world = await createBusyWorld({ redis: primary })
  replica.command('REPLICAOF', 'NO', 'ONE')
  await follow(primary, replica)
  expect(await world.isReady()).toBe(false)
  expect((await world.post()).status).toBe(503)
  primary.command('REPLICAOF', 'NO', 'ONE')
  await world.allReady()
  await world.expectDoneOnce(await world.submitMany(1))
})
