import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createServer } from './server.ts'
import { onMockClock } from './test-clock.ts'

/** The replies to these passwords, tried in order. */
function attempts(t, tried, { user = 'user1', load = 0 } = {}) {
  const authenticate = createServer({ passwords: new Map([['user1', 'right']]), load })
  return onMockClock(t, async () => {
    const replies = []
    for (const password of tried) replies.push(await authenticate({ user, password }))
    return replies
  })
}

const statuses = (replies) => replies.map(({ status }) => status)

test('the server gives each session its own token', async (t) => {
  const [first, second] = await attempts(t, ['right', 'right'])
  assert.notEqual(first.token, second.token)
})

test('the server refuses a wrong password', async (t) => {
  assert.deepEqual(await attempts(t, ['wrong']), [{ status: 401 }])
})

test('the server refuses an unknown user in the same way', async (t) => {
  assert.deepEqual(await attempts(t, ['right'], { user: 'user2' }), [{ status: 401 }])
})

test('the server locks an account after three failures', async (t) => {
  assert.deepEqual(statuses(await attempts(t, ['a', 'b', 'c', 'right'])), [401, 401, 401, 423])
})

test('the server forgets failures after a success', async (t) => {
  assert.deepEqual(statuses(await attempts(t, ['a', 'b', 'right', 'c', 'right'])), [401, 401, 200, 401, 200])
})

test('the server takes five seconds at most', async (t) => {
  await attempts(t, ['right'], { load: 3 })
  assert.equal(Date.now(), 5000)
})
