// One suite on both databases. Postgres's cases are skipped on a machine that has none.
import { randomUUID } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import Libsql from 'libsql'
import { findPostgres, Postgres } from '../../scripts/postgres.ts'
import { all } from './base-world.ts'
import { contentsOf } from './contents.ts'
import { AGENT, createEmbeddedWorld } from './embedded-world.ts'
import { afterTest, beforeAllTests, eventually, scratchDirectory, unusedPort } from './processes.ts'

const SECOND_IN_DAYS = 1 / 86_400
/** For `retention`: as soon as it can be. */
export const AT_ONCE = 0.05 * SECOND_IN_DAYS

export const describePostgres = findPostgres() ? describe : describe.skip

export async function startPostgres() {
  const postgres = new Postgres(await unusedPort())
  afterTest(() => postgres.crash().then(() => postgres.remove()))
  await postgres.start()
  return postgres
}

function sqliteFile() {
  const path = join(scratchDirectory(), 'history.db')
  async function query(text) {
    const file = new Libsql(path)
    try {
      file.exec('pragma busy_timeout = 5000')
      const statement = file.prepare(text)
      return statement.reader ? statement.all() : statement.run()
    } finally {
      file.close()
    }
  }
  const load = async (sample) => {
    const file = new Libsql(path)
    file.exec(readFileSync(`${sample}.sqlite.sql`, 'utf8'))
    file.close()
  }
  return { url: `sqlite:${path}`, query, load }
}

async function databaseIn(postgres) {
  const name = `test_${randomUUID().slice(-12)}`
  await postgres.session((client) => client.query(`create database ${name}`))
  const query = (text) =>
    postgres.session(async (client) => {
      await client.query('set search_path = pawl')
      return (await client.query(text)).rows
    }, name)
  return {
    url: postgres.url.replace(/postgres$/, name),
    query,
    load: (sample) => query(readFileSync(`${sample}.postgres.sql`, 'utf8')),
  }
}

/** Declares `suite` twice. It is given the function that makes an empty database, with a `url`, a `query`, and `load` for a stored sample. */
export function onBothDatabases(suite) {
  describe('on SQLite', () => suite(async () => sqliteFile()))
  describePostgres('on Postgres', () => {
    let postgres
    beforeAllTests(async () => {
      postgres = await startPostgres()
    })
    suite(() => databaseIn(postgres))
  })
}

const TABLES = ['tasks', 'events', 'fields', 'terms', 'turns', 'model_calls', 'approvals', 'votes', 'tombstones']

/** An embedded world with a database. `main` is added to its one agent, and `agents` and `retention` to its config. */
export async function createHistoryWorld(
  database,
  { main, agents, retention, notify, script = () => 'Done.', ...options } = {},
) {
  const config = { agents: { main: { ...AGENT, ...main }, ...agents }, retention, notify }
  const world = await createEmbeddedWorld({ config, script, databaseUrl: database.url, ...options })
  let [running] = world.runtimes
  return Object.assign(world, {
    config,
    /** Starts Pawl anew with this `retention`. Two in one process would block each other on SQLite's lock. */
    async retain(changed = retention) {
      await running.stop()
      running = await world.serve({ config: { ...config, retention: changed } })
    },
    found: async (filter, name) => (await all(world.client(name).listTasks(filter))).map(({ id }) => id),
    closed: (filter) => all(world.client().listClosedApprovals(filter)),
    usage: (filter) => all(world.client().listUsage(filter)),
    isInRedis: ({ id }) => world.redis.command('KEYS', `*:log:${id}`) !== '',
    archived: (...tasks) => eventually(() => !tasks.some(world.isInRedis)),
    /** Waits until the database has all that Redis has. */
    copied: () => eventually(() => world.redis.command('KEYS', '*:history:outbox') === ''),
    /** All that both stores hold, as text. */
    async stored() {
      const rows = await Promise.all(TABLES.map((table) => database.query(`select * from ${table}`)))
      const texts = rows
        .flat()
        .flatMap(Object.values)
        .map((value) => (value?.byteLength ? Buffer.from(value).toString() : value))
      return JSON.stringify([texts, await contentsOf(world.redis)])
    },
  })
}

/** For what may lag. */
export async function comesTo(probe, expected) {
  let last
  const holds = async () => {
    try {
      expect((last = await probe())).toEqual(expected)
      return true
    } catch {
      return false
    }
  }
  await eventually(holds).catch(() => undefined)
  expect(last).toEqual(expected)
}
