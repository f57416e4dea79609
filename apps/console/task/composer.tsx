import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { Task } from '#libs/client'
import { isResting } from '../api.ts'
import { useAction, useIdempotencyKey } from '../data/use-action.ts'
import { submitOnCtrlEnter } from '../ui/dialog.tsx'
import { Notice } from '../ui/states.tsx'

export function Composer({ task, refresh }: { task: Task; refresh: () => void }): JSX.Element {
  const [input, setInput] = useState('')
  const [interrupts, setInterrupts] = useState(false)
  const [sent, setSent] = useState(0)
  const action = useAction()
  const keyFor = useIdempotencyKey()
  const rests = isResting(task.status)

  function send(event: Event): void {
    event.preventDefault()
    if (!input.trim()) return
    action.run(async (client) => {
      const message = { input, interrupt: interrupts && !rests }
      await client.sendMessage(task.id, message, { idempotencyKey: keyFor([sent, message]) })
      setSent(sent + 1)
      setInput('')
      setInterrupts(false)
      refresh()
    })
  }

  return (
    <form class="composer" onSubmit={send} onKeyDown={submitOnCtrlEnter}>
      {action.error && <Notice tone="bad">{action.error.message}</Notice>}
      <div class="composer-box">
        <textarea
          rows={1}
          aria-label="Reply"
          data-entry
          placeholder={rests ? 'Reply to start another turn' : 'Write to the agent'}
          readOnly={action.isBusy}
          value={input}
          onInput={(event) => setInput(event.currentTarget.value)}
        />
        {!rests && (
          <label
            class="choice muted"
            title="Also withdraws its requests for permission, and skips calls that have not started"
          >
            <input
              type="checkbox"
              checked={interrupts}
              onChange={(event) => setInterrupts(event.currentTarget.checked)}
            />
            Interrupt
          </label>
        )}
        <button type="submit" class="button primary" disabled={action.isBusy || !input.trim()}>
          Send
        </button>
      </div>
    </form>
  )
}
