import type { JSX } from 'preact'
import { useNow } from '../data/use-now.ts'
import { relative } from '../derive/format.ts'

const FULL = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' })
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })

export function Ago({ at }: { at: string }): JSX.Element {
  const now = useNow(5000)
  return (
    <time dateTime={at} title={FULL.format(new Date(at))}>
      {relative(Date.parse(at), now)}
    </time>
  )
}

export const Clock = ({ at }: { at: string }): JSX.Element => (
  <time dateTime={at} title={FULL.format(new Date(at))}>
    {CLOCK.format(new Date(at))}
  </time>
)
