// Installs what is missing, then builds. It is plain JavaScript because it runs before anything else can.
import { spawnSync } from 'node:child_process'

const [major, minor] = process.versions.node.split('.').map(Number)
if (major < 20 || (major === 20 && minor < 19)) {
  console.error(`Pawl needs Node 20.19 or later, and this is ${process.versions.node}. Install a newer one.`)
  process.exit(1)
}

const npm = (words, stdio = 'inherit') => spawnSync(`npm ${words}`, { shell: true, stdio }).status ?? 1

if (npm('ls --include=dev', 'ignore') !== 0) {
  console.error('Installing dependencies …')
  if (npm('install --no-save --include=dev --ignore-scripts --no-audit --prefer-offline') !== 0) process.exit(1)
}
process.exit(npm('run --silent build'))
