import type { Approval, Vote } from '#libs/client'
import { type Action, useAction } from '../data/use-action.ts'

export interface FormProps {
  approval: Approval
  refresh: () => void
}

/** A vote is for the revision that was on the screen, unless it names another. */
export function useVote({
  approval,
  refresh,
}: FormProps): Action & { cast: (click: MouseEvent, vote: () => Vote) => void } {
  const action = useAction()
  function cast(click: MouseEvent, vote: () => Vote): void {
    // The second half of a double click could land on an approval that has just moved into this place.
    if (click.detail > 1) return
    action.run(async (client) => {
      await client.decide(approval.id, { revision: approval.revision, ...vote() }).finally(refresh)
    })
  }
  return { ...action, cast }
}
