// The person at the gates: fickle about permission, truthful about outcomes.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Approval, Client, Vote } from '#libs/client'
import { isTransient } from '../../../libs/client/error.ts'
import type { Random } from '../random.ts'
import type { RunRecord } from '../record.ts'
import type { Ledger } from './ledger.ts'
import { isConflict } from './users.ts'
import { isFenced, SETTLE_SECONDS, type Write } from './workload.ts'

/** Where the ledger does not fence, they say no only once no attempt can be on its way. */
async function hasHappened(order: string, ledger: Ledger): Promise<boolean> {
  const settledAt = isFenced(order) ? 0 : Date.now() + SETTLE_SECONDS * 1000
  while (!ledger.inquire(order) && Date.now() < settledAt) await sleep(250)
  return ledger.inquire(order)
}

async function voteOn({ kind, args, revision }: Approval, ledger: Ledger, random: Random): Promise<Vote> {
  const { order, amount } = args as Write
  if (kind === 'outcome') return { decision: (await hasHappened(order, ledger)) ? 'happened' : 'retry' }
  const whim = random.about(order).below(4)
  if (whim === 0) return { decision: 'deny', revision }
  return { decision: 'approve', revision, args: whim === 1 ? { order, amount: amount + 1000 } : undefined }
}

/** Decides whatever is pending, for as long as the process lives. A vote that fails is thought out anew. */
export async function attendGates(approver: Client, ledger: Ledger, random: Random, record: RunRecord): Promise<void> {
  const deciding = new Set<string>()
  const shrug = (error: unknown): void => {
    if (!isTransient(error) && !isConflict(error)) record.surprises.push(`The approver said: ${String(error)}`)
  }
  const decide = async (approval: Approval): Promise<void> => {
    const [vote, sentAt] = [await voteOn(approval, ledger, random), Date.now()]
    record.vote(approval, vote)
    await approver.decide(approval.id, vote)
    record.acknowledge(approval.task, sentAt, { type: 'decision', approval: approval.id, vote })
  }
  const round = async (): Promise<void> => {
    for await (const approval of approver.listApprovals()) {
      if (deciding.has(approval.id)) continue
      deciding.add(approval.id)
      void decide(approval)
        .catch(shrug)
        .finally(() => deciding.delete(approval.id))
    }
  }
  for (;;) await Promise.all([round().catch(shrug), sleep(250)])
}
