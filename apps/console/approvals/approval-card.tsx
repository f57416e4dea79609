import type { JSX } from 'preact'
import type { Approval } from '#libs/client'
import { reveal, words } from '../derive/format.ts'
import { pretty } from '../derive/json.ts'
import { link } from '../shell/route.ts'
import { Code } from '../ui/code.tsx'
import { LongText } from '../ui/long-text.tsx'
import { Facts, Labelled } from '../ui/panel.tsx'
import { Notice } from '../ui/states.tsx'
import { StatusBadge } from '../ui/status.tsx'
import { Ago } from '../ui/time.tsx'
import { OutcomeForm } from './outcome-form.tsx'
import { PermissionForm } from './permission-form.tsx'

interface Props {
  approval: Approval
  refresh: () => void
  showsTask: boolean
}

export function ApprovalCard({ approval, refresh, showsTask }: Props): JSX.Element {
  const { kind, tool, args, preview, status, revision, decisions, quorum, expiresAt, reason } = approval
  const isPending = status === 'pending'
  const Form = kind === 'outcome' ? OutcomeForm : PermissionForm
  const facts = {
    Task: showsTask && (
      <a href={link('tasks', approval.task)}>
        {approval.agent}, for {approval.owner}
      </a>
    ),
    Asked: <Ago at={approval.requestedAt} />,
    Expires: isPending && expiresAt && <Ago at={expiresAt} />,
    Approvers: approval.approvers?.join(', '),
    Votes: quorum > 1 && `${decisions.filter(({ decision }) => decision === 'approve').length} of ${quorum}`,
    Covers: reveal(approval.covers?.join(', ') ?? ''),
  }
  return (
    <section
      class={`approval card ${isPending ? (kind === 'outcome' ? 'warn' : 'ask') : 'neutral'}`}
      aria-label={`Approval of ${tool}`}
    >
      <header>
        <div class="row">
          <h2 class="grow">
            {kind === 'outcome' ? (
              <>
                Did <code>{tool}</code> take effect?
              </>
            ) : (
              <>
                Allow <code>{tool}</code> to run?
              </>
            )}
          </h2>
          {!isPending && (
            <span role="status">
              <StatusBadge status={status} />
            </span>
          )}
        </div>
        <Facts of={facts} />
      </header>
      <div class="stack">
        {kind === 'outcome' && isPending && (
          <p>
            This write began, and nobody knows how it ended. Running it again could do it twice, so Pawl will not guess.
            Look in the system that it writes to, then say what you found.
          </p>
        )}
        {reason && (
          <Labelled label="What Pawl saw">
            <LongText text={reason} />
          </Labelled>
        )}
        {revision > 1 && isPending && (
          <Notice tone="warn">
            The arguments were corrected, and earlier votes have lapsed. This is revision {revision}.
          </Notice>
        )}
        {preview && (
          <Labelled label="Preview">
            <Code text={preview} first={64_000} />
          </Labelled>
        )}
        <Labelled label="Arguments">
          <Code text={pretty(args)} first={64_000} />
        </Labelled>
        {decisions.map(({ by, decision, comment, at }) => (
          <div key={by}>
            <strong>{by}</strong>: {words(decision).toLowerCase()}{' '}
            <span class="muted">
              <Ago at={at} />
            </span>
            {comment && (
              <div class="detail">
                <LongText text={comment} />
              </div>
            )}
          </div>
        ))}
        {isPending && <Form approval={approval} refresh={refresh} />}
      </div>
    </section>
  )
}
