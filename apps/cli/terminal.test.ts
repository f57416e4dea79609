import fc from 'fast-check'
import { oneLine, safe } from './terminal.ts'

const OBEYED = [0, 7, 8, 0xd, 0x1b, 0x7f, 0x85, 0x9b, 0x9d, 0x61c, 0x200f, 0x202e, 0x2066, 0x2028].map((code) =>
  String.fromCharCode(code),
)
const text = fc.string({ unit: fc.constantFrom(...OBEYED, '\n', '\\', '"', '[2J', 'é', '🙂', ' ') })

test('nothing that a terminal obeys is left in safe text', () => {
  const obeyedIn = (shown: string) => OBEYED.filter((character) => shown.includes(character))
  fc.assert(
    fc.property(text, (given) => expect(obeyedIn(safe(given) + oneLine(given, 9))).toEqual([])),
    { seed: 1 },
  )
})

test('safe JSON has the same value', () => {
  fc.assert(
    fc.property(text, (given) =>
      expect(JSON.parse(safe(JSON.stringify({ [given]: given })))).toEqual({ [given]: given }),
    ),
    { seed: 1 },
  )
})

test('ordinary text is left alone, and cut between characters', () => {
  expect(safe('naïve\t日本語\nשלום 👩‍💻')).toBe('naïve\t日本語\nשלום 👩‍💻')
  expect(oneLine('🙂🙂\n🙂🙂', 3)).toBe('🙂🙂…')
})
