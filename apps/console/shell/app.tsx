import type { JSX } from 'preact'
import { useLayoutEffect, useState } from 'preact/hooks'
import { createClient } from '#libs/client'
import { asError, hasStatus, type Session, SessionContext, UNKNOWN_KEY } from '../data/session.ts'
import { Failure } from '../ui/states.tsx'
import { forgetKey, storedKey, storeKey, takeLinkedKey } from './key.ts'
import { Shell } from './shell.tsx'
import { SignIn } from './sign-in.tsx'

type State =
  | { is: 'resuming' }
  | { is: 'unreachable'; error: Error }
  | { is: 'out'; why?: string }
  | { is: 'in'; session: Session }

export function App(): JSX.Element | null {
  const [state, setState] = useState<State>({ is: 'resuming' })

  function signOut(why?: string): void {
    forgetKey()
    setState({ is: 'out', why })
  }

  async function signIn(key: string): Promise<void> {
    // Relative to the page, so that a proxy may serve Pawl under a path.
    const client = createClient({ url: new URL('.', location.href).href, key })
    setState({ is: 'in', session: { client, me: await client.me(), signOut } })
  }

  function resume(): void {
    const key = storedKey()
    setState({ is: key ? 'resuming' : 'out' })
    if (!key) return
    signIn(key).catch((thrown: unknown) => {
      // A TypeError is a key that no header can carry.
      if (hasStatus(thrown, 401) || thrown instanceof TypeError) signOut(UNKNOWN_KEY)
      else setState({ is: 'unreachable', error: asError(thrown) })
    })
  }

  useLayoutEffect(() => {
    function followLink(): boolean {
      const key = takeLinkedKey()
      if (!key) return false
      storeKey(key, true)
      resume()
      return true
    }
    if (!followLink()) resume()
    addEventListener('hashchange', followLink)
    return () => removeEventListener('hashchange', followLink)
  }, [])

  if (state.is === 'out') return <SignIn why={state.why} signIn={signIn} />
  if (state.is !== 'in') {
    return (
      <main class="doorway">
        {state.is === 'unreachable' ? (
          <Failure error={state.error} retry={resume} />
        ) : (
          <span class="spinner" role="status" aria-label="Signing in" />
        )}
      </main>
    )
  }
  return (
    <SessionContext.Provider value={state.session}>
      <Shell />
    </SessionContext.Provider>
  )
}
