import type { JSX } from 'preact'
import type { Task } from '#libs/client'
import { isResting } from '../api.ts'
import { compact, duration, money, oneLine, whole, words } from '../derive/format.ts'
import { link } from '../shell/route.ts'
import { Icon } from '../ui/icon.tsx'
import { StatusBadge } from '../ui/status.tsx'
import { Ago } from '../ui/time.tsx'

export function TaskTable({ tasks }: { tasks: readonly Task[] }): JSX.Element {
  return (
    <table class="task-table">
      <thead>
        <tr>
          <th class="status">Status</th>
          <th>Task</th>
          <th class="name">Agent</th>
          <th class="name minor">Owner</th>
          <th class="number minor">Steps</th>
          <th class="number minor">Tokens</th>
          <th class="number">Cost</th>
          <th class="number">Elapsed</th>
          <th class="number">Created</th>
        </tr>
      </thead>
      <tbody>
        {tasks.map((task) => (
          <Row key={task.id} task={task} />
        ))}
      </tbody>
    </table>
  )
}

export const elapsed = ({ status, createdAt, updatedAt }: Task): string =>
  duration((isResting(status) ? Date.parse(updatedAt) : Date.now()) - Date.parse(createdAt))

function Row({ task }: { task: Task }): JSX.Element {
  const { id, status, reason, usage } = task
  return (
    <tr>
      <td class="status">
        <StatusBadge status={status} /> {reason && <span class="muted small">{words(reason)}</span>}
      </td>
      <td class="title">
        {task.parent && (
          <span class="muted" title="A child of another task">
            <Icon name="child" />{' '}
          </span>
        )}
        <a href={link('tasks', id)} data-row>
          {oneLine(task.input)}
        </a>
      </td>
      <td class="agent">{task.agent}</td>
      <td class="minor muted">{task.owner}</td>
      <td class="number minor">{whole(task.steps)}</td>
      <td class="number minor">{compact(usage.inputTokens + usage.outputTokens)}</td>
      <td class="number">{money(usage.costUsd)}</td>
      <td class="number">{elapsed(task)}</td>
      <td class="number muted created">
        <Ago at={task.createdAt} />
      </td>
    </tr>
  )
}
