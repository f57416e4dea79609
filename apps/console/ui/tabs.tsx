import type { JSX } from 'preact'

interface Props {
  label: string
  look: 'tabs' | 'segments'
  current: string
  choices: readonly { name: string; label: string; href: string }[]
}

/** Links, so that every choice has an address. */
export function Tabs({ label, look, current, choices }: Props): JSX.Element {
  return (
    <nav class={look} aria-label={label}>
      {choices.map(({ name, label: text, href }) => (
        <a key={name} href={href} data-name={name} aria-current={name === current ? 'true' : undefined}>
          {text}
        </a>
      ))}
    </nav>
  )
}
