// How Pawl grows with a task's length, workers, steps in flight and stored tasks: node scale.mjs [TEST...]
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { chains, inParallel, median, modelStats, round, task } from './lib/figures.mjs'
import { redis, serve } from './lib/pawl.mjs'
import { launch, withServers } from './lib/servers.mjs'

async function complete(pawl, tasks, width = tasks.length) {
  const began = performance.now()
  const endings = await inParallel(tasks, width, async (each) => (await pawl.submit(each, 300)).status)
  assert.deepEqual(new Set(endings), new Set(['completed']))
  return (performance.now() - began) / 1000
}

async function medianMs(times, work) {
  const taken = []
  for (let count = 0; count < times; count++) {
    const began = performance.now()
    await work()
    taken.push(performance.now() - began)
  }
  return median(taken)
}

const redisCpuSeconds = (env) =>
  [...redis(env, 'info', 'cpu').matchAll(/^used_cpu_(?:sys|user):(.*)$/gm)].reduce(
    (sum, [, seconds]) => sum + Number(seconds),
    0,
  )
const cpuSeconds = ({ pid }) =>
  readFileSync(`/proc/${pid}/stat`, 'utf8')
    .split(' ')
    .slice(13, 15)
    .reduce((sum, ticks) => sum + ticks / 100, 0)

