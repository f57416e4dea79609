// The foot of the screen, where what is still under way is drawn and wiped again. A pipe never sees it.

const MAX_ROWS = 30

/** Never too little: a row that the terminal wrapped by itself would not be wiped. */
const widthOf = (text: string): number => text.length + (text.match(/[\u1100-\ud7ff\ue000-\uffff]/gu)?.length ?? 0)

/** Puts as many pieces on each row as fit. */
export function fill(pieces: Iterable<string>, width: number): string[] {
  const rows = ['']
  let used = 0
  for (const piece of pieces) {
    if (used > 0 && used + widthOf(piece) > width) {
      rows.push('')
      used = 0
    }
    rows[rows.length - 1] += piece
    used += widthOf(piece)
  }
  return rows
}

let drawnRows = 0

/** Replaces what was drawn. Only the end of a long text is shown, as what scrolls away cannot be wiped. */
export function draft(text: string): void {
  const { isTTY, columns, rows: screenRows } = process.stdout
  if (!isTTY || !columns || process.env.TERM === 'dumb' || (!text && drawnRows === 0)) return
  const height = Math.min(MAX_ROWS, Math.max(1, screenRows - 2))
  const lines = text ? text.replaceAll('\t', '    ').split('\n') : []
  const rows = lines.flatMap((line) => fill(line, columns)).slice(-height)
  const wipe = drawnRows > 0 ? `\r\x1b[${drawnRows}A\x1b[J` : ''
  process.stdout.write(wipe + rows.map((row) => `${row}\n`).join(''))
  drawnRows = rows.length
}
