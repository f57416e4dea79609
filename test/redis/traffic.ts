// Tasks that each make three writes, and what must be true of them whatever happens to Redis meanwhile.
import { all, calling, createWorld, eventually, secretOf } from '../support/world.ts'

const WRITES = 3

/** `hold()` keeps tasks at their second model call until the function that it gives is called. */
export async function createBusyWorld(options) {
  let held
  const world = await createWorld({
    script: async ({ messages }) => {
      // On a slow machine a lease can lapse just before a write starts. The model is told so, and asks again.
      const step = messages.filter(({ role, content }) => role === 'tool' && !content.includes('was not run')).length
      if (step === 1) await held
      return step < WRITES ? calling(['pay', { step }]) : 'Paid.'
    },
    agent: `tools: [remote('pay', { approval: false })]`,
    backend: { pay: () => 'ok' },
    ...options,
  })
  return Object.assign(world, {
    hold() {
      let release
      held = new Promise((resolve) => (release = resolve))
      return release
    },
    submitMany: (count) => Promise.all(Array.from({ length: count }, () => world.submit())),
    /** One attempt, where the client would try again. It must be answered within the 5 s that the API promises. */
    async send(method, path, body, headers = {}) {
      const reply = await fetch(world.url + path, {
        method,
        headers: { authorization: `Bearer ${secretOf('admin')}`, 'content-type': 'application/json', ...headers },
        body: body && JSON.stringify(body),
        signal: AbortSignal.timeout(5000),
      })
      return { status: reply.status, headers: reply.headers, body: JSON.parse((await reply.text()) || 'null') }
    },
    post: (headers) => world.send('POST', '/v1/tasks', { input: 'Pay.' }, headers),
    isReady: async ({ url } = world) => (await fetch(`${url}/readyz`)).ok,
    allReady: () => Promise.all(world.processes.map((each) => eventually(() => world.isReady(each), { seconds: 40 }))),
    async expectDoneOnce(tasks) {
      for (const task of tasks) {
        expect(await world.settled(task)).toMatchObject({ status: 'completed', output: 'Paid.' })
        const paid = world.calls().filter(({ taskId }) => taskId === task.id)
        expect(paid.map(({ args }) => args.step)).toEqual([0, 1, 2])
      }
      expect(world.processes.filter(({ hasExited }) => hasExited)).toEqual([])
    },
    /** Tasks under way when `havoc` strikes, and tasks submitted after it, are all done once by the same processes. */
    async outlast(havoc, count = 12) {
      const [release, asked] = [world.hold(), world.model.requests.length]
      const tasks = await world.submitMany(count)
      await eventually(() => world.model.requests.length >= asked + 2 * count)
      // A stream outlasts an outage only once it is open.
      const opened = tasks.map(({ id }) => world.client().stream(id))
      const firsts = await Promise.all(opened.map((stream) => stream.next()))
      const streams = opened.map(async (stream, at) => [firsts[at].value, ...(await all(stream))])
      await havoc(release)
      release()
      await world.allReady()
      await world.expectDoneOnce([...tasks, ...(await world.submitMany(count))])
      for (const events of await Promise.all(streams)) {
        const logged = events.filter(({ type }) => type !== 'delta')
        expect(logged.map(({ seq }) => seq)).toEqual(logged.map((_, at) => at + 1))
        expect(logged.at(-1).type).toBe('turn.ended')
      }
    },
    /** Model text is in no log, so a stream has it only if notices get from the workers to the API. */
    async expectLiveText(count = 6) {
      const release = world.hold()
      const streams = (await world.submitMany(count)).map(({ id }) => world.client().stream(id))
      await Promise.all(streams.map((stream) => stream.next()))
      release()
      for (const events of await Promise.all(streams.map(all))) {
        expect(events.flatMap(({ type, text }) => (type === 'delta' ? text : [])).join('')).toBe('Paid.')
      }
    },
  })
}

/** Waits until the replicas have all that their primary has. */
export function replicated(primary) {
  const offset = Number(/master_repl_offset:(\d+)/.exec(primary.command('INFO', 'replication'))[1])
  return eventually(() => Number(/,offset=(\d+)/.exec(primary.command('INFO', 'replication'))?.[1]) >= offset)
}
