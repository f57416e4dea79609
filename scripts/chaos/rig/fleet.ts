// The `pawl serve` processes: one API, one approver and some workers.
import { fileURLToPath } from 'node:url'
import { newSecret } from '#apps/local'
import { type Client, createClient } from '#libs/client'
import { isAlive, kill, type Machine, type Process, until } from './machine.ts'
import { Network, type Side } from './network.ts'
import type { Topology } from './redis.ts'

export const LEASE_MS = 3000
const WORKERS = 3
const START_TRIES = 5

const PAWL = fileURLToPath(new URL('../../../apps/cli/main.js', import.meta.url))
const CONFIG = fileURLToPath(new URL('config.js', import.meta.url))
const DETOUR = new URL('detour.js', import.meta.url).href

type Role = 'api' | 'approver' | 'worker'
export type Member = Process & { role: Role; port: number; network: Network }

export class Fleet {
  readonly members = new Set<Member>()
  readonly #machine: Machine
  readonly #env: Record<string, string>
  readonly #relayed: Record<Side, readonly number[]>
  readonly #key = newSecret()
  #release = 0
  #spared?: Member

  constructor(
    machine: Machine,
    redis: Topology,
    tenantSlots: number,
    urls: { database: string; model: string; ledger: string },
  ) {
    this.#machine = machine
    this.#relayed = { redis: redis.ports, tools: [Number(new URL(urls.ledger).port)] }
    this.#env = {
      REDIS_URL: redis.url,
      PAWL_DATABASE_URL: urls.database,
      OPENAI_BASE_URL: urls.model,
      OPENAI_API_KEY: newSecret(),
      LEDGER_URL: urls.ledger,
      CHAOS_TENANT_SLOTS: String(tenantSlots),
      PAWL_CONFIG: CONFIG,
      PAWL_KEYS: `chaos:admin:${this.#key}`,
      PAWL_DURABILITY: 'replica',
      PAWL_LEASE_MS: String(LEASE_MS),
    }
  }

  async start(): Promise<void> {
    const roles: Role[] = ['api', 'approver', ...Array<Role>(WORKERS).fill('worker')]
    await Promise.all(roles.map(async (role) => this.#serve(role, role === 'worker' ? 0 : await this.#machine.port())))
  }

  /** One that no fault is aimed at, and no deploy replaces. */
  async addSparedWorker(): Promise<Member> {
    return (this.#spared = await this.#serve('worker', 0))
  }

  member(role: Role, pid?: number): Member | undefined {
    return this.#exposed(role).find(({ child }) => child.pid === (pid ?? child.pid))
  }

  client(role: 'api' | 'approver'): Client {
    return createClient({ url: `http://127.0.0.1:${this.member(role)?.port}`, key: this.#key })
  }

  async replace(member: Member): Promise<void> {
    // A deploy may be replacing it already.
    const isNeeded = this.members.delete(member)
    await kill(member)
    if (isNeeded) await this.#serve(member.role, member.port)
  }

  /** Replaces the workers one by one. The API and the approver get the new release when they are next killed. */
  async deploy(): Promise<void> {
    this.#release++
    for (const old of this.#exposed('worker')) {
      if (!this.members.delete(old)) continue
      await this.#serve(old.role, old.port)
      old.child.kill('SIGTERM')
    }
  }

  #exposed(role: Role): Member[] {
    return [...this.members].filter((each) => each.role === role && each !== this.#spared)
  }

  /** Pawl does not start while Redis is away, so it is tried again, as a supervisor would. */
  async #serve(role: Role, port: number, tries = START_TRIES): Promise<Member> {
    const network = new Network()
    const detours = role === 'worker' ? await network.open(this.#relayed) : {}
    const started = this.#machine.start(role, process.execPath, ['--import', DETOUR, PAWL, 'serve', role], {
      ...this.#env,
      PORT: `${port}`,
      CHAOS_RELEASE: `${this.#release}`,
      CHAOS_DETOURS: JSON.stringify(detours),
    })
    void started.exited.then(() => network.close())
    await until(`the ${role} to start`, () => started.output.includes('"listening"') || !isAlive(started))
    if (!isAlive(started)) {
      if (tries === 1) throw new Error(`The ${role} does not start:\n${started.output}`)
      return this.#serve(role, port, tries - 1)
    }
    const member = Object.assign(started, { role, port, network })
    this.members.add(member)
    return member
  }
}
