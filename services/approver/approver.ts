// The approver's work in the background.
import { Refusal, tendGates } from '#libs/loop'
import type { Chore, ChoreVerdict, Store } from '#libs/store'

export interface Approver {
  stop(deadline: AbortSignal): Promise<void>
}

type Work = (chore: Chore) => Promise<ChoreVerdict | undefined>

const SLOTS = 128

/** `more` is the work of further kinds of chore, by kind. */
export function startApprover({ store }: { store: Store }, more: Readonly<Record<string, Work>> = {}): Approver {
  const kinds = new Map<string, Work>([
    // The commit that it makes says when the gates are next due.
    ['gates', ({ task }) => store.tasks.apply(task, tendGates, { actor: 'system' }).then(() => undefined)],
    ...Object.entries(more),
  ])
  const work: Work = async (chore) => {
    try {
      // A kind that a later release added is left for that release.
      return await kinds.get(chore.name.split('/')[0] ?? '')?.(chore)
    } catch (error) {
      if (error instanceof Refusal) return undefined
      throw error
    }
  }
  const pool = store.consume('chore', SLOTS, store.chores.handler(work))
  return {
    async stop(deadline) {
      await Promise.race([pool.drain(), new Promise((resolve) => deadline.addEventListener('abort', resolve))])
    },
  }
}
