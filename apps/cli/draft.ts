// The foot of the screen, where what is still under way is drawn and wiped again. A pipe never sees it.

const MAX_ROWS = 30

/** Never too little: a row that the terminal wrapped by itself would not be wiped. */
const widthOf = (character: string): number => (character < '\u1100' ? 1 : 2)

/** Breaks safe text where the terminal would. */
function rowsOf(text: string, width: number): string[] {
  return text.split('\n').flatMap((line) => {
    const rows: string[] = []
    let [row, used] = ['', 0]
    for (const character of line.replaceAll('\t', '    ')) {
      if (used + widthOf(character) > width) {
        rows.push(row)
        ;[row, used] = ['', 0]
      }
      row += character
      used += widthOf(character)
    }
    return [...rows, row]
  })
}

let drawnRows = 0

/** Replaces what was drawn. Only the end of a long text is shown, as what scrolls away cannot be wiped. */
export function draft(text: string): void {
  const { isTTY, columns, rows: screenRows } = process.stdout
  if (!isTTY || !columns || process.env.TERM === 'dumb' || (!text && drawnRows === 0)) return
  const height = Math.min(MAX_ROWS, Math.max(1, screenRows - 2))
  const rows = text ? rowsOf(text.slice(-columns * height), columns).slice(-height) : []
  const wipe = drawnRows > 0 ? `\r\x1b[${drawnRows}A\x1b[J` : ''
  process.stdout.write(wipe + rows.map((row) => `${row}\n`).join(''))
  drawnRows = rows.length
}
