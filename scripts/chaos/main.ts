// `npm run chaos`: gives Pawl work while breaking everything under it, then checks that it kept its promises.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Command } from 'commander'
import { z } from 'zod'
import { getRedis, noRedis, openFolder } from '#apps/local'
import { SetupError } from '#libs/base'
import type { Client } from '#libs/client'
import { terminal } from '../../apps/cli/ask.ts'
import { fail } from '../../apps/cli/fail.ts'
import { note, print } from '../../apps/cli/terminal.ts'
import { Postgres } from '../postgres.ts'
import { liftPauses } from './cast/admin.ts'
import { Ledger } from './cast/ledger.ts'
import { startModel } from './cast/model.ts'
import { attendGates } from './cast/person.ts'
import { play } from './cast/users.ts'
import { storyOf } from './cast/workload.ts'
import { startFaults } from './faults.ts'
import { footprint } from './footprint.ts'
import { disagreements } from './history.ts'
import { Random } from './random.ts'
import { RunRecord } from './record.ts'
import { Cluster } from './rig/cluster.ts'
import { Fleet } from './rig/fleet.ts'
import { isAlive, Machine, until } from './rig/machine.ts'
import { SentinelGroup } from './rig/sentinel.ts'
import { type Scale, SOAK, USUAL } from './scale.ts'
import type { Evidence } from './verdict/evidence.ts'
import { eachLog, eachOf, type Log } from './verdict/logs.ts'
import { report } from './verdict/report.ts'

/** A short run's tasks are spread over about one round of faults. */
const SPREAD_MS = 45_000
const STANDSTILL_MS = 90_000
const SETTLE_MS = 60_000
const PROGRESS_REPORTS = 10
const loadLimitMs = (tasks: number): number => 300_000 + tasks * 500

function readOptions(): Scale & { seed: number; cluster: boolean; soak: boolean } {
  const command = new Command('npm run chaos --')
    .option('--seed <number>', 'picks the work and the faults', '1')
    .option('--tasks <number>', 'how many tasks to submit, from 100 to 20000')
    .option('--cluster', 'run on a Redis Cluster, instead of behind sentinels', false)
    .option('--soak', 'long tasks and rarer faults, for 1,000,000 steps', false)
  const whole = z.coerce.number().int()
  const tasks = whole.min(100).max(20_000).optional()
  const schema = z.object({ seed: whole, tasks, cluster: z.boolean(), soak: z.boolean() })
  const { data } = schema.safeParse(command.parse().opts())
  if (!data) return fail(new SetupError('--seed takes a whole number, and --tasks one from 100 to 20000.'))
  const scale = data.soak ? SOAK : USUAL
  return { ...scale, ...data, tasks: data.tasks ?? scale.tasks }
}

const options = readOptions()
const { seed, tasks, users, tenantSlots, reads, calm, cluster, soak } = options
const random = new Random(String(seed))
const record = new RunRecord()
const folder = openFolder()
const machine = new Machine()

/** The last task waits for `firstRound`, so that no run is over before each fault has had its turn. */
async function submitAll(
  api: Client,
  firstRound: Promise<unknown>,
  tell: (progress: string) => unknown,
): Promise<void> {
  const began = Date.now()
  await eachOf([...Array(tasks).keys()], users, async (at) => {
    await (at === tasks - 1 ? firstRound : sleep(Math.max(0, began + (SPREAD_MS * at) / tasks - Date.now())))
    if (at > 0 && at % Math.ceil(tasks / PROGRESS_REPORTS) === 0) tell(`${at} tasks submitted`)
    const story = storyOf(at, reads, random)
    await play(story, api, record).catch((error: unknown) => record.surprises.push(`${story.name}: ${String(error)}`))
  })
}

/** Resolves, with the reason, when the work is no longer worth waiting for. */
async function impatience(): Promise<string> {
  const began = Date.now()
  for (;;) {
    await sleep(1000)
    const quietMs = Date.now() - (record.acknowledged.at(-1)?.answeredAt ?? began)
    if (quietMs > STANDSTILL_MS) return `No request was acknowledged for ${STANDSTILL_MS / 1000} s.`
    if (Date.now() - began > loadLimitMs(tasks)) return `The work was not done within ${loadLimitMs(tasks) / 1000} s.`
  }
}

async function run(): Promise<Evidence> {
  const redis = new (cluster ? Cluster : SentinelGroup)(machine, (await getRedis(folder, terminal)) ?? fail(noRedis()))
  const database = new Postgres(await machine.port())
  process.on('exit', () => database.remove())
  await Promise.all([redis.start(), database.start()])
  const ledger = new Ledger(random.about('ledger'), record)
  const model = await startModel(random.about('model'), calm, record)
  const fleet = new Fleet(machine, redis, tenantSlots, {
    database: database.url,
    model: model.url,
    ledger: await ledger.serve(),
  })
  await fleet.start()
  const spared = soak ? await fleet.addSparedWorker() : undefined
  const tell = async (progress: string): Promise<void> => {
    const held = await footprint(redis, spared).catch(String)
    note(`${Math.round(process.uptime())} s: ${progress}. ${held}.`)
  }
  const api = fleet.client('api')
  void attendGates(fleet.client('approver'), ledger, random.about('person'), record)

  const stop = new AbortController()
  const faults = startFaults({ fleet, redis, database, ledger, record }, random.about('faults'), calm, stop.signal)
  const outcome = await Promise.race([submitAll(api, faults.firstRound, tell), faults.over, impatience()])
  if (typeof outcome === 'string') record.surprises.push(outcome)
  stop.abort()
  await faults.over
  await liftPauses(api)
  await until('the last writes to reach the ledger', () => ledger.late === 0)
  const logs = new Map<string, Log>()
  await eachLog(api, Date.now() + SETTLE_MS, (log) => logs.set(log.task.id, log))
  record.disagreements.push(...(await disagreements(database, api, logs)))
  await tell(`${logs.size} tasks archived`)
  const crashed = [...fleet.members].filter((member) => !isAlive(member))
  record.surprises.push(...model.malformed, ...crashed.map(({ name }) => `The ${name} exited by itself.`))
  return { logs, record, ledger }
}

function keepForStudy(details: object): void {
  const file = join(folder, 'chaos-failure.json')
  const processes = machine.processes.map(({ name, child, output }) => ({ name, pid: child.pid, output }))
  writeFileSync(file, JSON.stringify({ ...options, ...details, faults: record.faults, processes }, null, 2))
  print(`\nSeed ${seed} failed. The evidence is in ${file}.`)
}

function abandon(error: unknown): never {
  keepForStudy({})
  return fail(error)
}

note(`Seed ${seed}, ${tasks} tasks. Starting Redis, Postgres and Pawl …`)
setTimeout(() => abandon(new SetupError('The run is out of time.')), loadLimitMs(tasks) + 5 * SETTLE_MS)
const evidence = await run().catch(abandon)
const breaches = report(evidence)
if (breaches.length > 0) {
  const logs = [...evidence.logs.values()].filter(({ task }) => breaches.some((breach) => breach.includes(task.id)))
  const writes = evidence.ledger.arrivals.filter(({ task }) => logs.some((log) => log.task.id === task))
  keepForStudy({ breaches, logs, writes })
} else print(`\nSeed ${seed} passed in ${Math.round(process.uptime())} s.`)
process.exit(breaches.length > 0 ? 1 : 0)
