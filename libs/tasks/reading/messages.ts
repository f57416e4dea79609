// Reading a task's conversation, a page at a time.
import { LRUCache } from 'lru-cache'
import type { TaskEvent } from '#libs/loop'
import { type ChatMessage, type Task, Transcript, UserTranscript, type UserView } from '#libs/protocol'
import type { Page, Store } from '#libs/store'
import { may } from '../access/authorize.ts'
import type { Principal } from '../access/principal.ts'
import type { Backend } from '../backend.ts'
import { eventsOf, readTask } from './read.ts'
import { userViewOf } from './show.ts'

const CACHED_TASKS = 1000
const CACHED_CHARACTERS = 64 * 2 ** 20

interface Cached {
  transcript: Transcript | UserTranscript
  /** The last event that it was given. */
  last?: Pick<TaskEvent, 'seq' | 'at'>
}

const caches = new WeakMap<Store, LRUCache<string, Cached>>()

export async function readMessages(
  backend: Backend,
  principal: Principal,
  id: string,
  { cursor: from = 0, limit = Infinity }: { cursor?: number; limit?: number } = {},
): Promise<Page<ChatMessage>> {
  const task = await readTask(backend, principal, id)
  const view = await userViewOf(backend, principal, task)
  const content = !view && may(principal, 'oversee') ? await backend.store.catalog.instructions(id) : undefined
  const opening: ChatMessage[] = content === undefined ? [] : [{ role: 'system', content }]
  const [start, end] = [from - opening.length, from + limit - opening.length]
  const transcript = await transcriptOf(backend.store, task, end, view)
  const { messages, total } = transcript.page({ from: start, limit })
  return { data: [...opening.slice(from), ...messages], next: end < total ? String(from + limit) : null }
}

/**
 * It reads only the events that are new to this process, and stops once it has more than `wanted` messages. With a
 * `view`, it is the end user's.
 */
async function transcriptOf(store: Store, task: Task, wanted: number, view?: UserView): Promise<Cached['transcript']> {
  const { id } = task
  const cache =
    caches.get(store) ??
    new LRUCache<string, Cached>({
      max: CACHED_TASKS,
      maxSize: CACHED_CHARACTERS,
      sizeCalculation: ({ transcript }) => Math.min(Math.ceil(transcript.size), CACHED_CHARACTERS),
    })
  caches.set(store, cache)
  const key = JSON.stringify([id, view && [...view.shownTools]])
  const found = cache.get(key)
  // It is taken out meanwhile, so that two requests do not add the same events to it.
  cache.delete(key)
  const cached: Cached =
    found && (await isStillTrue(store, id, found))
      ? found
      : { transcript: view ? new UserTranscript(view) : new Transcript() }
  if (cached.transcript.settled <= wanted) {
    for await (const event of eventsOf(store, task, cached.last?.seq)) {
      cached.transcript.add(event)
      cached.last = { seq: event.seq, at: event.at }
      if (cached.transcript.settled > wanted) break
    }
  }
  cache.set(key, cached)
  return cached.transcript
}

/** A failover may have put other events in the place of those that it was made from. */
async function isStillTrue(store: Store, id: string, { last }: Cached): Promise<boolean> {
  const [stored] = last ? await store.catalog.events(id, { after: last.seq - 1, limit: 1 }) : []
  return stored !== undefined && stored.at === last?.at
}
