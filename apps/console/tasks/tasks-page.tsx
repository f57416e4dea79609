import type { JSX } from 'preact'
import type { Status } from '../api.ts'
import { PAGE_OPTIONS } from '../data/pager.ts'
import { usePages } from '../data/use-pages.ts'
import { link, type Route, useTitle } from '../shell/route.ts'
import { Icon } from '../ui/icon.tsx'
import { Pagination } from '../ui/pagination.tsx'
import { Empty, Loaded } from '../ui/states.tsx'
import { Filters } from './filters.tsx'
import { TaskTable } from './task-table.tsx'

export function TasksPage({ query, startTask }: { query: Route['query']; startTask: () => void }): JSX.Element {
  const filter = {
    status: query.status as Status | undefined,
    agent: query.agent,
    group: query.group,
    parent: query.parent,
  }
  const pages = usePages(JSON.stringify(filter), (client) => client.listTasks({ ...filter, ...PAGE_OPTIONS }))
  useTitle('Tasks')

  const nothing = Object.values(filter).some(Boolean) ? (
    <Empty icon="search" title="No task matches">
      <a href={link('tasks')}>Clear the filters</a>
    </Empty>
  ) : (
    <Empty icon="tasks" title="No tasks yet">
      <p>
        Start one here, with <code>pawl run</code>, or with <code>POST /v1/tasks</code>. It appears as soon as it is
        accepted.
      </p>
      <button type="button" class="button" onClick={startTask}>
        Start the first
      </button>
    </Empty>
  )
  return (
    <>
      <header class="page-head row">
        <h1 class="grow">Tasks</h1>
        <button type="button" class="button primary" onClick={startTask}>
          <Icon name="plus" />
          New task
        </button>
      </header>
      <Filters filter={filter} />
      <div class="scroll" key={pages.page}>
        <Loaded from={pages}>{({ items }) => (items.length > 0 ? <TaskTable tasks={items} /> : nothing)}</Loaded>
      </div>
      <Pagination pages={pages} />
    </>
  )
}
