import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as api from './index.ts'
import { onMockClock } from './test-clock.ts'

test('the public API has these functions, with so many parameters', () => {
  const shape = Object.entries(api).map(([name, value]) => `${name}/${value.length}`)
  assert.deepEqual(shape, ['LoginError/2', 'createServer/1', 'isActive/1', 'login/3'])
})

test('the public API gives a session as a token and an expiry', async (t) => {
  const server = api.createServer({ passwords: new Map([['user1', 'right']]) })
  const session = await onMockClock(t, () => api.login(server, 'user1', 'right'))
  assert.deepEqual(Object.keys(session), ['token', 'expiresAt'])
})
