// Redis as it is run in production, on loopback. Each server is one of `startRedis`, and is ended after the test.
import { execFileSync } from 'node:child_process'
import { existsSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { eventually, scratchDirectory, startProcess, startRedis, unusedPort } from './processes.ts'

const QUICK_SYNC = ['--repl-diskless-sync-delay', 0]
/** How long a server is silent before the others fail it over. */
const SILENCE_MS = 1500

const addressesOf = (servers) => servers.map(({ port }) => `127.0.0.1:${port}`)
const isAlive = ({ process }) => !process.hasExited
const isPrimary = (server) => isAlive(server) && server.command('ROLE').startsWith('master')
const inSync = (replica) => eventually(() => replica.command('INFO', 'replication').includes('master_link_status:up'))

/** A server that `npm run test:redis` installs, or nothing after saying that `what` is skipped. */
export function installedServer(name, what) {
  const program = resolve('.pawl', name, 'bin', name)
  if (existsSync(program)) return program
  console.warn(
    `Skipping ${what}: there is no ${program}. With micromamba or conda, \`npm run test:redis\` installs it.`,
  )
  return undefined
}

async function startServer({ program, args = [], password } = {}) {
  const secured = password ? ['--requirepass', password, '--masterauth', password] : []
  const server = await startRedis({ program, args: [...QUICK_SYNC, ...secured, ...args] })
  const { command } = server
  if (password) server.command = (...words) => command('--no-auth-warning', '-a', password, ...words)
  return server
}

export async function follow(replica, primary) {
  replica.command('REPLICAOF', '127.0.0.1', primary.port)
  await inSync(replica)
}

/** A primary, and a replica that has caught up with it. */
export async function startPair(options) {
  const [primary, replica] = await Promise.all([startServer(options), startServer(options)])
  await follow(replica, primary)
  return { primary, replica }
}

/** Three primaries, each with `replicas` of its own. */
export async function startCluster({ replicas = 0, args = [], ...options } = {}) {
  const settings = ['--cluster-enabled', 'yes', '--cluster-node-timeout', SILENCE_MS, ...args]
  const servers = []
  while (servers.length < 3 * (1 + replicas)) servers.push(await startServer({ ...options, args: settings }))
  const addresses = addressesOf(servers)
  servers[0].command('--cluster', 'create', ...addresses, '--cluster-replicas', replicas, '--cluster-yes')
  const cluster = {
    url: `redis+cluster://${options.password ? `:${encodeURIComponent(options.password)}@` : ''}${addresses}`,
    servers,
    primaries: () => servers.filter(isPrimary),
    /** Resolves once every live server knows of three working primaries, and every replica has caught up. */
    async whole() {
      const knows = (server) =>
        server.command('CLUSTER', 'INFO').includes('cluster_state:ok') &&
        server.command('CLUSTER', 'NODES').match(/master - .* connected \d/g)?.length === 3
      await eventually(() => cluster.primaries().length === 3 && servers.filter(isAlive).every(knows), { seconds: 40 })
      await Promise.all(servers.filter((server) => isAlive(server) && !isPrimary(server)).map(inSync))
    },
  }
  await cluster.whole()
  // A primary votes only for a replica that it knows as one.
  await eventually(() =>
    servers.every((server) => server.command('CLUSTER', 'NODES').split('slave').length === 3 * replicas + 1),
  )
  return cluster
}

/** A primary, a replica and three sentinels. With `openSentinels`, only the first two ask for the password. */
export async function startSentinelGroup({ openSentinels = false, ...options } = {}) {
  const { program = 'redis-server', password } = options
  const { primary, replica } = await startPair(options)
  const guard = openSentinels ? undefined : password
  const sentinels = []
  while (sentinels.length < 3) {
    const [port, file] = [await unusedPort(), join(scratchDirectory(), 'sentinel.conf')]
    const lines = [
      `bind 127.0.0.1\nport ${port}`,
      guard && `requirepass "${guard}"`,
      `sentinel monitor main 127.0.0.1 ${primary.port} 2`,
      password && `sentinel auth-pass main "${password}"`,
      `sentinel down-after-milliseconds main ${SILENCE_MS}`,
      'sentinel failover-timeout main 4000',
    ]
    writeFileSync(file, lines.filter(Boolean).join('\n'))
    const process = startProcess(program, [file, '--sentinel'])
    await process.prints(/\+monitor/)
    const access = guard ? ['--no-auth-warning', '-a', guard] : []
    const command = (...words) =>
      execFileSync('redis-cli', ['-p', port, ...access, ...words].map(String), { encoding: 'utf8' }).trim()
    sentinels.push({ port, process, command })
  }
  const group = {
    url: `redis+sentinel://${password ? `:${encodeURIComponent(password)}@` : ''}${addressesOf(sentinels)}/main`,
    servers: [primary, replica],
    sentinels,
    /** As the first sentinel sees it. */
    primary() {
      const address = sentinels[0].command('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'main')
      return group.servers.find(({ port }) => address.endsWith(`\n${port}`))
    },
    /** Resolves once the sentinels know each other and a replica that they could promote. */
    whole() {
      const knows = ({ command }) =>
        command('SENTINEL', 'MASTER', 'main').includes('num-other-sentinels\n2') &&
        /flags\nslave\n.*master-link-status\nok/s.test(command('SENTINEL', 'REPLICAS', 'main'))
      return eventually(() => sentinels.every(knows), { seconds: 40 })
    },
  }
  await group.whole()
  return group
}

/** A server whose certificate a private authority has signed. `authority` is that one's own, as a file. */
export async function startTlsRedis(options = {}) {
  const directory = scratchDirectory()
  const certify = (name, ...more) => {
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${name}.key`]
    const args = ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-days', '1', '-out', `${name}.crt`, ...more]
    execFileSync('openssl', args, { cwd: directory, stdio: 'pipe' })
  }
  certify('authority')
  certify('server', '-CA', 'authority.crt', '-CAkey', 'authority.key', '-addext', 'subjectAltName=IP:127.0.0.1')
  const port = await unusedPort()
  const files = ['--tls-cert-file', join(directory, 'server.crt'), '--tls-key-file', join(directory, 'server.key')]
  const server = await startServer({ ...options, args: ['--tls-port', port, '--tls-auth-clients', 'no', ...files] })
  return Object.assign(server, { url: `rediss://127.0.0.1:${port}`, authority: join(directory, 'authority.crt') })
}
