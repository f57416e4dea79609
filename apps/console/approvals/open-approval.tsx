import type { JSX } from 'preact'
import { usePoll } from '../data/use-poll.ts'
import { link } from '../shell/route.ts'
import { Icon } from '../ui/icon.tsx'
import { LongText } from '../ui/long-text.tsx'
import { Labelled } from '../ui/panel.tsx'
import { Loaded } from '../ui/states.tsx'
import { ApprovalCard } from './approval-card.tsx'

export function OpenApproval({
  id,
  next,
  refreshList,
}: {
  id: string
  next?: string
  refreshList: () => void
}): JSX.Element {
  const polled = usePoll(id, (client, signal) => client.getApproval(id, { signal }), 3000)

  function refresh(): void {
    polled.refresh()
    refreshList()
  }

  return (
    <div class="inbox-open scroll padded">
      <a class="back" href={link('approvals')}>
        <Icon name="left" /> All approvals
      </a>
      <Loaded from={polled}>
        {(approval) => (
          <>
            <ApprovalCard approval={approval} refresh={refresh} showsTask />
            {approval.status !== 'pending' && next && (
              <a class="button primary" href={link('approvals', next)}>
                Next approval <Icon name="right" />
              </a>
            )}
            <Request task={approval.task} />
          </>
        )}
      </Loaded>
    </div>
  )
}

function Request({ task }: { task: string }): JSX.Element {
  const polled = usePoll(task, (client, signal) => client.getTask(task, { signal }))
  return (
    <Labelled label="The task began with">
      <Loaded from={polled}>
        {({ input }) => (
          <div class="bubble">
            <LongText text={input} />
          </div>
        )}
      </Loaded>
    </Labelled>
  )
}
