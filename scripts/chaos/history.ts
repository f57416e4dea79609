// The database: its faults, and whether it agrees with the logs once they are over.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Client } from '#libs/client'
import type { Postgres } from '../postgres.ts'
import { persistently } from './cast/users.ts'
import type { Brief } from './cast/workload.ts'
import type { Random } from './random.ts'
import type { RunRecord } from './record.ts'
import type { Fleet, Member } from './rig/fleet.ts'
import { until } from './rig/machine.ts'
import { eachLog, eventsOf, type Log, type Logs } from './verdict/logs.ts'

const OUTAGE_MS = 4000
/** About as long as a batch takes from its transaction to leaving Redis. */
const ARCHIVING_MS = 40
const ARCHIVER_WAITS = `select from pg_stat_activity where wait_event_type = 'Lock' and query like 'delete from %"fields"%'`

export async function crashDatabase(database: Postgres, record: RunRecord): Promise<void> {
  record.fault('database crashed')
  await database.crash()
  await sleep(OUTAGE_MS)
  await database.start()
}

/** It holds the archiver up inside its transaction, lets it go, and kills it a moment later. */
export async function killWhileArchiving(
  database: Postgres,
  fleet: Fleet,
  record: RunRecord,
  random: Random,
): Promise<void> {
  const name = `idle-${record.faults.length}`
  const input = JSON.stringify({ name, steps: [] } satisfies Brief)
  const hasHeldUp = (): Promise<boolean> =>
    database.session(async (client) => {
      await client.query('begin; lock table pawl.fields in exclusive mode')
      // So that there is something to archive, however little else goes on.
      const idempotencyKey = randomUUID()
      await persistently(() => fleet.client('api').createTask({ agent: 'main', input }, { idempotencyKey }))
      await until('archiving', async () => {
        await client.query('select pg_stat_clear_snapshot()')
        return Boolean((await client.query(ARCHIVER_WAITS)).rowCount)
      })
      return true
    })
  // The database may crash meanwhile.
  await until('a chance to strike the archiver', () => hasHeldUp().catch(() => false))
  await sleep(random.below(ARCHIVING_MS))
  record.fault('approver killed while archiving')
  await fleet.replace(fleet.member('approver') as Member)
}

const ROWS = `
  select id, archived_seq as "archived",
    (select count(*)::int from pawl.events where task = tasks.id) as events,
    (select count(*)::int from pawl.turns where task = tasks.id) as turns,
    (select count(*)::int from pawl.approvals where task = tasks.id) as approvals,
    (select coalesce(sum(output_tokens), 0)::int from pawl.model_calls where task = tasks.id) as tokens
  from pawl.tasks`

function expectedOf(log: Log): object {
  const calls = [
    ...eventsOf(log, 'model.replied'),
    ...eventsOf(log, 'model.failed'),
    ...eventsOf(log, 'model.consulted'),
  ]
  return {
    id: log.task.id,
    archived: log.task.seq,
    events: log.task.seq,
    turns: eventsOf(log, 'turn.ended').length,
    approvals: eventsOf(log, 'approval.closed').length,
    tokens: calls.reduce((sum, { usage }) => sum + (usage?.outputTokens ?? 0), 0),
  }
}

/** Waits until every task is archived, and compares the database, and what the API then reads from it, with `logs`. */
export async function disagreements(database: Postgres, api: Client, logs: Logs): Promise<string[]> {
  const inRows = async (): Promise<string[]> => {
    const { rows } = await database.session((client) => client.query<{ id: string }>(ROWS))
    const byId = new Map(rows.map((row) => [row.id, row]))
    return [...logs].flatMap(([id, log]) => {
      const [row, expected] = [byId.get(id), expectedOf(log)]
      return isDeepStrictEqual(row, expected)
        ? []
        : `${id}: the database has ${JSON.stringify(row)}, not ${JSON.stringify(expected)}`
    })
  }
  await until('every task to be archived', async () => (await inRows()).length === 0).catch(() => undefined)

  const unmatched = new Set(logs.keys())
  await eachLog(api, 0, (log) => isDeepStrictEqual(logs.get(log.task.id), log) && unmatched.delete(log.task.id))
  const changed = [...unmatched].map((id) => `${id}: it reads otherwise once it is archived`)
  const { tasks } = await persistently(() => api.overview())
  const counted = Object.values(tasks).reduce((sum, count) => sum + count, 0)
  const miscounted = counted === logs.size ? [] : [`The overview counts ${counted} tasks, and there are ${logs.size}.`]
  return [...(await inRows()), ...changed, ...miscounted]
}
