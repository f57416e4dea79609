// A scripted Chat Completions server. The first user message is the task: { id, script, steps, latencyMs? }.
// GET /stats/PREFIX tells of the tasks whose ids begin so.
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'

// Given the number of results so far, each gives the next [tool, args], or nothing for the answer.
const SCRIPTS = {
  chain: (done, steps) => done < steps - 1 && ['echo', { n: done }],
  crash: (done) =>
    [
      ['echo', { n: 0 }],
      ['effect', { sleepMs: 3000 }],
    ][done],
  twice: (done) => done < 2 && ['effect', { sleepMs: 0 }],
  spin: () => ['fail', {}],
  gated: () => ['pay', {}],
}
const tasks = new Map()
const open = { now: 0, most: 0 }
let serial = 0

function statsUnder(prefix) {
  const all = [...tasks].flatMap(([id, stats]) => (id.startsWith(prefix) ? stats : []))
  return { calls: all.reduce((sum, { calls }) => sum + calls, 0), gapsMs: all[0]?.gapsMs, mostOpen: open.most }
}

async function complete(request, response) {
  const arrivedAt = performance.now()
  const body = await json(request)
  if (!body.stream) throw new Error('Every contender must stream.')
  const task = JSON.parse(body.messages.find(({ role }) => role === 'user').content)
  const stats = tasks.get(task.id) ?? { calls: 0, gapsMs: [] }
  tasks.set(task.id, stats)
  // From the end of one reply to the first bytes of the next request.
  if (stats.calls++ > 0) stats.gapsMs.push(arrivedAt - stats.repliedAt)
  open.most = Math.max(open.most, ++open.now)
  if (task.latencyMs) await sleep(task.latencyMs)
  open.now--

  const done = body.messages.filter(({ role }) => role === 'tool').length
  const [name, args] = SCRIPTS[task.script](done, task.steps) || []
  const head = { id: `chatcmpl-${++serial}`, object: 'chat.completion.chunk', created: 0, model: body.model }
  const send = (chunk) => response.write(`data: ${JSON.stringify({ ...head, ...chunk })}\n\n`)
  const delta = (fields, finish = null) => send({ choices: [{ index: 0, delta: fields, finish_reason: finish }] })
  response.setHeader('content-type', 'text/event-stream')
  if (name) {
    const call = { index: 0, id: `call_${++serial}`, type: 'function', function: { name, arguments: '' } }
    delta({ role: 'assistant', content: null, tool_calls: [call] })
    delta({ tool_calls: [{ index: 0, function: { arguments: JSON.stringify(args) } }] })
  } else {
    delta({ role: 'assistant', content: 'done' })
    delta({ content: ` ${done}` })
  }
  delta({}, name ? 'tool_calls' : 'stop')
  if (body.stream_options?.include_usage)
    send({ choices: [], usage: { prompt_tokens: 1, completion_tokens: 1, total_tokens: 2 } })
  response.end('data: [DONE]\n\n')
  stats.repliedAt = performance.now()
}

createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
  if (request.method === 'GET') return response.end(JSON.stringify(statsUnder(request.url.split('/').pop())))
  complete(request, response).catch(({ message }) =>
    response.writeHead(400).end(JSON.stringify({ error: { message } })),
  )
}).listen({ port: process.argv[2], host: '127.0.0.1', backlog: 4096 }, () => console.log('listening'))
