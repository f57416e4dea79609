// The rules on what may import what, checked over all source.
import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { posix } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseSync } from '@swc/core'

const ROOT = fileURLToPath(new URL('../..', import.meta.url))
const { dependencies, devDependencies } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'))
/** It is bundled at build time, so users install none of what it imports. */
const BUNDLED = 'apps/console'

/** Entries below a folder's index. The console bundles them, so from outside they take only each other and types. */
const SHARED = ['#libs/protocol/timeline', '#libs/loop/usage']
/** Beside those, the ones whose types are public, and must not bring the server's own types with them. */
const INNER_INDEXES = [...SHARED, '#apps/runtime/embed', '#apps/evals/testing']

const LAYERS_BELOW: Record<string, string[]> = {
  apps: ['apps', 'services', 'libs'],
  services: ['libs'],
  libs: ['libs'],
}
const SOLE_USERS: Record<string, string> = {
  ioredis: 'libs/store',
  bullmq: 'libs/store',
  openai: 'libs/model',
  kysely: 'libs/history',
  pg: 'libs/history',
  libsql: 'libs/history',
}
/** The folders that do no I/O, and all that each may import. Of `node:crypto` that is `createHash` alone. */
const PURE: Record<string, string[]> = {
  'libs/loop': ['#libs/base'],
  'libs/base': [
    'node:crypto',
    'node:buffer',
    'node:util',
    'zod',
    'fastest-levenshtein',
    'jsonc-parser',
    '@exodus/bytes/encoding.js',
  ],
}
const IMPURE_GLOBALS = [
  'performance',
  'process',
  'crypto',
  'fetch',
  'console',
  'globalThis',
  'setTimeout',
  'setInterval',
  'setImmediate',
]

/** A piece of a syntax tree. */
type Node = { type?: string; [field: string]: ReturnType<typeof JSON.parse> }

function* nodesIn(value: unknown): Generator<Node> {
  if (typeof value !== 'object' || value === null) return
  yield value
  for (const child of Object.values(value)) yield* nodesIn(child)
}

/** What a node imports. Null stands for a name that is neither a literal nor looked up in a table of literals. */
function specifiersOf(node: Node, nodes: Node[]): (string | null)[] {
  if (node.type === 'TsImportType') return [node.argument.value]
  if (node.type !== 'CallExpression') return node.source ? [node.source.value] : []
  const { type, value, callee } = node.callee
  if (type !== 'Import' && value !== 'require' && callee?.value !== 'createRequire') return []
  const { expression } = node.arguments[0]
  const table = expression.object && nodes.find(({ id }) => id && id.value === expression.object.value)?.init
  const names: Node[] = (table?.expression ?? table)?.properties?.map((entry: Node) => entry.value) ?? [expression]
  return names.map((name) => (name?.type === 'StringLiteral' ? name.value : null))
}

function importFault(file: string, specifier: string | null, node: Node): string | undefined {
  const folder = folderOf(file)
  const [layer] = file.split('/')
  if (specifier === null) return 'a computed import cannot be checked'
  const isShared = SHARED.includes(`#${posix.dirname(file)}`)
  if (isShared && !/^\.\/[\w-]+\.ts$/.test(specifier) && !SHARED.includes(specifier) && !node.typeOnly)
    return 'what the console bundles imports only types'
  if (folder === BUNDLED && specifier === '#libs/protocol' && !node.typeOnly) return 'it would bundle zod'
  if (specifier.startsWith('.')) {
    return posix.join(file, '..', specifier).startsWith(`${folder}/`)
      ? undefined
      : 'a relative import leaves its folder'
  }
  if (folder in PURE) {
    const isHash = ({ imported, local, type }: Node) =>
      type === 'ImportSpecifier' && (imported ?? local).value === 'createHash'
    const isAllowed =
      PURE[folder].includes(specifier) && (specifier !== 'node:crypto' || node.specifiers?.every(isHash))
    return isAllowed ? undefined : `${folder} is pure`
  }
  if (specifier.startsWith('#')) {
    const target =
      /^#(\w+)\/[\w-]+$/.exec(INNER_INDEXES.includes(specifier) ? posix.dirname(specifier) : specifier)?.[1] ?? ''
    return LAYERS_BELOW[layer].includes(target) ? undefined : 'imports point one way, to a folder’s index'
  }
  if (isBuiltin(specifier) || specifier === 'pawl/package.json') return undefined
  const dependency = /^(@[^/]+\/)?[^/]*/.exec(specifier)?.[0] ?? ''
  if (!(dependency in { ...dependencies, ...(folder === BUNDLED && devDependencies) }))
    return 'it is not among the dependencies'
  return (SOLE_USERS[dependency] ?? folder) === folder ? undefined : `only ${SOLE_USERS[dependency]} may import it`
}

