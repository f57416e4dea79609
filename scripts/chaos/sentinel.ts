// A primary, two replicas and three sentinels, and the ways to break them.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { kill, type Machine, type Process, until } from './machine.ts'

const SILENCE_MS = 3000

/** Empty if the server does not answer. */
async function ask(port: number, command: string, ...args: string[]): Promise<string> {
  const redis = new Redis(port, '127.0.0.1', { retryStrategy: null, enableReadyCheck: false, commandTimeout: 1000 })
  redis.on('error', () => undefined)
  const reply = await redis.call(command, ...args).catch(() => '')
  redis.disconnect()
  return [reply].flat(2).join(' ')
}

export class SentinelGroup {
  readonly #machine: Machine
  readonly #program: string
  readonly #servers = new Map<number, Process>()
  readonly #sentinels: number[] = []

  constructor(machine: Machine, program: string) {
    this.#machine = machine
    this.#program = program
  }

  get url(): string {
    return `redis+sentinel://${this.#sentinels.map((port) => `127.0.0.1:${port}`).join()}/main`
  }

  async start(): Promise<void> {
    const primary = await this.#machine.port()
    await this.#serve(primary)
    while (this.#servers.size < 3) await this.#serve(await this.#machine.port(), primary)
    await until('the replicas', () => this.#hasReplicas(primary, 2))
    while (this.#sentinels.length < 3) {
      const port = await this.#machine.port()
      const settings = [
        `sentinel monitor main 127.0.0.1 ${primary} 2`,
        `sentinel down-after-milliseconds main ${SILENCE_MS}`,
        `sentinel failover-timeout main ${2 * SILENCE_MS}`,
      ]
      this.#launch('sentinel', port, settings, '--sentinel')
      this.#sentinels.push(port)
    }
    await this.#whole()
  }

  /** Kills the primary and starts it again from its disk. */
  async restart(onStruck: () => void): Promise<void> {
    const [port, server] = await this.#whole()
    onStruck()
    await kill(server)
    await this.#serve(port)
    await this.#whole()
  }

  /** Once a replica has taken over, a killed primary comes back as a replica, and a frozen one wakes up none the wiser. */
  async failOver(how: 'SIGKILL' | 'SIGSTOP', onStruck: () => void): Promise<void> {
    const [port, server] = await this.#whole()
    server.child.kill(how)
    onStruck()
    let successor = port
    await until('a failover', async () => {
      successor = await this.#primary()
      return successor !== port && this.#hasReplicas(successor, 1)
    })
    if (how === 'SIGSTOP') server.child.kill('SIGCONT')
    else await this.#serve(port, successor)
  }

  /** Waits until the group could fail over, and gives its primary. */
  async #whole(): Promise<[port: number, server: Process]> {
    let primary = 0
    await until('the Sentinel group to be whole', async () => {
      primary = await this.#primary()
      const views = this.#sentinels.map(async (port) => {
        const replicas = await ask(port, 'SENTINEL', 'REPLICAS', 'main')
        const knowsPeers = (await ask(port, 'SENTINEL', 'MASTER', 'main')).includes('num-other-sentinels 2')
        return knowsPeers && replicas.match(/flags slave /g)?.length === 2
      })
      return (await Promise.all(views)).every(Boolean) && this.#hasReplicas(primary, 2)
    })
    return [primary, this.#servers.get(primary) as Process]
  }

  /** 0 while the sentinels disagree. */
  async #primary(): Promise<number> {
    const asked = this.#sentinels.map((port) => ask(port, 'SENTINEL', 'GET-MASTER-ADDR-BY-NAME', 'main'))
    const [address = '', ...others] = new Set(await Promise.all(asked))
    return others.length > 0 ? 0 : Number(address.split(' ')[1] ?? 0)
  }

  async #hasReplicas(primary: number, count: number): Promise<boolean> {
    const replicas = [...this.#servers.keys()].filter((port) => port !== primary)
    const roles = await Promise.all(replicas.map((port) => ask(port, 'ROLE')))
    return roles.filter((role) => role.startsWith(`slave 127.0.0.1 ${primary} connected`)).length >= count
  }

  async #serve(port: number, primary?: number): Promise<void> {
    const settings = ['save ""', 'appendonly yes', 'appendfsync always', 'repl-diskless-sync-delay 0']
    const server = this.#launch('redis', port, primary ? [...settings, `replicaof 127.0.0.1 ${primary}`] : settings)
    this.#servers.set(port, server)
    await until('Redis to start', () => /ready to accept/i.test(server.output))
  }

  #launch(kind: string, port: number, settings: string[], ...args: string[]): Process {
    const name = `${kind}-${port}`
    const directory = join(this.#machine.directory, name)
    const file = join(directory, 'redis.conf')
    mkdirSync(directory, { recursive: true })
    writeFileSync(file, ['bind 127.0.0.1', `port ${port}`, `dir "${directory}"`, ...settings].join('\n'))
    return this.#machine.start(name, this.#program, [file, ...args])
  }
}
