import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { resolveConfig } from '#libs/agent'
import { readSettings } from '#libs/config'
import { cancel } from '#libs/loop'
import { backgroundChores, startBackground } from '#services/background'
import { noticeChore } from '../../services/background/notices/deliver.ts'
import { startRedis } from '../support/processes.ts'
import { submitTo, testStore, USER } from '../support/store.ts'
import { afterTest, all, calling, createWorld, deferred, eventually, listen } from '../support/world.ts'

const secret = `whsec_${Buffer.from('a key of thirty-two bytes, just.').toString('base64')}`
const telemetry = { log: { warn: () => undefined, error: () => undefined } }
const [SECOND, HOUR] = [1000, 3_600_000]

/** Keeps what it is sent, once `standardwebhooks` has verified it, and then lets `answer` reply. */
async function startReceiver(answer = (response) => response.end()) {
  const got = []
  const url = await listen(async (request, response) => {
    const body = await text(request)
    got.push({ ...new Webhook(secret).verify(body, request.headers), id: request.headers['webhook-id'], body })
    await answer(response)
  })
  return { url, got, gets: (type) => eventually(() => got.find((notice) => notice.type === type)) }
}

const configFor = (...receivers) =>
  resolveConfig(
    { agents: { main: { model: 'm', instructions: 'Work.' } }, notify: receivers.map(({ url }) => ({ url, secret })) },
    readSettings({ OPENAI_BASE_URL: 'http://127.0.0.1:1/v1' }),
  )

test('notices outlive the approver, and an admin sends again one that was given up', async () => {
  let answer = () => undefined
  const main = await startReceiver((response) => answer(response))
  const pager = await startReceiver()
  const world = await createWorld({
    processes: ['api worker', 'approver'],
    script: [calling('pay'), 'Paid.'],
    backend: { pay: () => 'paid' },
    agent: `tools: [remote('pay', { approval: { approvers: ['second'], escalate: { afterSeconds: 0.2, approvers: ['lead'] } } })]`,
    config: `notify: [
      { url: '${main.url}', secret: '${secret}' },
      { url: '${pager.url}', secret: '${secret}', events: ['approval.escalated'] },
    ]`,
  })
  const task = await world.run()
  const [approval] = await world.approvals(task)
  const unanswered = await main.gets('approval.requested')
  expect(unanswered).toMatchObject({ timestamp: approval.requestedAt, data: { id: approval.id, status: 'pending' } })
  expect((await pager.gets('approval.escalated')).data.approvers).toContain('lead')

  await world.processes[1].kill()
  await world.decide(approval, 'approve')
  const ended = await world.settled(task)
  answer = (response) => response.writeHead(main.got.at(-1).type === 'turn.ended' ? 410 : 204).end()
  await world.serve('approver')
  expect((await main.gets('approval.closed')).data).toMatchObject({ id: approval.id, status: 'approved' })
  expect(await eventually(() => main.got.slice(1).find(({ id }) => id === unanswered.id))).toEqual(unanswered)
  const gone = await main.gets('turn.ended')
  expect(gone.data).toEqual(ended)

  const admin = world.client()
  const [failed] = await eventually(() => all(admin.listDeliveries()).then((list) => list.length > 0 && list))
  expect(failed).toMatchObject({ id: gone.id, task: task.id, url: main.url, attempts: 1, error: 'It answered 410.' })
  await expect(all(world.client('lead').listDeliveries())).rejects.toMatchObject({ status: 403 })
  await expect(world.client('lead').retryDelivery(failed.id)).rejects.toMatchObject({ status: 403 })
  answer = (response) => response.end()
  await admin.retryDelivery(failed.id)
  expect(await eventually(() => main.got.filter(({ id }) => id === gone.id)[1])).toEqual(gone)
  expect(await all(admin.listDeliveries())).toEqual([])
  for (const id of [failed.id, 'nonsense']) await expect(admin.retryDelivery(id)).rejects.toMatchObject({ status: 404 })
  expect(new Set(pager.got.map(({ type }) => type))).toEqual(new Set(['approval.escalated']))
})

