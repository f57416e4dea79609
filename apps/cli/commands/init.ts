import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { command, print } from '../terminal.ts'

const CONFIG_NAMES = ['pawl.config.ts', 'pawl.config.mjs', 'pawl.config.js']

const starter = (name: string): string =>
  readFileSync(new URL(`examples/starter/${name}`, import.meta.resolve('pawl/package.json')), 'utf8')

/** Never overwrites: `names` are the file, then those that would stand in for it. */
function write(text: string, ...names: string[]): void {
  const [name = ''] = names
  const kept = names.find((each) => existsSync(each))
  if (!kept) writeFileSync(name, text, { flag: 'wx' })
  print(kept ? `Kept ${kept}, which was there already.` : `Wrote ${name}.`)
}

export function init(): void {
  write(starter('pawl.config.ts'), ...CONFIG_NAMES)
  write(starter('.env.example'), '.env.example')
  print(`
Next:
  ${command('dev')}
  ${command('run "What time is it?"')}    in another terminal

A scripted model answers until you copy .env.example to .env and set a model there. Keep .env out of git.`)
}
