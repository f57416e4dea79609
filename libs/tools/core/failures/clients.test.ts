// Real clients, failing against servers on this machine.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import http from 'node:http'
import net from 'node:net'
import { text } from 'node:stream/consumers'
import { promisify } from 'node:util'
import grpc from '@grpc/grpc-js'
import axios from 'axios'
import { Redis } from 'ioredis'
import nodeFetch from 'node-fetch'
import pg from 'pg'
import * as undici from 'undici'
import { run, verdict } from '../../test/setup.ts'

const host = '127.0.0.1'
const cleanUps = []
afterAll(() => Promise.all(cleanUps.map((cleanUp) => cleanUp())))

async function listen(server) {
  server.on('connection', (socket) => cleanUps.push(() => socket.destroy())).listen(0, host)
  cleanUps.push(() => server.close())
  await once(server, 'listening')
  return server.address().port
}

const judged = async (write, fields = {}) => verdict(await run({ run: write, ...fields }))
const strictly = (write) => judged(write, { strictErrors: true })

/** As careless code does: whatever happened is lost behind words of its own. */
const inOwnWords = (send) => () => send().finally(() => Promise.reject(new Error('Payment failed')))

let origin
let closedPort
const shop = http.createServer(({ url }, response) => {
  if (url === '/stall') return shop.emit('stalled', response)
  if (url === '/cut') return response.destroy()
  if (url === '/half') return response.write('{', () => response.destroy())
  if (url === '/402-half') return response.writeHead(402).write('{', () => response.destroy())
  response.writeHead(Number(url.slice(1)), { location: `http://${host}:${closedPort}` }).end()
})

beforeAll(async () => {
  origin = `http://${host}:${await listen(shop)}`
  const gone = net.createServer()
  closedPort = await listen(gone)
  await once(gone.close(), 'close')
})

const nodeRequest = (url, options) =>
  new Promise((resolve, reject) => http.request(url, options, resolve).on('error', reject).end()).then(text)

describe.each([
  ['fetch', async (url, options) => (await fetch(url, options)).text()],
  ['undici', async (url, options) => (await undici.request(url, options)).body.text()],
  ['axios', (url, options) => axios({ url, proxy: false, ...options })],
  ['node-fetch', async (url, options) => (await nodeFetch(url, options)).text()],
  ['node:http', nodeRequest],
])('a write by %s that hides its error', (_name, send) => {
  const post = (url, signal?) => inOwnWords(() => send(url, { method: 'POST', signal }))

  test.each([
    ['/201', 'error', 'threw'],
    ['/303', 'threw', 'threw'],
    ['/402', 'error', 'error'],
    ['/402-half', 'error', 'error'],
    ['/504', 'threw', 'threw'],
    ['/cut', 'timeout', 'timeout'],
    ['/half', 'timeout', 'timeout'],
  ])('is judged by the answer %s', async (path, ...expected) => {
    expect([await judged(post(origin + path)), await strictly(post(origin + path))]).toEqual(expected)
  })

  test('may yet land if it gave up waiting, and spoils no write beside it', async () => {
    const patience = new AbortController()
    const stalled = once(shop, 'stalled')
    const slow = judged(post(`${origin}/stall`, patience.signal))
    await stalled
    expect(await strictly(post(`${origin}/402`))).toBe('error')
    patience.abort()
    expect(await slow).toBe('timeout')
  })

  test('is an error if it never connected, or only read', async () => {
    const [refused, read] = [post(`http://${host}:${closedPort}`), inOwnWords(() => send(`${origin}/504`, {}))]
    expect([await judged(refused), await judged(read)]).toEqual(['error', 'error'])
    expect(await strictly(() => send(`http://${host}:${closedPort}`, { method: 'POST' }))).toBe('error')
  })
})

