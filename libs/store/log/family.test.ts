import { jest } from '@jest/globals'
import { openHistory } from '#libs/history'
import { beginTurn, cancel, recordReply } from '#libs/loop'
import { afterTest, deferred, scratchDirectory, startRedis } from '../../../test/support/processes.ts'
import { submitTo, testStore, USER } from '../../../test/support/store.ts'
import { LIMITS, replyOf } from '../../loop/test/fixtures.ts'

const cancelled = (state) => cancel(state, 'app')

/** Commits a delegation while the backlog is full, so that its child is in the parent's log but does not exist. */
async function parentWithUnbornChild(options = {}) {
  const redis = await startRedis()
  const store = await testStore(redis.url, { maxBacklog: 1, ...options })
  const { id } = (await submitTo(store)).state.origin
  await store.tasks.apply(id, (state) => beginTurn(state, LIMITS, 'Work.'), USER)
  const other = (await submitTo(store)).state.origin.id
  const child = store.family.newChildId(id)
  const args = { agent: 'clerk', input: 'Help.' }
  await store.tasks.apply(
    id,
    (from) => [
      ...recordReply(
        from,
        { from, model: 'm', ms: 0, context: {} },
        replyOf([{ id: 'x', name: 'delegate', arguments: JSON.stringify(args) }]),
      ),
      {
        type: 'tool.started',
        call: 'c1',
        tool: 'delegate',
        args,
        fingerprint: 'f',
        effect: 'idempotent',
        repeat: 'dedupe',
        attempt: 1,
        key: 'k',
      },
      { type: 'child.started', call: 'c1', task: child, agent: 'clerk', limits: {} },
    ],
    USER,
  )
  expect(await store.catalog.task(child)).toBeUndefined()
  const makeRoom = () => store.tasks.apply(other, cancelled, USER)
  return { redis, store, id, child, makeRoom }
}

test('a child that could not be created stays due, and is created once however many try', async () => {
  const { redis, store, id, child, makeRoom } = await parentWithUnbornChild()
  expect(redis.command('zrange', redis.command('keys', '*due:chore'), 0, -1)).toBe(`family/${id}`)
  await makeRoom()
  await Promise.all([1, 2, 3].map(() => store.family.align(id)))
  expect(await store.catalog.task(child)).toMatchObject({ status: 'queued', parent: id, input: 'Help.', seq: 1 })
})

test('a child whose parent is cancelled before it exists can never start', async () => {
  const { store, id, child, makeRoom } = await parentWithUnbornChild()
  await store.tasks.apply(id, cancelled, USER)
  await makeRoom()
  await store.family.align(id)
  expect(await store.catalog.task(child)).toMatchObject({ status: 'cancelled', steps: 0 })
})

test('an archived parent can still settle a child that was never created', async () => {
  const history = await openHistory({ url: `sqlite:${scratchDirectory()}/history.db`, namespace: 'pawl', log: console })
  afterTest(() => history.close())
  const { redis, store, id, child } = await parentWithUnbornChild({ database: history.database })
  // As if the process died after the cancellation, and its chore was lost.
  const align = jest.spyOn(store.family, 'align').mockResolvedValue()
  await store.tasks.apply(id, cancelled, USER)
  redis.command('del', redis.command('keys', '*due:chore'))
  await store.archiver.archive(Infinity, new AbortController().signal)
  expect(await store.log.read(id, { onlyInRedis: true })).toBeUndefined()

  align.mockRestore()
  await store.family.align(id)
  expect((await store.tasks.load(id)).children).toMatchObject([{ task: child, status: 'cancelled' }])
})

test.each(['child', 'parent'])(
  'a process that stalled does not create a child again once the %s is deleted',
  async (which) => {
    const { redis, store, id, child, makeRoom } = await parentWithUnbornChild()
    const deleted = { child, parent: id }[which]
    await makeRoom()
    const slow = await testStore(redis.url)
    const [stalled, woken, create] = [deferred(), deferred(), slow.tasks.create.bind(slow.tasks)]
    slow.tasks.create = async (...args) => (stalled.resolve(), await woken, create(...args))
    const aligning = slow.family.align(id)
    await stalled

    await store.family.align(id)
    await store.tasks.apply(deleted, cancelled, USER)
    await store.removal.remove(deleted)
    woken.resolve()
    await aligning
    expect(await store.catalog.task(child)).toBeUndefined()
  },
)

test('a child that ends while it is being deleted stays until its parent has heard of that', async () => {
  const { store, id, child, makeRoom } = await parentWithUnbornChild()
  await makeRoom()
  await store.family.align(id)
  // As if it ended just after the removal's own look, in a process that then died.
  const align = jest.spyOn(store.family, 'align').mockResolvedValue()
  await store.tasks.apply(child, cancelled, USER)
  await expect(store.removal.remove(child)).rejects.toThrow(/try again/i)

  align.mockRestore()
  await store.removal.remove(child)
  await store.family.align(id)
  expect(await store.catalog.task(child)).toBeUndefined()
})
