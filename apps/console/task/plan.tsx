import type { JSX } from 'preact'
import type { PlanStep } from '../api.ts'
import { StatusIcon } from '../ui/status.tsx'

export const Plan = ({ steps }: { steps: readonly PlanStep[] }): JSX.Element => (
  <ol class="checklist">
    {steps.map(({ title, status }) => (
      <li data-status={status}>
        <StatusIcon status={status} />
        <span>{title}</span>
      </li>
    ))}
  </ol>
)