/** `new Date(ms)` formats a time that was passed in. Any other use of `Date` is taken for a look at the clock. */
function impuritiesIn(nodes: Node[]): string[] {
  const harmless = new Set(
    nodes.flatMap((node) => [
      node.key,
      node.property,
      node.type === 'NewExpression' && node.arguments?.length && node.callee,
    ]),
  )
  return nodes.flatMap((node) => {
    if (node.object?.value === 'Math' && node.property.value === 'random') return 'Math.random'
    const isGlobal = node.type === 'Identifier' && ['Date', ...IMPURE_GLOBALS].includes(node.value)
    return isGlobal && !harmless.has(node) ? node.value : []
  })
}

const parse = (file: string, source: string): Node[] => [
  ...nodesIn(parseSync(source, { syntax: 'typescript', tsx: file.endsWith('x') })),
]

const folderOf = (file: string) => file.split('/', 2).join('/')

function faultsIn(file: string, source: string): string[] {
  const nodes = parse(file, source)
  const imports = nodes.flatMap((node) =>
    specifiersOf(node, nodes).flatMap((specifier) => {
      const fault = importFault(file, specifier, node)
      return fault ? `${file} imports ${specifier}: ${fault}` : []
    }),
  )
  const impurities = folderOf(file) in PURE ? impuritiesIn(nodes) : []
  return [...imports, ...impurities.map((name) => `${file} uses ${name}: its folder is pure`)]
}

/** The files of the project that a file imports, for their types too. */
function importsOf(file: string, source: string): string[] {
  const nodes = parse(file, source)
  return nodes
    .flatMap((node) => specifiersOf(node, nodes))
    .flatMap((specifier) => {
      if (specifier?.startsWith('.')) return posix.join(file, '..', specifier)
      return specifier?.startsWith('#') ? `${specifier.slice(1)}/index.ts` : []
    })
}

function cyclesIn(graph: Map<string, string[]>): string[] {
  const [cycles, seen] = [[] as string[], new Set<string>()]
  function visit(name: string, path: string[]) {
    if (path.includes(name)) cycles.push([...path.slice(path.indexOf(name)), name].join(' → '))
    if (seen.has(name)) return
    seen.add(name)
    for (const next of new Set(graph.get(name))) visit(next, [...path, name])
  }
  for (const name of graph.keys()) visit(name, [])
  return cycles
}

