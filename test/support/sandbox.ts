import { spawnSync } from 'node:child_process'

// Asked of the system and not of Pawl, so that a fault in Pawl's own use of it fails tests instead of skipping them.
const hasSandbox =
  process.platform === 'darwin' ||
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']).status === 0
if (!hasSandbox)
  console.warn('Skipping the tests that run commands in a sandbox: bubblewrap is missing or not allowed.')

export const withSandbox = hasSandbox ? describe : describe.skip
