import { randomUUID } from 'node:crypto'

/** Under load, a request waits this long for its password to be checked. */
export const SLOWEST_REPLY_MS = 5000
const SESSION_SECONDS = 3600
const MAX_FAILURES = 3

/** `load` is from 0, idle, to 1. */
export function createServer({ passwords, load = 0 }) {
  const failures = new Map()
  return async function authenticate({ user, password }) {
    await new Promise((resolve) => setTimeout(resolve, Math.min(load, 1) * SLOWEST_REPLY_MS))
    const failed = failures.get(user) ?? 0
    if (failed >= MAX_FAILURES) return { status: 423 }
    const matches = passwords.has(user) && passwords.get(user) === password
    failures.set(user, matches ? 0 : failed + 1)
    return matches ? { status: 200, token: randomUUID(), expiresIn: SESSION_SECONDS } : { status: 401 }
  }
}
