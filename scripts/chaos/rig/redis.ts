// What the two topologies of Redis share: their servers, and the ways to break them.
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Redis } from 'ioredis'
import { kill, type Machine, type Process, until } from './machine.ts'

/** How long a primary is silent before it is replaced. */
export const SILENCE_MS = 3000

const DURABLE = ['save ""', 'appendonly yes', 'appendfsync always', 'repl-diskless-sync-delay 0']

/** Empty if the server does not answer. */
export async function ask(port: number, command: string, ...args: (string | number)[]): Promise<string> {
  const redis = new Redis(port, '127.0.0.1', { retryStrategy: null, enableReadyCheck: false, commandTimeout: 1000 })
  redis.on('error', () => undefined)
  const reply = await redis.call(command, ...args).catch(() => '')
  redis.disconnect()
  return [reply].flat(2).join(' ')
}

export abstract class Topology {
  protected readonly machine: Machine
  readonly #program: string
  readonly #servers = new Map<number, Process>()

  constructor(machine: Machine, program: string) {
    this.machine = machine
    this.#program = program
  }

  abstract get url(): string
  abstract start(): Promise<void>
  /** Waits until every primary could be failed over, and gives one of them. */
  protected abstract whole(): Promise<number>
  /** The server that has taken a primary's place, or 0 while none has. */
  protected abstract successorOf(port: number): Promise<number>
  protected abstract settingsOf(port: number, primary?: number): string[]

  /** Those of the servers that hold data. */
  get ports(): number[] {
    return [...this.#servers.keys()]
  }

  /** What the primaries hold together. It waits out a failover, during which they would be miscounted. */
  async size(): Promise<{ keys: number; bytes: number }> {
    let primaries: string[] = []
    await until('every primary to have a replica', async () => {
      const infos = await Promise.all(this.ports.map((port) => ask(port, 'INFO')))
      primaries = infos.filter((info) => info.includes('role:master'))
      return infos.every(Boolean) && primaries.length > 0 && primaries.every((info) => info.includes('state=online'))
    })
    const sum = (field: RegExp): number =>
      primaries.reduce((total, info) => total + Number(field.exec(info)?.[1] ?? 0), 0)
    return { keys: sum(/^db0:keys=(\d+)/m), bytes: sum(/^used_memory:(\d+)/m) }
  }

  /** Kills a primary and starts it again from its disk. */
  async restart(onStruck: () => void): Promise<void> {
    const port = await this.whole()
    onStruck()
    await kill(this.#servers.get(port) as Process)
    await this.serve(port)
    await this.whole()
  }

  /** Once a replica has taken over, a killed primary comes back as a replica, and a frozen one wakes up none the wiser. */
  async failOver(how: 'SIGKILL' | 'SIGSTOP', onStruck: () => void): Promise<void> {
    const port = await this.whole()
    const { child } = this.#servers.get(port) as Process
    child.kill(how)
    onStruck()
    let successor = 0
    await until('a failover', async () => (successor = await this.successorOf(port)) > 0)
    if (how === 'SIGSTOP') child.kill('SIGCONT')
    else await this.serve(port, successor)
  }

  protected async replicasOf(primary: number): Promise<number[]> {
    const roles = await Promise.all(this.ports.map((port) => ask(port, 'ROLE')))
    return this.ports.filter((_, at) => roles[at]?.startsWith(`slave 127.0.0.1 ${primary} connected`))
  }

  protected async serve(port: number, primary?: number): Promise<void> {
    const server = this.launch('redis', port, [...DURABLE, ...this.settingsOf(port, primary)])
    this.#servers.set(port, server)
    await until('Redis to start', () => /ready to accept/i.test(server.output))
  }

  protected launch(kind: string, port: number, settings: string[], ...args: string[]): Process {
    const name = `${kind}-${port}`
    const directory = join(this.machine.directory, name)
    const file = join(directory, 'redis.conf')
    mkdirSync(directory, { recursive: true })
    writeFileSync(file, ['bind 127.0.0.1', `port ${port}`, `dir "${directory}"`, ...settings].join('\n'))
    return this.machine.start(name, this.#program, [file, ...args])
  }
}