const TESTS = {
  async length({ env, start }) {
    const pawl = await start([])
    await complete(pawl, chains(300, { steps: 10 }), 8)
    const gaps = []
    for (const chain of chains(7, { steps: 206 })) {
      await complete(pawl, [chain])
      gaps.push((await modelStats(env, chain.id)).gapsMs)
    }
    const around = (step) => median(gaps.flatMap((each) => each.slice(step - 6, step + 5)))
    return { 'ms between model calls at step 20': around(20), 'ms between model calls at step 200': around(200) }
  },

  /** Two turns of reads and writes, in a window of 32,000 tokens. They end together, so that noise strikes both alike. */
  async marathon({ env, start }) {
    const pawl = await start([], { MARATHON: '1' })
    const [short, long] = [2000, 20_000].map((steps) => task('marathon', { steps }))
    await pawl.submit(long, 0)
    while ((await modelStats(env, long.id)).calls < long.steps - short.steps) await sleep(500)
    await complete(pawl, [short, long])
    const figures = {}
    for (const each of [short, long]) {
      const { id, steps } = each
      const path = `/v1/tasks/${(await pawl.submit(each)).id}/messages?limit=50`
      let cursor = 0
      const turnPage = async () => {
        const { data, next } = await pawl.call('GET', `${path}&cursor=${cursor}`)
        assert.equal(data.length, 50)
        cursor = next
      }
      const [firstMs, nextMs] = [await medianMs(1, turnPage), await medianMs(30, turnPage)]
      cursor = steps * 1.5
      Object.assign(figures, {
        [`ms between model calls at step ${steps}`]: median((await modelStats(env, id)).gapsMs.slice(-1000, -500)),
        [`ms for the first page of messages, ${steps} steps`]: firstMs,
        [`ms for each next page, ${steps} steps`]: nextMs,
        [`ms to jump to a page three quarters through, ${steps} steps`]: await medianMs(1, turnPage),
      })
    }
    return figures
  },

  /** 150 replies at once, each of 400 tokens that come 20 ms apart, and each with a reader. */
  async tokens({ env, start }) {
    const [replies, tokens] = [150, 400]
    const [api, worker] = [await start(['api', 'approver']), await start(['worker'], { PAWL_CONCURRENCY: replies })]
    const relay = await launch([process.execPath, join(import.meta.dirname, 'lib/relay.mjs')], /port (\d+)/, { env })
    async function microseconds(cpu, open) {
      const read = async (at) => {
        await sleep(at * 3)
        const stream = await (await open(task('talk', { tokens, gapMs: 20, latencyMs: 300 }))).text()
        const deltas = stream.match(/^event: delta\n.*/gm).join()
        assert.equal(deltas.match(/word/g).length, tokens)
      }
      const before = cpu()
      await Promise.all([...Array(replies).keys()].map(read))
      return ((cpu() - before) * 1e6) / (replies * tokens)
    }
    const contenders = [
      [
        () => redisCpuSeconds(env) + cpuSeconds(api) + cpuSeconds(worker),
        async (talk) => api.follow((await api.submit(talk, 0)).id),
      ],
      [
        () => cpuSeconds(relay),
        (talk) => fetch(`http://127.0.0.1:${relay.match[1]}`, { method: 'POST', body: JSON.stringify(talk) }),
      ],
    ]
    const costs = [[], []]
    for (let run = 0; run < 5; run++) {
      for (const [at, contender] of contenders.entries()) costs[at].push(await microseconds(...contender))
    }
    await relay.stop()
    const [inPawl, inRelay] = costs.map(median)
    return {
      'µs of CPU for a streamed token, in the worker, Redis and the API': inPawl,
      'The same, in a bare relay': inRelay,
      'Their ratio': inPawl / inRelay,
    }
  },

  async cost({ env, start }) {
    const [api, worker] = [await start(['api', 'approver']), await start(['worker'])]
    await complete(api, chains(500, { steps: 10 }), 64)
    const read = () => [redisCpuSeconds(env), cpuSeconds(worker), cpuSeconds(api)]
    const before = read()
    await complete(api, chains(1000, { steps: 10 }), 64)
    const [inRedis, inWorker, inApi] = read().map((seconds, at) => (seconds - before[at]) * 100)
    return { 'µs of Redis CPU a step': inRedis, 'µs of worker CPU a step': inWorker, 'µs of API CPU a step': inApi }
  },

  async workers({ start }) {
    const api = await start(['api', 'approver'])
    const figures = {}
    for (const [count, more] of [
      [1, 1],
      [2, 1],
      [4, 2],
    ]) {
      for (let added = 0; added < more; added++) await start(['worker'])
      await complete(api, chains(64 * count, { steps: 2, latencyMs: 500 }))
      const tasks = chains(128 * count, { steps: 10, latencyMs: 500 })
      figures[`Steps a second at 500 ms a model call, ${count} × 64 slots`] =
        (tasks.length * 10) / (await complete(api, tasks))
    }
    return figures
  },

  async flight({ env, start }) {
    const [api, worker] = [await start(['api', 'approver']), await start(['worker'], { PAWL_CONCURRENCY: 2000 })]
    await complete(api, chains(2000, { steps: 5, latencyMs: 6000 }))
    assert.equal((await modelStats(env, '')).mostOpen, 2000)
    const [, peak] = /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${worker.pid}/status`, 'utf8'))
    return { 'Peak MB of a worker with 2,000 steps in flight': peak / 1000 }
  },

  async stored({ start }) {
    const api = await start(['api', 'approver'], { PAWL_MAX_BACKLOG: 1_000_000 })
    const submit = (script = 'chain') => api.submit(task(script, { steps: 1 }), 0)
    const fill = async (count, script) => {
      const worker = await start(['worker'])
      await inParallel(Array(count).fill(script), 64, submit)
      const isBusy = async () =>
        (
          await Promise.all(
            ['queued', 'running'].map((status) => api.call('GET', `/v1/tasks?limit=1&status=${status}`)),
          )
        ).some(({ data }) => data.length > 0)
      while (await isBusy()) await sleep(100)
      await worker.stop()
    }
    const time = async (when) => {
      const figures = {}
      for (const path of ['tasks', 'tasks?status=awaiting_approval', 'approvals']) {
        const list = () => api.call('GET', `/v1/${path}${path.includes('?') ? '&' : '?'}limit=50`)
        await medianMs(200, list)
        figures[`ms to list 50 of /v1/${path}, ${when}`] = await medianMs(200, list)
      }
      return { ...figures, [`ms to submit, ${when}`]: await medianMs(200, submit) }
    }
    // As good as empty, but with a page to list. The others warm the process up.
    await fill(50, 'gated')
    await fill(500, 'chain')
    const few = await time('550 stored')
    await fill(10_000, 'gated')
    await fill(90_000, 'chain')
    const { tasks, approvals } = await api.call('GET', '/v1/overview')
    assert.ok(tasks.completed >= 90_000 && approvals.pending >= 10_000)
    return { ...few, ...(await time('100,000 stored')) }
  },
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(TESTS)
for (const name of names) {
  assert.ok(name in TESTS, `There is no test "${name}". Choose from ${Object.keys(TESTS).join(', ')}.`)
  await withServers(['model', 'redis'], async (env) => {
    const started = []
    const start = async (roles, more) => started[started.push(await serve(roles, { ...env, ...more })) - 1]
    const figures = await TESTS[name]({ env, start }).finally(() => Promise.all(started.map((each) => each.stop())))
    for (const [figure, value] of Object.entries(figures)) console.log(`| ${figure} | ${round(value)} |`)
  })
}
