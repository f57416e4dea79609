import { useRef, useState } from 'preact/hooks'
import type { Client } from '#libs/client'
import { type Page, pager } from './pager.ts'
import { type Polled, usePoll } from './use-poll.ts'

export interface Pages<Item> extends Polled<Page<Item>> {
  page: number
  turnTo: (page: number) => void
}

const LIVE_MS = 2000

/** The first page is live. Later ones go on from where it last ended, and hold still. */
export function usePages<Item>(key: string, list: (client: Client) => AsyncIterator<Item, void>): Pages<Item> {
  const [place, setPlace] = useState({ key, page: 0 })
  if (place.key !== key) setPlace({ key, page: 0 })
  const page = place.key === key ? place.page : 0
  const read = useRef<(page: number) => Promise<Page<Item>>>(undefined)
  const load = (client: Client): Promise<Page<Item>> => {
    if (page === 0 || !read.current) read.current = pager(list(client))
    return read.current(page)
  }
  const polled = usePoll(`${page} ${key}`, load, page === 0 ? LIVE_MS : undefined)
  const refresh = (): void => {
    read.current = undefined
    polled.refresh()
  }
  return { ...polled, refresh, page, turnTo: (next) => setPlace({ key, page: next }) }
}
