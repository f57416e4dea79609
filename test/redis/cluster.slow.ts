import { diagnoseRedis } from '#libs/store'
import { startRedis } from '../support/processes.ts'
import { testStore } from '../support/store.ts'
import { startCluster } from '../support/topologies.ts'
import { all, beforeAllTests, eventually } from '../support/world.ts'
import { createBusyWorld, replicated } from './traffic.ts'

const processes = ['api approver', 'worker', 'worker']

describe('a cluster with a password', () => {
  let cluster
  let world

  beforeAllTests(async () => {
    cluster = await startCluster({ password: 'p@ss:w/rd' })
    world = await createBusyWorld({ redis: cluster, processes })
  })

  test('holds tasks on every node, lists them as one, and deletes them', async () => {
    const tasks = await Promise.all(Array.from({ length: 48 }, (_, at) => world.run('Pay.', { key: `order ${at}` })))
    expect(new Set(tasks.map(({ status }) => status))).toEqual(new Set(['completed']))
    await world.expectDoneOnce(tasks)
    const logs = () => cluster.servers.map((server) => server.command('KEYS', '*:log:*').split('\n').filter(Boolean))
    expect(Math.min(...logs().map(({ length }) => length))).toBeGreaterThan(6)
    const ids = tasks.map(({ id }) => id).sort((a, b) => a.localeCompare(b))
    expect((await all(world.client().listTasks({ limit: 7 }))).map(({ id }) => id)).toEqual(ids.toReversed())
    expect((await world.client().overview()).workers).toHaveLength(2)
    await Promise.all(ids.map((id) => world.client().deleteTask(id)))
    expect(logs().flat()).toEqual([])
  })

  test('streams the text of tasks on any node', () => world.expectLiveText(16))

  test('goes on when its scripts are flushed', () =>
    world.outlast(() => cluster.servers.map((server) => server.command('SCRIPT', 'FLUSH'))))

  test('goes on while slots move to another node', () =>
    world.outlast((release) => {
      release()
      const [from, to] = cluster.servers.map((server) => server.command('CLUSTER', 'MYID'))
      const move = ['--cluster-from', from, '--cluster-to', to, '--cluster-slots', 1100, '--cluster-yes']
      cluster.servers[0].command('--cluster', 'reshard', `127.0.0.1:${cluster.servers[0].port}`, ...move)
    }))

  test('names a wrong password, and a URL of the wrong kind', async () => {
    await expect(diagnoseRedis(cluster.url.replace('p%40ss', 'guess'))).rejects.toThrow(/WRONGPASS/)
    const oneNode = cluster.url.replace('+cluster', '').split(',')[0]
    await expect(testStore(oneNode)).rejects.toThrow(/redis\+cluster:\/\//)
    const { port } = await startRedis()
    await expect(diagnoseRedis(`redis+cluster://127.0.0.1:${port}`)).rejects.toThrow(/cluster support disabled/)
  })
})

describe('a cluster with replicas', () => {
  const isListenedTo = (server) => server.command('PUBSUB', 'CHANNELS', '*:live:*') !== ''

  test.each(['SIGKILL', 'SIGSTOP'])(
    'is followed when a primary gets %s, though the API listens there and its replica knows no script',
    async (signal) => {
      const cluster = await startCluster({ replicas: 1 })
      const world = await createBusyWorld({ redis: cluster, processes })
      await world.outlast(async (release) => {
        const victim = await eventually(() => cluster.servers.find(isListenedTo))
        if (!cluster.primaries().includes(victim)) {
          victim.command('CLUSTER', 'FAILOVER')
          await eventually(() => cluster.primaries().includes(victim))
          await cluster.whole()
        }
        await replicated(victim)
        cluster.servers.splice(cluster.servers.indexOf(victim), 1)
        for (const server of cluster.servers) server.command('SCRIPT', 'FLUSH')
        victim.process.signal(signal)
        release()
        await cluster.whole()
      }, 24)
      await world.expectLiveText()
    },
  )
})
