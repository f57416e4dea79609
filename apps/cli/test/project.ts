// A folder in which the built `pawl` command is run as a user would run it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'

export const inRepository = (path: string) => fileURLToPath(new URL(`../../../${path}`, import.meta.url))
export const PAWL = inRepository('dist/apps/cli/main.js')

type Env = Record<string, string | undefined>

export async function until<Value>(probe: () => Value | Promise<Value>, describe = () => String(probe)) {
  for (const deadline = Date.now() + 40_000; Date.now() < deadline; await sleep(20)) {
    const value = await probe()
    if (value) return value
  }
  throw new Error(`Waited in vain for ${describe()}`)
}

export function isAlive(pid: number) {
  try {
    // An orphan that has ended stays a zombie where nothing reaps it, as in many containers.
    return process.platform === 'linux'
      ? !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))
      : process.kill(pid, 0)
  } catch {
    return false
  }
}

function launch(cwd: string, program: string, args: string[], env: Env) {
  const child = spawn(program, args, { cwd, detached: true, env: { PATH: process.env.PATH, PORT: '0', ...env } })
  const seen = { stdout: '', stderr: '', output: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      seen[name] += text
      seen.output += text
    })
  }
  const ended = once(child, 'close').then(([code]) => ({ ...seen, code }))
  let read = 0
  return {
    child,
    seen,
    ended,
    /** The next match that has not been waited for yet. */
    async says(pattern: RegExp) {
      const match = await until(
        () => pattern.exec(seen.output.slice(read)),
        () => `${pattern} in:\n${seen.output}`,
      )
      read += match.index + match[0].length
      return match
    },
    /** As a terminal does it: to the whole process group. */
    interrupt() {
      if (child.exitCode === null && child.signalCode === null) process.kill(-Number(child.pid), 'SIGINT')
      return ended
    },
  }
}

export function createProject(files: Record<string, string> = {}) {
  // The space is on purpose.
  const directory = mkdtempSync(join(tmpdir(), 'pawl project-'))
  const launched: ReturnType<typeof launch>[] = []
  const project = {
    directory,
    path: (name: string) => join(directory, name),
    read: (name: string) => readFileSync(project.path(name), 'utf8'),
    write(name: string, text: string, mode = 0o644) {
      mkdirSync(dirname(project.path(name)), { recursive: true })
      writeFileSync(project.path(name), text, { mode })
    },
    launch(program: string, args: string[], env: Env = {}) {
      const running = launch(directory, program, args, env)
      launched.push(running)
      return running
    },
    start: (args: string[], env: Env = {}) => project.launch(process.execPath, [PAWL, ...args], env),
    pawl: (...args: string[]) => project.start(args).ended,
    json: async (...args: string[]) => JSON.parse((await project.pawl(...args, '--json')).stdout),
    state: () => JSON.parse(project.read('.pawl/dev.json')),
    async dev(env: Env = {}) {
      const dev = project.start(['dev'], env)
      await dev.says(/Pawl is running/)
      return dev
    },
    async remove() {
      for (const { child, ended } of launched.reverse()) if (child.kill('SIGTERM')) await ended
      rmSync(directory, { recursive: true, force: true })
    },
  }
  for (const [name, text] of Object.entries(files)) project.write(name, text)
  return project
}
