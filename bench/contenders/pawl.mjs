// Pawl, with all three services in one process.
import { redis, serve } from '../lib/pawl.mjs'

const MEMORY = `local bytes = 0
for _, key in ipairs(redis.call('keys', '*')) do bytes = bytes + redis.call('memory', 'usage', key, 'samples', 0) end
return bytes`

export default async ({ inFlight }) => {
  const pawl = await serve([], { ...process.env, PAWL_CONCURRENCY: inFlight })
  async function run(task) {
    const { status, reason, output } = await pawl.submit(task)
    return status === 'completed' ? output : `${status} ${reason ?? ''}`.trim()
  }
  return {
    run,
    // The interrupted write has no `reconcile`, so Pawl asks. This answers as the person would.
    async resume(task) {
      await run(task)
      for (const { id } of (await pawl.call('GET', '/v1/approvals')).data) {
        await pawl.call('POST', `/v1/approvals/${id}/decision`, { decision: 'happened', comment: 'ok' })
      }
      return run(task)
    },
    // Indexes and overheads included: a stricter count than the peers get.
    bytes: async () => Number(redis(process.env, 'eval', MEMORY, '0')),
  }
}
