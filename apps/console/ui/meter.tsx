import type { JSX } from 'preact'
import type { Tone } from '../derive/notes.ts'

/** Decoration: the figures beside it say the same. Without a `tone`, it warns as it fills. */
export function Meter({ share, tone }: { share: number; tone?: Tone }): JSX.Element {
  const level = share >= 1 ? 'bad' : share >= 0.75 ? 'warn' : 'info'
  return (
    <span class={`meter ${tone ?? level}`} aria-hidden="true">
      {share > 0 && <span style={{ width: `${Math.min(1, share) * 100}%` }} />}
    </span>
  )
}
