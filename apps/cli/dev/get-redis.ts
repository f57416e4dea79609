// Finds a Redis server on this machine, or installs one.
import { spawnSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { delimiter, join, resolve } from 'node:path'
import { SetupError } from '#libs/loop'
import { ask, canAsk } from '../ask.ts'
import { note, safe } from '../terminal.ts'

const INSTALL_TIMEOUT_MS = 600_000
const PROBE_TIMEOUT_MS = 15_000

/** Each system's package manager, and the arguments of the runs that install Redis with it. */
const PACKAGE_MANAGERS: Record<string, string[]> = {
  brew: ['install redis'],
  'apt-get': ['update', 'install -y redis-server'],
  dnf: ['install -y redis'],
  apk: ['add redis'],
  pacman: ['-S --noconfirm valkey'],
}

const isRoot = (): boolean => process.getuid?.() === 0

const works = (program: string, argument = '--version'): boolean =>
  spawnSync(program, [argument], { stdio: 'ignore', timeout: PROBE_TIMEOUT_MS }).status === 0

function onPath(...names: string[]): string | undefined {
  const directories = (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  return names.flatMap((name) => directories.map((directory) => resolve(directory, name))).find((file) => works(file))
}

const installed = (): string | undefined => onPath('redis-server', 'valkey-server')

/** Its output is shown only if it fails. */
function attempt([program = '', ...args]: string[]): boolean {
  const run = spawnSync(program, args, { encoding: 'utf8', timeout: INSTALL_TIMEOUT_MS, maxBuffer: 2 ** 26 })
  // Ctrl-C reached the installer too. It means stop, not try the next one.
  if (run.signal === 'SIGINT') process.exit(130)
  const why = run.error?.message ?? (run.stderr || run.stdout).trim().split('\n').slice(-5).join('\n')
  if (run.status !== 0) note(`${program} failed: ${safe(why)}`)
  return run.status === 0
}

function fromCondaForge(folder: string): string | undefined {
  const prefix = join(folder, 'conda')
  const server = join(prefix, 'bin', 'redis-server')
  if (works(server)) return server
  const conda = onPath('micromamba', 'mamba', 'conda')
  if (!conda) return undefined
  note('Installing Redis from conda-forge into .pawl/ …')
  rmSync(prefix, { recursive: true, force: true })
  attempt([conda, 'create', '-y', '-q', '-p', prefix, '--override-channels', '-c', 'conda-forge', 'redis-server'])
  return works(server) ? server : undefined
}

/** The commands that install Redis here, as a person would type them. */
function systemCommands(): string[] {
  const [manager, runs = []] = Object.entries(PACKAGE_MANAGERS).find(([name]) => onPath(name)) ?? []
  const sudo = isRoot() || manager === 'brew' ? '' : 'sudo '
  return runs.map((args) => `${sudo}${manager} ${args}`)
}

async function fromSystem(): Promise<string | undefined> {
  const commands = systemCommands()
  if (commands.length === 0) return undefined
  const line = commands.join(' && ')
  if (isRoot()) note(`Installing Redis: ${line}`)
  else if (!canAsk() || !/^y(es)?$/i.test((await ask(`Pawl needs Redis. Run \`${line}\`? [y/N] `)) ?? ''))
    return undefined
  // A refresh that fails for one package source may still leave enough for the install.
  for (const words of commands) attempt(words.split(' '))
  return installed()
}

/** The path of a Redis or Valkey server that runs, if there is one or one can be installed. */
export const getRedis = async (folder: string): Promise<string | undefined> =>
  installed() ?? fromCondaForge(folder) ?? fromSystem()

export const hasDocker = (): boolean => works('docker', 'info')

export function noRedis(): SetupError {
  const fallback = process.platform === 'darwin' ? 'brew install redis' : 'sudo apt-get install redis-server'
  const line = systemCommands().join(' && ') || fallback
  return new SetupError(`Pawl needs Redis, and could not find or install one. Run this, then try again:\n\n  ${line}\n`)
}
