import type { JSX } from 'preact'
import { useRef } from 'preact/hooks'
import type { Approval } from '#libs/client'
import { PAGE_OPTIONS } from '../data/pager.ts'
import { usePages } from '../data/use-pages.ts'
import { reveal } from '../derive/format.ts'
import { argumentsLine } from '../derive/json.ts'
import { link, useTitle } from '../shell/route.ts'
import { Pagination } from '../ui/pagination.tsx'
import { Empty, Loaded } from '../ui/states.tsx'
import { Ago } from '../ui/time.tsx'
import { OpenApproval } from './open-approval.tsx'

export function ApprovalsPage({ id }: { id?: string }): JSX.Element {
  const pages = usePages('approvals', (client) => client.listApprovals(PAGE_OPTIONS))
  // What is open never changes by itself, or a click meant for one approval could land on the next.
  const first = useRef<string>(undefined)
  first.current = id ? undefined : (first.current ?? pages.value?.items[0]?.id)
  const open = id ?? first.current
  const next = pages.value?.items.find((approval) => approval.id !== open)?.id
  useTitle('Approvals')
  return (
    <>
      <header class="page-head row">
        <h1 class="grow">Approvals</h1>
        <span class="muted">Oldest first</span>
      </header>
      <div class="inbox" data-shows={id ? 'one' : 'list'}>
        <div class="inbox-list">
          <div class="scroll">
            <Loaded from={pages}>
              {({ items }) =>
                items.length > 0 ? (
                  items.map((approval) => <Row key={approval.id} approval={approval} isOpen={approval.id === open} />)
                ) : (
                  <Empty icon="gate" title="Nothing waits for you">
                    <p>Calls that need permission, and writes whose outcome is unknown, appear here.</p>
                  </Empty>
                )
              }
            </Loaded>
          </div>
          <Pagination pages={pages} />
        </div>
        {open && <OpenApproval key={open} id={open} next={next} refreshList={pages.refresh} />}
      </div>
    </>
  )
}

function Row({ approval, isOpen }: { approval: Approval; isOpen: boolean }): JSX.Element {
  const { id, kind, tool, args, agent, owner, quorum, decisions, requestedAt } = approval
  return (
    <a class="inbox-row" href={link('approvals', id)} aria-current={isOpen ? 'true' : undefined} data-row>
      <span class="row">
        <code class="tool grow clip">{tool}</code>
        <span class="muted small">
          <Ago at={requestedAt} />
        </span>
      </span>
      <code class="clip muted">{reveal(argumentsLine(args))}</code>
      <span class="row">
        <span class="grow clip muted small">
          {agent} · for {owner}
        </span>
        {quorum > 1 && (
          <span class="tag">
            {decisions.length} of {quorum}
          </span>
        )}
        {kind === 'outcome' && <span class="badge warn">Outcome unknown</span>}
      </span>
    </a>
  )
}
