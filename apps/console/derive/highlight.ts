export interface Piece {
  text: string
  kind?: 'name' | 'string' | 'literal' | 'added' | 'removed' | 'hunk' | 'file' | 'same'
}

// The closing quote is optional, since the text may be cut inside a string.
const JSON_TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*(?:":?)?|-?\d[\d.eE+-]*|\b(?:true|false|null)\b)/

export function jsonPieces(json: string): Piece[] {
  return json.split(JSON_TOKEN).map((text, index) => {
    if (index % 2 === 0) return { text }
    if (!text.startsWith('"')) return { text, kind: 'literal' }
    return { text, kind: text.endsWith(':') ? 'name' : 'string' }
  })
}

/** A list with dashes is not a diff: it takes a hunk's header, or lines of both signs. */
export const isDiff = (text: string): boolean => /^@@ .*@@/m.test(text) || (/^\+/m.test(text) && /^-/m.test(text))

export function diffLines(diff: string): Piece[] {
  const lines = diff.replace(/\n$/, '').split('\n')
  const namesFiles = (at: number): boolean =>
    ['--- ', '+++ ', '@@'].every((start, offset) => lines[at + offset]?.startsWith(start))
  return lines.map((text, at) => {
    if (namesFiles(at) || namesFiles(at - 1)) return { text, kind: 'file' }
    if (text.startsWith('@@')) return { text, kind: 'hunk' }
    if (text.startsWith('+')) return { text, kind: 'added' }
    return { text, kind: text.startsWith('-') ? 'removed' : 'same' }
  })
}
