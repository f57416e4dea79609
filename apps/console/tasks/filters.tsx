import type { JSX } from 'preact'
import type { TaskFilter } from '#libs/client'
import { everything } from '../data/pager.ts'
import { usePoll } from '../data/use-poll.ts'
import { words } from '../derive/format.ts'
import { go, link, type Route } from '../shell/route.ts'
import { Tabs } from '../ui/tabs.tsx'

const STATUSES = [
  '',
  'queued',
  'running',
  'waiting',
  'awaiting_approval',
  'completed',
  'blocked',
  'failed',
  'cancelled',
]

export function Filters({ filter }: { filter: TaskFilter }): JSX.Element {
  const { value: agents = [] } = usePoll('agents', (client, signal) => everything(client.listAgents({ signal })))
  const names = new Set([...agents.map(({ name }) => name), ...(filter.agent ? [filter.agent] : [])])
  const changed = (change: Route['query']): string => link('tasks', undefined, { ...filter, ...change })
  const choices = STATUSES.map((status) => ({ name: status, label: words(status || 'all'), href: changed({ status }) }))

  function open({ key, currentTarget }: KeyboardEvent & { currentTarget: HTMLInputElement }): void {
    if (key === 'Enter' && currentTarget.value.trim()) go(link('tasks', currentTarget.value.trim()))
  }

  return (
    <div class="filters">
      <Tabs label="Status" look="tabs" current={filter.status ?? ''} choices={choices} />
      <div class="row">
        {filter.parent && (
          <a class="button" href={changed({ parent: undefined })} title="Remove this filter">
            Children of a task ×
          </a>
        )}
        <select
          aria-label="Agent"
          value={filter.agent ?? ''}
          onChange={(event) => go(changed({ agent: event.currentTarget.value }))}
        >
          <option value="">All agents</option>
          {[...names].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
        <input
          key={filter.group}
          aria-label="Group"
          placeholder="Group"
          defaultValue={filter.group}
          onChange={(event) => go(changed({ group: event.currentTarget.value.trim() }))}
        />
        <input aria-label="Open a task by its id" placeholder="Open by id" data-entry onKeyDown={open} />
      </div>
    </div>
  )
}
