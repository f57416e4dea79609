// Preloaded into a worker, this kills it with SIGKILL at every point of the kind that KILL_AT names.
import childProcess from 'node:child_process'
import { createHash } from 'node:crypto'
import { subscribe } from 'node:diagnostics_channel'
import { existsSync, rmSync, writeFileSync } from 'node:fs'
import fs from 'node:fs/promises'
import { syncBuiltinESMExports } from 'node:module'

const die = () => process.kill(process.pid, 'SIGKILL')
const markOf = (point) => `killed-at-${createHash('sha256').update(point).digest('hex')}`

/** The next worker gets past this point. */
function dieOnce(point) {
  if (existsSync(markOf(point))) return
  writeFileSync(markOf(point), '')
  die()
}

function after(module, name, then) {
  const original = module[name]
  module[name] = (...args) => {
    const result = original(...args)
    if (result instanceof Promise) return result.then((value) => (then(...args), value))
    then(...args)
    return result
  }
  syncBuiltinESMExports()
}

const KINDS = {
  // The example's scripted model is served by the worker itself, and each step's request is longer than the last.
  model: () =>
    subscribe('http.server.request.start', ({ request }) => {
      if (request.url.endsWith('/chat/completions')) dieOnce(request.headers['content-length'])
    }),
  // What was renamed stays so, and is never renamed again.
  rename: () => after(fs, 'rename', die),
  seen: () => after(fs, 'writeFile', (path, hash) => path.includes('/seen/') && dieOnce(path + hash)),
  command: () =>
    after(childProcess, 'spawn', (_, args) => {
      if (!args.at(-1).includes('--test')) return
      dieOnce('command')
      rmSync(markOf('command'))
    }),
}

KINDS[process.env.KILL_AT]()
