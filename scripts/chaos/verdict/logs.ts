// Every task's log, as the API gives it once the faults are over.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Client, PublicEvent, Task } from '#libs/client'
import { isResting } from '#libs/loop'
import { persistently } from '../cast/users.ts'
import type { Write } from '../cast/workload.ts'

export interface Log {
  task: Task
  events: PublicEvent[]
}

export type Logs = ReadonlyMap<string, Log>

const PAGE = { pageSize: 1000 }
const READERS = 8

export const eventsOf = <Type extends PublicEvent['type']>(
  log: Log | undefined,
  type: Type,
): Extract<PublicEvent, { type: Type }>[] =>
  (log?.events ?? []).filter((event): event is Extract<PublicEvent, { type: Type }> => event.type === type)

export const startsOf = (log: Log | undefined, order: string): Extract<PublicEvent, { type: 'tool.started' }>[] =>
  eventsOf(log, 'tool.started').filter(({ effect, args }) => effect === 'write' && args.order === order)

/** What the model asked for. Pawl numbers calls in this order, from c1. */
export const callsIn = (log: Log | undefined): { name: string; args: Partial<Write> }[] =>
  eventsOf(log, 'model.replied')
    .flatMap(({ message }) => message.tool_calls ?? [])
    .map(({ function: call }) => ({ name: call.name, args: JSON.parse(call.arguments) as Partial<Write> }))

const all = <Item>(list: () => AsyncIterable<Item>): Promise<Item[]> =>
  persistently(async () => {
    const items: Item[] = []
    for await (const item of list()) items.push(item)
    return items
  })

/** Does the work for each item, so many at once. */
export async function eachOf<Item>(items: Item[], atOnce: number, work: (item: Item) => Promise<void>): Promise<void> {
  const queue = items.values()
  const take = async (): Promise<void> => {
    for (const item of queue) await work(item)
  }
  await Promise.all(Array.from({ length: atOnce }, take))
}

/** Waits for every task to rest, but not beyond `deadline`. */
export async function eachLog(api: Client, deadline: number, visit: (log: Log) => unknown): Promise<void> {
  let tasks = await all(() => api.listTasks(PAGE))
  while (tasks.some(({ status }) => !isResting(status)) && Date.now() < deadline) {
    await sleep(1000)
    tasks = await all(() => api.listTasks(PAGE))
  }
  await eachOf(tasks, READERS, async (task) => {
    visit({ task, events: await all(() => api.listEvents(task.id, PAGE)) })
  })
}
