// The approver's work in the background. Each chore is durable, and named `kind/task`.
import { Refusal, tendGates } from '#libs/loop'
import type { Handler, Store } from '#libs/store'

export interface Approver {
  stop(deadline: AbortSignal): Promise<void>
}

const SLOTS = 64

export function startApprover({ store }: { store: Store }): Approver {
  const handle: Handler = async ({ name }) => {
    const [kind, taskId = ''] = name.split('/')
    // A chore of a kind that a later release added is left for that release.
    if (kind !== 'gates') return undefined
    try {
      await store.tasks.apply(taskId, tendGates, { actor: 'system' })
      return undefined
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      return error.kind === 'not_found' ? 'done' : undefined
    }
  }
  const pool = store.consume('chore', SLOTS, handle)
  return {
    async stop(deadline) {
      await Promise.race([pool.drain(), new Promise((resolve) => deadline.addEventListener('abort', resolve))])
    },
  }
}
