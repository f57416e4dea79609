// The servers that a run needs, on loopback, with their data in a folder of their own.
import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, mkdtempSync, rmSync } from 'node:fs'
import { createServer } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'

const running = new Set()
process.on('exit', () => {
  for (const stop of running) stop()
})
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1))

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1')
  await once(probe, 'listening')
  const { port } = probe.address()
  await once(probe.close(), 'close')
  return port
}

/** Resolves, with the match, once the process prints `ready`. It does not outlive this one. */
export async function launch([command, ...args], ready, options = {}) {
  // The kernel ends it even if this process is killed, as the test of a crash does.
  const child = spawn('setpriv', [...(options.as ?? []), '--pdeathsig', 'KILL', command, ...args.map(String)], {
    ...options,
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const exited = once(child, 'exit')
  let output = ''
  const match = await new Promise((resolve, reject) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on('data', (data) => {
        output = (output + data).slice(-4000)
        if (ready.test(output)) resolve(ready.exec(output))
      })
    }
    void exited.then(() => reject(new Error(`${command} did not start:\n${output}`)))
  })
  for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners('data').resume()
  return { pid: child.pid, match, stop: (signal = 'SIGTERM') => (child.kill(signal), exited) }
}

const SERVERS = {
  model: (port) => ({
    command: [process.execPath, join(import.meta.dirname, 'model.mjs'), port],
    ready: /listening/,
    env: { MODEL_URL: `http://127.0.0.1:${port}/v1` },
  }),
  redis: (port, data) => ({
    command: [
      'redis-server',
      '--bind',
      '127.0.0.1',
      '--port',
      port,
      '--dir',
      data,
      '--save',
      '',
      '--appendonly',
      'yes',
      '--appendfsync',
      'always',
    ],
    ready: /Ready to accept/,
    env: { REDIS_URL: `redis://127.0.0.1:${port}` },
  }),
  postgres(port, data) {
    // It refuses to run as root.
    const as = process.getuid() === 0 ? ['--reuid=65534', '--regid=65534', '--clear-groups'] : []
    chmodSync(data, 0o777)
    execFileSync('setpriv', [...as, 'initdb', '-D', join(data, 'pg'), '-U', 'bench', '-A', 'trust', '-E', 'UTF8'], {
      cwd: data,
      stdio: 'ignore',
    })
    return {
      command: ['postgres', '-D', join(data, 'pg'), '-h', '127.0.0.1', '-p', port, '-k', ''],
      as,
      signal: 'SIGQUIT',
      ready: /ready to accept connections/,
      env: { PG_URL: `postgres://bench@127.0.0.1:${port}/postgres` },
    }
  },
  temporal: (port, data) => ({
    command: [
      [
        'env',
        'TEMPORAL_VERSION_CHECK_DISABLED=1',
        'temporal',
        'server',
        'start-dev',
        '--headless',
        '--ip',
        '127.0.0.1',
        '--port',
        port,
      ],
      [
        '--db-filename',
        join(data, 'temporal.db'),
        '--sqlite-pragma',
        'journal_mode=WAL',
        '--sqlite-pragma',
        'synchronous=FULL',
      ],
      ['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      ['--dynamic-config-value', 'history.transferProcessorMaxPollRPS=1000'],
    ].flat(),
    signal: 'SIGKILL',
    ready: /Server: /,
    env: { TEMPORAL_ADDRESS: `127.0.0.1:${port}` },
  }),
}

/** Runs `work` with fresh servers, giving it the variables that name them and a scratch folder. */
export async function withServers(names, work) {
  const data = mkdtempSync(join(tmpdir(), 'pawl-bench-'))
  const removeData = () => rmSync(data, { recursive: true, force: true, maxRetries: 5 })
  running.add(removeData)
  const [env, stops] = [{}, []]
  try {
    for (const name of names) {
      const { command, ready, as, signal, env: variables } = SERVERS[name](await freePort(), data)
      const server = await launch(command, ready, { as, cwd: data })
      stops.push(() => server.stop(signal))
      Object.assign(env, variables)
    }
    return await work(env, data)
  } finally {
    await Promise.all(stops.map((stop) => stop()))
    running.delete(removeData)
    removeData()
  }
}
