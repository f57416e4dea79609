// Node 20 neither finds nor loads .ts files. These have no type annotations, so it can take them as they are.
import { readdirSync } from 'node:fs'
import { register } from 'node:module'

register('./scripts/loader.js', import.meta.url)
for (const name of readdirSync(new URL('auth', import.meta.url))) {
  if (name.endsWith('.test.ts')) await import(`./auth/${name}`)
}
