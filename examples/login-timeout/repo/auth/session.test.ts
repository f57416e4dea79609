import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createServer } from './server.ts'
import { isActive, login } from './session.ts'
import { onMockClock } from './test-clock.ts'

const serverAt = (load) => createServer({ passwords: new Map([['user1', 'right']]), load })
const signIn = (t, server, user = 'user1', password = 'right') => onMockClock(t, () => login(server, user, password))

const SESSION = { status: 200, token: 'mock', expiresIn: 60 }
const answersAfter = (ms, reply) => () => new Promise((resolve) => setTimeout(resolve, ms, reply))
const hungServer = answersAfter(4000, SESSION)

test('signs in when the server is idle', async (t) => {
  assert.ok((await signIn(t, serverAt(0))).token)
})

test('signs in when the server is at its slowest', async (t) => {
  assert.ok((await signIn(t, serverAt(1))).token)
})

test('gives up on a server that hangs', async (t) => {
  await assert.rejects(signIn(t, hungServer), { code: 'timeout', message: 'No answer within 3 s.' })
})

test('ignores case and spaces in the user name', async (t) => {
  assert.ok((await signIn(t, serverAt(0), ' User1 ')).token)
})

test('reports a wrong password', async (t) => {
  await assert.rejects(signIn(t, serverAt(0), 'user1', 'wrong'), { code: 'wrong_password' })
})

test('reports a locked account', async (t) => {
  await assert.rejects(signIn(t, answersAfter(0, { status: 423 })), { code: 'locked' })
})

test('reports a failing server', async (t) => {
  await assert.rejects(signIn(t, answersAfter(0, { status: 500 })), { code: 'unavailable' })
})

test('does not send an empty password', async (t) => {
  const server = t.mock.fn()
  await assert.rejects(signIn(t, server, 'user1', ''), { code: 'incomplete' })
  assert.equal(server.mock.callCount(), 0)
})

test('a new session is active', async (t) => {
  assert.equal(isActive(await signIn(t, answersAfter(0, SESSION))), true)
})

test('a session ends when the server said it would', async (t) => {
  const session = await signIn(t, answersAfter(0, SESSION))
  t.mock.timers.tick(60_000)
  assert.equal(isActive(session), false)
})
