import type { ComponentChildren, JSX } from 'preact'

export function Panel(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): JSX.Element {
  return (
    <section class="panel" aria-label={props.title}>
      <header class="row">
        <h2 class="grow">{props.title}</h2>
        <span class="muted">{props.aside}</span>
      </header>
      {props.children}
    </section>
  )
}

/** Names and values. Those without a value are left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const given = Object.entries(of).filter(([, value]) => value)
  return (
    <dl class="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}

export function Labelled({ label, children }: { label: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class="labelled">
      <h3>{label}</h3>
      {children}
    </div>
  )
}
