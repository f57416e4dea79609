import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import type { Vote } from '#libs/client'
import { pretty, readObject } from '../derive/json.ts'
import { Icon } from '../ui/icon.tsx'
import { Notice } from '../ui/states.tsx'
import { type FormProps, useVote } from './use-vote.ts'

export function PermissionForm(props: FormProps): JSX.Element {
  const { args, revision, covers, preview } = props.approval
  const { cast, isBusy, error } = useVote(props)
  const [comment, setComment] = useState('')
  const [remember, setRemember] = useState(false)
  const [edit, setEdit] = useState<{ text: string; revision: number }>()
  const said = comment.trim() || undefined
  const approve = (): Vote => ({
    decision: 'approve',
    comment: said,
    remember: remember || undefined,
    ...(edit && { args: readObject('The arguments', edit.text), revision: edit.revision }),
  })

  return (
    <>
      {edit && (
        <label class="field">
          Corrected arguments
          <textarea
            class="mono"
            rows={Math.min(16, edit.text.split('\n').length)}
            spellcheck={false}
            value={edit.text}
            onInput={(event) => setEdit({ ...edit, text: event.currentTarget.value })}
          />
          <small>
            The call runs with exactly these, and the model is told.
            {preview && ' The preview is of the arguments above.'}
          </small>
        </label>
      )}
      <input
        aria-label="Comment"
        placeholder="Comment. If you deny, the model reads it."
        value={comment}
        onInput={(event) => setComment(event.currentTarget.value)}
      />
      {Boolean(covers?.length) && (
        <label class="choice">
          <input type="checkbox" checked={remember} onChange={(event) => setRemember(event.currentTarget.checked)} />
          Do not ask again in this turn for what this call covers
        </label>
      )}
      {error && <Notice tone="bad">{error.message}</Notice>}
      <div class="row wrap">
        <button type="button" class="button primary" disabled={isBusy} onClick={(click) => cast(click, approve)}>
          <Icon name="check" />
          {edit ? 'Approve as corrected' : 'Approve'}
        </button>
        <button
          type="button"
          class="button"
          disabled={isBusy}
          onClick={(click) => cast(click, () => ({ decision: 'deny', comment: said }))}
        >
          <Icon name="cross" />
          Deny
        </button>
        <span class="grow" />
        <button type="button" class="more" onClick={() => setEdit(edit ? undefined : { text: pretty(args), revision })}>
          {edit ? 'Discard the correction' : 'Correct the arguments'}
        </button>
      </div>
    </>
  )
}