test('a receiver that hangs holds up no other, and gets everything once it is back', async () => {
  const back = deferred()
  const [hanging, sound] = [await startReceiver((response) => back.then(() => response.end())), await startReceiver()]
  const config = configFor(hanging, sound)
  const store = await testStore((await startRedis({ args: ['--appendfsync', 'no'] })).url)
  for (const kind of backgroundChores({ store, config, telemetry })) store.chores.register(kind)
  // More than the approver has slots.
  const count = 140
  const ending = Array.from({ length: count }, async () => {
    const { state } = await submitTo(store)
    await store.tasks.apply(state.origin.id, (current) => cancel(current, 'app'), USER)
  })
  await Promise.all(ending)
  const background = startBackground({ store, config, telemetry })
  afterTest(() => background.stop(AbortSignal.timeout(5000)))
  const distinct = ({ got }) => new Set(got.map(({ id }) => id)).size

  await eventually(() => distinct(sound) === count)
  expect(hanging.got).toHaveLength(16)
  back.resolve()
  await eventually(() => distinct(hanging) === count)
})

describe('an attempt', () => {
  /** A notice on a clock of its own. `attempt` runs it at a time, by default when it last asked to be run. */
  async function noticeTo(answer, { isConfigured = true } = {}) {
    const receiver = await startReceiver(answer)
    const config = configFor(receiver)
    let now = 0
    const kind = noticeChore({ store: { now: () => now }, config: isConfigured ? config : configFor(), telemetry }, 64)
    const chore = {
      name: `notice/t1/5/${config.notify[0].id}`,
      data: { type: 'turn.ended', body: '{}', attempts: 0, since: 0, dueAt: 0 },
      save: async (data) => void (chore.data = data),
      holdsLease: () => true,
    }
    const attempt = (at = chore.data.dueAt) => {
      now = at
      return kind.run(chore)
    }
    return { attempt, chore, got: receiver.got }
  }

  test('is repeated from a second on, at most 90 minutes apart, for three days', async () => {
    const { attempt, got } = await noticeTo((response) => response.writeHead(404).end())
    const times = [0]
    for (let verdict = await attempt(); verdict !== 'failed'; verdict = await attempt()) times.push(verdict)
    const gaps = times.slice(1).map((time, at) => time - times[at])
    expect(gaps.slice(0, 4).map((gap) => Math.floor(Math.log2(gap / SECOND)))).toEqual([0, 1, 2, 3])
    expect(Math.max(...gaps)).toBeLessThanOrEqual(1.5 * HOUR)
    expect([times.at(-1), await attempt(100 * HOUR), got.length]).toEqual([72 * HOUR, 'failed', times.length])
  })

  test.each([
    ['120', 120 * SECOND, 120 * SECOND],
    [new Date(Date.now() + HOUR).toUTCString(), 0.9 * HOUR, HOUR],
    ['99999999999', 72 * HOUR, 72 * HOUR],
    ['soon', SECOND, 1.5 * SECOND],
  ])('heeds a Retry-After (%#), even if its job comes early', async (retryAfter, earliest, latest) => {
    const { attempt, got } = await noticeTo((response) => response.writeHead(429, { 'retry-after': retryAfter }).end())
    const dueAt = await attempt()
    expect(dueAt).toBeGreaterThanOrEqual(earliest)
    expect(dueAt).toBeLessThanOrEqual(latest)
    expect([await attempt(dueAt - 1), got.length]).toEqual([dueAt, 1])
  })

  test('follows no redirect', async () => {
    const elsewhere = await startReceiver()
    const { attempt, chore } = await noticeTo((response) => response.writeHead(307, { location: elsewhere.url }).end())
    expect([await attempt(), elsewhere.got]).toEqual([expect.any(Number), []])
    expect(chore.data.error).toMatch(/307.*not followed/)
  })

  test('does not wait for the end of an answer, and retries a broken connection', async () => {
    expect(await (await noticeTo((response) => response.write('and so on'))).attempt()).toBe('finished')
    expect(await (await noticeTo((response) => response.destroy())).attempt()).toEqual(expect.any(Number))
  })

  test('for a receiver that the config lacks is left to other processes for ten minutes, then dropped', async () => {
    const { attempt, got } = await noticeTo(undefined, { isConfigured: false })
    expect([await attempt(599 * SECOND), await attempt(600 * SECOND), got]).toEqual([
      expect.any(Number),
      'finished',
      [],
    ])
  })
})
