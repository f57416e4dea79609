// The rules on what may import what, checked over all source.
import { readdirSync, readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { posix } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseSync } from '@swc/core'

const ROOT = fileURLToPath(new URL('..', import.meta.url))
const { dependencies, devDependencies } = JSON.parse(readFileSync(`${ROOT}package.json`, 'utf8'))
/** It is bundled at build time, so users install none of what it imports. */
const BUNDLED = 'apps/console'

const LAYERS_BELOW: Record<string, string[]> = { apps: ['services', 'libs'], services: ['libs'], libs: ['libs'] }
const SOLE_USERS: Record<string, string> = { ioredis: 'libs/store', bullmq: 'libs/store', openai: 'libs/model' }
const CORE = 'libs/loop'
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
  const [layer, name] = file.split('/')
  const folder = `${layer}/${name}`
  if (specifier === null) return 'a computed import cannot be checked'
  if (specifier.startsWith('.')) {
    return posix.join(file, '..', specifier).startsWith(`${folder}/`)
      ? undefined
      : 'a relative import leaves its folder'
  }
  if (folder === CORE) {
    const isHash = ({ imported, local, type }: Node) =>
      type === 'ImportSpecifier' && (imported ?? local).value === 'createHash'
    return specifier === 'node:crypto' && node.specifiers?.every(isHash) ? undefined : 'the loop imports only a hash'
  }
  if (specifier.startsWith('#')) {
    const target = /^#(\w+)\/[\w-]+$/.exec(specifier)?.[1] ?? ''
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

function faultsIn(file: string, source: string): string[] {
  const nodes = [...nodesIn(parseSync(source, { syntax: 'typescript', tsx: file.endsWith('x') }))]
  const imports = nodes.flatMap((node) =>
    specifiersOf(node, nodes).flatMap((specifier) => {
      const fault = importFault(file, specifier, node)
      return fault ? `${file} imports ${specifier}: ${fault}` : []
    }),
  )
  const impurities = file.startsWith(`${CORE}/`) ? impuritiesIn(nodes) : []
  return [...imports, ...impurities.map((name) => `${file} uses ${name}: the loop is pure`)]
}

test('all source keeps the import rules', () => {
  const files = Object.keys(LAYERS_BELOW)
    .flatMap((layer) =>
      readdirSync(ROOT + layer, { recursive: true, encoding: 'utf8' }).map(
        (file) => `${layer}/${file.replaceAll('\\', '/')}`,
      ),
    )
    .filter((file) => /\.[cm]?[jt]sx?$/.test(file) && !/\.test\.|\/test\/|\/node_modules\//.test(file))
  expect(files).toEqual(expect.arrayContaining(['libs/loop/next.ts', 'services/api/index.ts', 'apps/cli/main.ts']))
  expect(files.flatMap((file) => faultsIn(file, readFileSync(ROOT + file, 'utf8')))).toEqual([])
})

test.each([
  ['libs/http', "import { a } from '#services/api'", /one way/],
  ['services/api', "import type { A } from '#services/worker'", /one way/],
  ['services/api', "type A = import('#services/worker').A", /one way/],
  ['services/api', "export * from '#apps/cli'", /one way/],
  ['apps/cli', "import { a } from '#libs/loop/state'", /folder’s index/],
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
  ['libs/loop', "import { a } from '#libs/tools'", /only a hash/],
  ['libs/loop', "import { z } from 'zod'", /only a hash/],
  ['libs/loop', "import { readFile } from 'node:fs'", /only a hash/],
  ['libs/loop', "import { randomUUID as createHash } from 'node:crypto'", /only a hash/],
  ['libs/loop', "import * as all from 'node:crypto'", /only a hash/],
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
  ['libs/loop/file.ts', "import { createHash } from 'node:crypto'; new Date(0); a.process // import 'openai'"],
])('%s may say: %s', (file, source) => {
  expect(faultsIn(file, source)).toEqual([])
})
