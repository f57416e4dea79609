// Notices when the config, or a file that it imports from the project, changes.
import { readFileSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const POLL_MS = 200
const MAX_FILES = 5000
const IMPORT = /\b(?:from|import|require)\s*\(?\s*['"]((?:\.\.?\/|#)[^'"\n]*)['"]/g
const ENDINGS = ['', '.ts', '.mts', '.js', '.mjs', '.cjs', '.json', '/index.ts', '/index.js']

/** Each file that matters, and its version. One that does not exist yet matters too. */
export type Sources = ReadonlyMap<string, string | undefined>

function versionOf(file: string): string | undefined {
  try {
    const stats = statSync(file, { throwIfNoEntry: false })
    return stats?.isFile() ? `${stats.mtimeMs} ${stats.size}` : undefined
  } catch {
    return undefined
  }
}

function candidates(specifier: string, importer: string): string[] {
  if (!specifier.startsWith('#')) {
    const path = resolve(dirname(importer), specifier)
    return [...ENDINGS.map((ending) => path + ending), path.replace(/\.([cm]?)js$/, '.$1ts')]
  }
  try {
    return [createRequire(importer).resolve(specifier)]
  } catch {
    return []
  }
}

/** Imports are read from the text, since the files of a config that does not load must be watched as well. */
export function scan(roots: readonly string[]): Sources {
  const sources = new Map(roots.map((file) => [resolve(file), versionOf(file)]))
  for (const [file, version] of sources) {
    if (!version || !/\.[cm]?[jt]sx?$/.test(file) || sources.size > MAX_FILES) continue
    for (const [, specifier = ''] of textOf(file).matchAll(IMPORT)) {
      for (const path of candidates(specifier, file)) if (!sources.has(path)) sources.set(path, versionOf(path))
    }
  }
  return sources
}

function textOf(file: string): string {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return ''
  }
}

/** The first file to change, or nothing once `signal` aborts. Polling sees every way of saving, on every file system. */
export async function nextChange(sources: Sources, signal: AbortSignal): Promise<string | undefined> {
  while (await sleep(POLL_MS, true, { signal }).catch(() => false)) {
    for (const [file, version] of sources) if (versionOf(file) !== version) return file
  }
  return undefined
}