const sources = Object.keys(LAYERS_BELOW)
  .flatMap((layer) =>
    readdirSync(ROOT + layer, { recursive: true, encoding: 'utf8' }).map(
      (file) => `${layer}/${file.replaceAll('\\', '/')}`,
    ),
  )
  .filter((file) => /\.[cm]?[jt]sx?$/.test(file) && !/\.test\.|\/test\/|\/node_modules\//.test(file))
  .map((file) => [file, readFileSync(ROOT + file, 'utf8')] as const)

test('all source keeps the import rules', () => {
  expect(sources.map(([file]) => file)).toEqual(
    expect.arrayContaining(['libs/loop/next.ts', 'services/api/index.ts', 'apps/cli/main.ts']),
  )
  expect(sources.flatMap(([file, source]) => faultsIn(file, source))).toEqual([])
})

test('neither files nor folders import each other in a circle, even for types', () => {
  const files = new Map(sources.map(([file, source]) => [file, importsOf(file, source)]))
  const folders = new Map<string, string[]>()
  for (const [file, imports] of files) {
    const others = imports.map(folderOf).filter((folder) => folder !== folderOf(file))
    folders.set(folderOf(file), [...(folders.get(folderOf(file)) ?? []), ...others])
  }
  expect([...cyclesIn(files), ...cyclesIn(folders)]).toEqual([])
})

test('a circle of types is found', () => {
  const circle = {
    'libs/a/a.ts': "import type { B } from '#libs/b'",
    'libs/b/index.ts': "type A = import('../a/a.ts').A",
  }
  const graph = new Map(Object.entries(circle).map(([file, source]) => [file, importsOf(file, source)]))
  expect(cyclesIn(graph)).toEqual(['libs/a/a.ts → libs/b/index.ts → libs/a/a.ts'])
})

test.each([
  ['libs/http', "import { a } from '#services/api'", /one way/],
  ['services/api', "import type { A } from '#services/worker'", /one way/],
  ['services/api', "type A = import('#services/worker').A", /one way/],
  ['services/api', "export * from '#apps/cli'", /one way/],
  ['apps/cli', "import { a } from '#libs/loop/state'", /folder’s index/],
  ['apps/cli', "import { a } from '#libs/protocol/events'", /folder’s index/],
  ['libs/protocol/timeline', "import { type A } from '../events.ts'", /only types/],
  ['libs/protocol/timeline', "import { a } from '#libs/base'", /only types/],
  ['libs/loop/usage', "import { a } from '#libs/base'", /only types/],
  ['apps/console', "import { a } from '#libs/protocol'", /bundle zod/],
  ['services/api', "export { a } from '../worker/index.ts'", /leaves its folder/],
  ['libs/http', "import './inner/../../http2/a.ts'", /leaves its folder/],
  ['services/worker', "import { Queue } from 'bullmq'", /only libs\/store/],
  ['apps/cli', "async function a() { await import('ioredis') }", /only libs\/store/],
  ['libs/tools', "const a = require('openai/resources')", /only libs\/model/],
  ['libs/tools', "createRequire(import.meta.url)('openai')", /only libs\/model/],
  ['libs/tools', "const names = { a: 'zod', b: 'openai' } as const; require(names[key])", /only libs\/model/],
  ['libs/tools', 'const a = (name: string) => import(name)', /cannot be checked/],
  ['libs/tools', "import a from '@undeclared/name'", /not among the dependencies/],
  ['libs/tools', "import a from 'fast-check'", /not among the dependencies/],
  ['libs/loop', "import { a } from '#libs/tools'", /is pure/],
  ['libs/loop', "import { z } from 'zod'", /is pure/],
  ['libs/loop', "import { readFile } from 'node:fs'", /is pure/],
  ['libs/loop', "import { createHash } from 'node:crypto'", /is pure/],
  ['libs/base', "import { a } from '#libs/loop'", /is pure/],
  ['libs/base', 'Math.random()', /uses Math.random/],
  ['libs/base', "import { randomUUID as createHash } from 'node:crypto'", /is pure/],
  ['libs/base', "import * as all from 'node:crypto'", /is pure/],
  ['libs/loop', 'Date.now()', /uses Date/],
  ['libs/loop', 'new Date()', /uses Date/],
  ['libs/loop', 'performance.now()', /uses performance/],
  ['libs/loop', 'Math.random()', /uses Math.random/],
  ['libs/loop', 'crypto.randomUUID()', /uses crypto/],
])('%s may not say: %s', (folder, source, fault) => {
  expect(faultsIn(`${folder}/file.ts`, source)).toEqual([expect.stringMatching(fault)])
})

test.each([
  ['apps/cli/dev/file.ts', "import '#services/api'; import '#libs/loop'; import '../main.ts'; import 'node:fs'"],
  ['libs/store/file.ts', "import 'ioredis'; await import('bullmq'); import '#libs/loop'"],
  ['apps/console/file.ts', "import { a } from '#libs/protocol/timeline'; import type { A } from '#libs/protocol'"],
  ['libs/loop/file.ts', "import { a } from '#libs/base'"],
  ['libs/base/file.ts', "import { createHash } from 'node:crypto'; new Date(0); a.process // import 'openai'"],
])('%s may say: %s', (file, source) => {
  expect(faultsIn(file, source)).toEqual([])
})
