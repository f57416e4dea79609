// The store in the test's own process.
import { openStore } from '#libs/store'
import { afterTest } from './processes.ts'

export const TRACE = { traceId: '1'.repeat(32), spanId: '1'.repeat(16), sampled: false }
export const USER = { actor: 'user:app' }

export async function testStore(url, options = {}) {
  const log = { warn: () => undefined, error: () => undefined }
  const store = await openStore({ url, namespace: 'pawl', leaseMs: 1500, maxBacklog: 1000, log, ...options })
  afterTest(() => store.close())
  return store
}

export const submitTo = (store, fields = {}, authority = USER) =>
  store.tasks.submit(
    { agent: 'main', input: 'Begin.', owner: 'app', group: 'app', metadata: {}, trace: TRACE, ...fields },
    authority,
  )
