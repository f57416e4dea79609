import { setImmediate as nextTurn } from 'node:timers/promises'
import MiniSearch from 'minisearch'
import type { Memory } from './shelf.ts'

const RUN = /[\p{L}\p{N}\p{M}]+/gu
const UNSPACED = /[\p{sc=Han}\p{sc=Hira}\p{sc=Kana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Mymr}]/u
const HAN = /\p{sc=Han}/gu
const LATIN_ACCENTS = /(?<=[a-z])\p{M}+/gu
/** Words that may take an ending. Numbers and ids must match whole. */
const INFLECTED = /^(\p{L}{4,}|\p{sc=Hang}{2,})$/u
/** The worker's other steps, and its leases, get a turn after this many. */
const BATCH = 25

const segmenter = new Intl.Segmenter('und', { granularity: 'word' })

const folded = (text: string): string => text.normalize('NFKD').toLowerCase().replace(LATIN_ACCENTS, '').normalize()

/** The segmenter is slow, so it sees only scripts that have no spaces. */
function wordsIn(text: string): string[] {
  const runs = folded(text).match(RUN) ?? []
  return UNSPACED.test(text) ? runs.flatMap((run) => (UNSPACED.test(run) ? segmented(run) : run)) : runs
}

/** A Chinese character counts alone too, since a query and a memory may be cut into words differently. */
function segmented(run: string): string[] {
  const words = Array.from(segmenter.segment(run), ({ segment }) => segment)
  return words.flatMap((word) => (word.length > 1 ? [word, ...(word.match(HAN) ?? [])] : word))
}

/** Those that share a word with the query, by BM25. */
export async function rankByWords(memories: readonly Memory[], query: string): Promise<Memory[]> {
  // The index serves one query, so it leaves out words that begin as none of the query's do.
  const startOf = (word: string): string => word.slice(0, 2)
  const starts = new Set(wordsIn(query).map(startOf))
  const index = new MiniSearch({
    fields: ['text'],
    tokenize: wordsIn,
    processTerm: (word) => starts.has(startOf(word)) && word,
  })
  for (const [id, { text }] of memories.entries()) {
    index.add({ id, text })
    if (id % BATCH === BATCH - 1) await nextTurn()
  }
  return index
    .search(query, { prefix: (word) => INFLECTED.test(word), fuzzy: (word) => INFLECTED.test(word) && 0.2 })
    .sort((a, b) => b.score - a.score || a.id - b.id)
    .flatMap(({ id }) => memories[id] ?? [])
}
