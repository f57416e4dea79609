import type { ComponentChildren, JSX } from 'preact'
import { useId, useLayoutEffect, useRef } from 'preact/hooks'
import type { Action } from '../data/use-action.ts'
import { IconButton } from './icon.tsx'
import { Notice } from './states.tsx'

interface Props {
  title: string
  close: () => void
  children: ComponentChildren
}

export function Dialog({ title, close, children }: Props): JSX.Element {
  const element = useRef<HTMLDialogElement>(null)
  const id = useId()
  useLayoutEffect(() => {
    const dialog = element.current
    dialog?.showModal()
    return () => dialog?.close()
  }, [])
  return (
    <dialog ref={element} class="card" aria-labelledby={id} onClose={close}>
      <header class="row">
        <h2 id={id} class="grow">
          {title}
        </h2>
        <IconButton icon="cross" label="Close" onClick={close} />
      </header>
      {children}
    </dialog>
  )
}

interface FormProps extends Props {
  action: Action
  submit: Parameters<Action['run']>[0]
  confirm: string
  isDangerous?: boolean
}

/** Closes once `submit` has succeeded. Until then, what was typed stays. */
export function FormDialog({ action, submit, confirm, isDangerous, children, ...dialog }: FormProps): JSX.Element {
  function send(event: Event): void {
    event.preventDefault()
    action.run((client) => submit(client).then(dialog.close))
  }
  return (
    <Dialog {...dialog}>
      <form class="stack" onSubmit={send} onKeyDown={submitOnCtrlEnter}>
        {children}
        {action.error && <Notice tone="bad">{action.error.message}</Notice>}
        <footer class="row end">
          <button type="button" class="button" onClick={dialog.close}>
            Back
          </button>
          <button type="submit" class={`button ${isDangerous ? 'danger' : 'primary'}`} disabled={action.isBusy}>
            {confirm}
          </button>
        </footer>
      </form>
    </Dialog>
  )
}

export function submitOnCtrlEnter(event: KeyboardEvent & { currentTarget: HTMLFormElement }): void {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) event.currentTarget.requestSubmit()
}
