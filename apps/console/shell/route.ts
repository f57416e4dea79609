import { useEffect, useState } from 'preact/hooks'

/** `#/page/id?query`. */
export interface Route {
  page: string
  id?: string
  query: Record<string, string | undefined>
}

export function link(page: string, id?: string, query: Route['query'] = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []))
  const search = given.length > 0 ? `?${new URLSearchParams(given).toString()}` : ''
  return `#/${page}${id ? `/${encodeURIComponent(id)}` : ''}${search}`
}

export function go(address: string): void {
  location.hash = address
}

function current(): Route {
  const [, page = '', id, search] = /^#\/([^/?]*)(?:\/([^?]+))?\/?(?:\?(.*))?/.exec(location.hash) ?? []
  // Unlike `decodeURIComponent`, this does not throw on a broken escape.
  const decoded = id && new URLSearchParams(`id=${id}`).get('id')
  return { page, id: decoded || undefined, query: Object.fromEntries(new URLSearchParams(search)) }
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current)
  useEffect(() => {
    const update = (): void => setRoute(current())
    addEventListener('hashchange', update)
    update()
    return () => removeEventListener('hashchange', update)
  }, [])
  return route
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Pawl`
  }, [title])
}
