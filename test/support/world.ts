// Pawl as it is deployed: a Redis, `pawl serve` processes and a config file. The test plays the model and the tools' back end.
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { join } from 'node:path'
import { json } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { createClient } from '#libs/client'
import { startScriptedModel } from '#libs/model'
import { afterTest, eventually, scratchDirectory, startProcess, startRedis } from './processes.ts'

export { afterTest, beforeAllTests, deferred, eventually } from './processes.ts'

export const PAWL = fileURLToPath(new URL('../../dist/apps/cli/main.js', import.meta.url))

const KEYS = { admin: 'admin', lead: 'approve', second: 'approve', app: 'submit', otherApp: 'submit' }
export const secretOf = (name) => `secret-of-${name}-for-tests`

/** A scripted reply that calls tools, each given as `[name, args]` or a name. */
export const calling = (...calls) => ({
  calls: calls.map((call) => [call].flat()).map(([name, args]) => ({ name, args })),
})

/** One script for tasks that share a world: each task's input names its own. */
export const byInput = (scripts) => (request) => {
  const script = scripts[request.messages.find(({ role }) => role === 'user').content]
  return typeof script === 'function' ? script(request) : script?.[request.step]
}

export const forever = () => new Promise(() => {})

export async function all(iterable) {
  const items = []
  for await (const item of iterable) items.push(item)
  return items
}

/** Serves `handle` on loopback until the test ends, and gives its address. */
export async function listen(handle) {
  const server = createServer({ keepAliveTimeout: 60_000 }, handle).listen(0, '127.0.0.1')
  await once(server, 'listening')
  afterTest(() => server.close().closeAllConnections())
  return `http://127.0.0.1:${server.address().port}`
}

// In a config's text, `backend(name)` is a function that the test's `backend[name]` answers, and `remote(name, fields)` a tool that runs it.
const prelude = (url) => `import { z } from 'pawl'
const backend = (name) => async (args, { taskId, idempotencyKey, signal } = {}) => {
  const body = JSON.stringify({ name, args, taskId, idempotencyKey, pid: process.pid })
  const answer = await (await fetch('${url}', { method: 'POST', body, signal })).json()
  if ('thrown' in answer) throw Object.assign(new Error(answer.thrown.message), answer.thrown)
  return answer.value
}
const remote = (name, fields) => ({ name, description: name, parameters: z.looseObject({}), run: backend(name), ...fields })
`

/**
 * - `script`: the model's (see `pawl/testing`).
 * - `agent`: the fields of the agent `main`, as source text. `agents` and `config` add fields likewise.
 * - `backend`: functions by name, given `(args, { count, taskId, idempotencyKey, pid, hungUp })`. `count` is from 1.
 * - `processes`: the roles of each `pawl serve`. The first has the API.
 */
export async function createWorld({
  script = ['Done.'],
  backend = {},
  processes = [''],
  env = {},
  redis: given,
  ...config
} = {}) {
  const directory = scratchDirectory()
  const redis = given ?? (await startRedis())
  const model = await startScriptedModel(script)
  afterTest(() => model.close())
  const calls = []
  const backendUrl = await listen(async (request, response) => {
    const call = await json(request).catch(() => undefined)
    if (!call) return
    calls.push(call)
    const count = calls.filter(({ name }) => name === call.name).length
    try {
      const value = await backend[call.name](call.args, { ...call, count, hungUp: once(response, 'close') })
      response.end(JSON.stringify({ value }))
    } catch (error) {
      response.end(JSON.stringify({ thrown: { ...error, message: error.message } }))
    }
  })

  const world = {
    directory,
    redis,
    model,
    /** The API's address. */
    url: '',
    processes: [],
    /** The calls that reached the back end. */
    calls: (name) => calls.filter((call) => call.name === (name ?? call.name)),
    /** The names of those that one task made. */
    callsOf: ({ id }) => calls.filter(({ taskId }) => taskId === id).map(({ name }) => name),
    /** The model's requests for the task with this input. */
    requestsOf: ({ input }) =>
      model.requests.filter(({ messages }) => messages.find(({ role }) => role === 'user').content === input),
    called: (name, times = 1) =>
      eventually(() => world.calls(name)[times - 1], { explain: () => `call ${times} of ${name}` }),

    /** Writes the config that processes started from now on load. */
    configure({ agent = '', agents = '', config: more = '' }) {
      const main = agent === null ? '' : `main: { model: 'scripted', instructions: 'Work.', ${agent} },`
      const text = `${prelude(backendUrl)}export default { agents: { ${main} ${agents} }, ${more} }\n`
      writeFileSync(join(directory, 'pawl.config.mjs'), text)
    },
    pawl(args, more = {}) {
      const settings = {
        PATH: process.env.PATH,
        HOME: directory,
        REDIS_URL: redis.url,
        PAWL_KEYS: Object.entries(KEYS)
          .map(([name, role]) => `${name}:${role}:${secretOf(name)}`)
          .join(),
        PAWL_LEASE_MS: '1500',
        PAWL_URL: world.url,
        PAWL_KEY: secretOf('admin'),
        OPENAI_BASE_URL: model.url,
        OPENAI_API_KEY: 'key-of-the-scripted-model',
        PORT: '0',
      }
      return startProcess(process.execPath, [PAWL, ...args], { cwd: directory, env: { ...settings, ...env, ...more } })
    },
    /** Starts a `pawl serve`. If it has the API, the world talks to it from now on. */
    async serve(roles = '', more = {}) {
      const served = world.pawl(['serve', ...roles.split(' ').filter(Boolean)], more)
      const [line] = await served.prints(/^.*"listening".*$/m)
      const { url } = JSON.parse(line)
      if (roles === '' || roles.includes('api')) world.url = url
      return Object.assign(served, { url })
    },

    client: (name = 'admin') => createClient({ url: world.url, key: secretOf(name) }),
    submit: (input = 'Begin.', fields = {}) => world.client().createTask({ agent: 'main', input, ...fields }),
    /** Submits, and waits until the task rests or needs a person. */
    run: (input = 'Begin.', fields = {}) =>
      world.client().createTask({ agent: 'main', input, ...fields }, { wait: 30 }),
    reply: ({ id }, input) => world.client().sendMessage(id, { input }, { wait: 30 }),
    /** Waits until the task has one of these statuses, by default a resting one. */
    async settled({ id }, ...statuses) {
      const wanted = statuses.length > 0 ? statuses : ['completed', 'blocked', 'failed', 'cancelled']
      let task
      const probe = async () => {
        task = await world.client().getTask(id)
        return wanted.includes(task.status) && task
      }
      return eventually(probe, { seconds: 40, explain: () => `${wanted.join(' or ')}, not ${JSON.stringify(task)}` })
    },
    events: async ({ id }, type) =>
      (await all(world.client().listEvents(id))).filter((event) => event.type === (type ?? event.type)),
    statuses: async (task) => (await world.events(task, 'tool.finished')).map(({ status }) => status),
    approvals: ({ id }, count = 1) =>
      eventually(async () => {
        const pending = await all(world.client().listApprovals({ task: id }))
        return pending.length >= count && pending
      }),
    decide: ({ id }, decision, fields = {}, name = 'lead') => world.client(name).decide(id, { decision, ...fields }),
  }
  afterTest(() => expect(model.faults).toEqual([]))
  world.configure(config)
  world.processes = await Promise.all(processes.map((roles) => world.serve(roles)))
  return world
}
