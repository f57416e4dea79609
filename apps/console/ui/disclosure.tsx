import type { ComponentChildren, JSX } from 'preact'
import { useState } from 'preact/hooks'
import { Icon } from './icon.tsx'

/** A row that opens. Its contents cost nothing until it does. */
export function Disclosure(props: { summary: ComponentChildren; children: () => ComponentChildren }): JSX.Element {
  const [isOpen, setOpen] = useState(false)
  return (
    <details class="disclosure" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary data-row>
        {props.summary}
        <Icon name="right" />
      </summary>
      {isOpen && <div class="disclosed">{props.children()}</div>}
    </details>
  )
}
