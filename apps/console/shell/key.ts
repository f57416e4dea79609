// Where the key is kept between page loads.
const NAME = 'pawl.key'

export const storedKey = (): string | undefined =>
  sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME) ?? undefined

export function forgetKey(): void {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(NAME)
}

export function storeKey(key: string, isLasting: boolean): void {
  forgetKey()
  const storage = isLasting ? localStorage : sessionStorage
  storage.setItem(NAME, key)
}

/** The key in a sign-in link, `#key=…`. It is taken out of the address, so that it is not copied or bookmarked. */
export function takeLinkedKey(): string | undefined {
  const key = new URLSearchParams(location.hash.slice(1)).get('key')
  if (key === null) return undefined
  history.replaceState(null, '', '#/')
  return key
}
