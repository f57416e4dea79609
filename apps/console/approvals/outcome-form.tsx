import type { JSX } from 'preact'
import { useState } from 'preact/hooks'
import { Notice } from '../ui/states.tsx'
import { type FormProps, useVote } from './use-vote.ts'

const CHOICES = [
  {
    decision: 'happened',
    label: 'It happened',
    effect: 'It is not run again. Your comment becomes its result.',
    confirm: 'Record it as done',
  },
  {
    decision: 'retry',
    label: 'It did not happen',
    effect: 'It is run again. Make sure that the first attempt can no longer land.',
    confirm: 'Run it again',
  },
  {
    decision: 'skip',
    label: 'I cannot tell',
    effect: 'The agent goes on without knowing, and cannot repeat it in this turn.',
    confirm: 'Go on without it',
  },
] as const

export function OutcomeForm(props: FormProps): JSX.Element {
  const { cast, isBusy, error } = useVote(props)
  const [comment, setComment] = useState('')
  const [chosen, choose] = useState<(typeof CHOICES)[number]>()
  return (
    <>
      <div class="answers" role="radiogroup" aria-label="What you found">
        {CHOICES.map((choice) => (
          <label key={choice.decision} class="choice">
            <input type="radio" name={props.approval.id} checked={choice === chosen} onChange={() => choose(choice)} />
            <span>
              <strong>{choice.label}</strong>
              <small>{choice.effect}</small>
            </span>
          </label>
        ))}
      </div>
      <input
        aria-label="Comment"
        placeholder="What you found, such as a receipt’s number"
        value={comment}
        onInput={(event) => setComment(event.currentTarget.value)}
      />
      {error && <Notice tone="bad">{error.message}</Notice>}
      <div class="row">
        <button
          type="button"
          class="button primary"
          disabled={isBusy || !chosen}
          onClick={(click) =>
            chosen && cast(click, () => ({ decision: chosen.decision, comment: comment.trim() || undefined }))
          }
        >
          {chosen?.confirm ?? 'Choose an answer'}
        </button>
      </div>
    </>
  )
}
