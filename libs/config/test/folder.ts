import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'

const made = []
afterAll(() => {
  for (const folder of made) rmSync(folder, { recursive: true })
})

/** A temporary folder that holds these files. */
export function folderWith(files) {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'pawl-config-')))
  made.push(folder)
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  return folder
}