describe('requests', () => {
  test('that wait for one shared socket are each counted for their own write', async () => {
    const agent = new http.Agent({ keepAlive: true, maxSockets: 1 })
    const post = (path) => strictly(inOwnWords(() => nodeRequest(origin + path, { method: 'POST', agent })))
    const verdicts = await Promise.all(['/402', '/504', '/402', '/cut', '/402'].map(post))
    expect(verdicts).toEqual(['error', 'threw', 'error', 'timeout', 'error'])
  })

  test('count even if the write throws as it makes them', async () => {
    const stalled = once(shop, 'stalled')
    const pay = () => Promise.all([fetch(`${origin}/stall`, { method: 'POST' }), Promise.reject(new Error('No.'))])
    expect(await judged(pay)).toBe('timeout')
    await stalled
  })

  test('do not count if TLS could not be set up', async () => {
    const url = origin.replace('http', 'https')
    const sends = [() => fetch(url, { method: 'POST' }), () => axios.post(url, {}, { proxy: false })]
    expect(await Promise.all(sends.map((send) => judged(inOwnWords(send))))).toEqual(['error', 'error'])
  })

  // In a process of its own, since a write that another test file left hanging keeps this one's channels subscribed.
  test('are watched only while a write runs', async () => {
    const program = `import { hasSubscribers } from 'node:diagnostics_channel'
      import { run } from '${new URL('../../test/setup.ts', import.meta.url)}'
      const isWatching = () => hasSubscribers('undici:request:create')
      const during = async (effect) => (await run({ effect, run: isWatching })).outcome.result
      console.log(JSON.stringify([await during('write'), await during('read'), isWatching()]))`
    const args = ['--import', 'tsx', '--conditions', 'pawl-source', '--input-type=module', '--eval', program]
    const { stdout } = await promisify(execFile)(process.execPath, args)
    expect(JSON.parse(stdout)).toEqual(['true', 'false', false])
  })
})

/** It answers the handshake with `welcome`, and meets the write with `fault`. */
const serverThat = (fault, write, welcome) =>
  listen(
    net.createServer((socket) =>
      socket.on('data', (data) => (write.test(data) ? fault(socket) : socket.write(welcome))),
    ),
  )
const stall = () => {}
const hangUp = (socket) => socket.destroy()

describe('a write by another protocol', () => {
  const AUTHENTICATED_AND_READY = Buffer.from('5200000008000000005a0000000549', 'hex')
  const insert = (port, options?) => async () => {
    const client = new pg.Client({ host, port, user: 'clerk', ssl: false, ...options }).on('error', () => {})
    await client.connect()
    await client.query('INSERT INTO payments DEFAULT VALUES')
  }

  test('pg', async () => {
    const serve = (fault) => serverThat(fault, /INSERT/, AUTHENTICATED_AND_READY)
    expect(await judged(insert(await serve(stall), { query_timeout: 20 }))).toBe('timeout')
    expect(await judged(insert(await serve(hangUp)))).toBe('threw')
    expect(await strictly(insert(closedPort))).toBe('error')
  })

  test.each([
    [stall, { commandTimeout: 20 }, 'timeout'],
    [hangUp, {}, 'threw'],
    [hangUp, { retryStrategy: () => 1, maxRetriesPerRequest: 0 }, 'timeout'],
  ])('ioredis (%#)', async (fault, options, expected) => {
    const port = await serverThat(fault, /incr/i, '+OK\r\n')
    const plain = { protocol: 2, retryStrategy: null, enableReadyCheck: false, disableClientInfo: true }
    const redis = new Redis({ host, port, ...plain, ...options }).on('error', () => {})
    expect(await judged(() => redis.incr('balance'))).toBe(expected)
    redis.disconnect()
  })

  test('gRPC', async () => {
    const same = (bytes) => bytes
    const server = new grpc.Server()
    server.register('/Bank/Stall', stall, same, same, 'unary')
    server.register('/Bank/Decline', (_, answer) => answer({ code: 9, details: 'No funds.' }), same, same, 'unary')
    server.register('/Bank/Crash', () => server.forceShutdown(), same, same, 'unary')
    const port = await promisify(server.bindAsync.bind(server))(`${host}:0`, grpc.ServerCredentials.createInsecure())
    const pay = (port, method, options) => () => {
      const client = new grpc.Client(`${host}:${port}`, grpc.credentials.createInsecure(), {
        'grpc.enable_http_proxy': 0,
      })
      cleanUps.push(() => client.close())
      return promisify(client.makeUnaryRequest.bind(client))(`/Bank/${method}`, same, same, Buffer.from('5'), options)
    }
    expect(await judged(pay(port, 'Decline', {}))).toBe('error')
    expect(await judged(pay(port, 'Stall', { deadline: Date.now() + 20 }))).toBe('timeout')
    expect(await judged(pay(port, 'Crash', {}))).toMatch(/threw|timeout/)
    expect(await strictly(pay(closedPort, 'Decline', {}))).toBe('error')
  })

  test('a child process', async () => {
    const command = (file, args, options?) => () => promisify(execFile)(file, args, options)
    expect(await judged(command('sleep', ['60'], { timeout: 20 }))).toBe('timeout')
    expect(await judged(command('sh', ['-c', 'kill -9 $$']))).toBe('timeout')
    expect([await judged(command('false', [])), await strictly(command('false', []))]).toEqual(['error', 'threw'])
    expect(await strictly(command('no-such-program', []))).toBe('error')
  })
})
