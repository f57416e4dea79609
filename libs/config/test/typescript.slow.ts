// Each project is loaded by the built loader in a process of its own, since Jest has a module system of its own.
import { execFile } from 'node:child_process'
import { mkdirSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { folderWith } from './folder.ts'

const BUILT = new URL('../../../dist/libs/config/index.js', import.meta.url)
const LOAD = `import { importFile, readSettings } from '${BUILT}'
  console.log(JSON.stringify(await importFile(process.argv[1], readSettings({})).catch(({ message }) => message)))`

async function load(folder, file = 'pawl.config.ts') {
  const args = ['--input-type=module', '-e', LOAD, join(folder, file)]
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args)
  return { value: JSON.parse(stdout), stderr }
}

const tsconfig = (compilerOptions, more = {}) => JSON.stringify({ compilerOptions, ...more })
const project = (options, source, files = {}) => ({
  'tsconfig.json': tsconfig(options),
  'pawl.config.ts': source,
  ...files,
})

const FIELDS = `class Base { set name(name: string) { seen.push('set') } }
  const seen: string[] = []
  class Shop extends Base { name = 'a'; bare!: string; constructor(readonly town = 'b') { super() } }
  export default [Object.keys(new Shop()), seen]`
const [DEFINED, ASSIGNED] = [
  [['town', 'name', 'bare'], []],
  [['town'], ['set']],
]
const STANDARD = `const twice = (_: undefined, __: ClassFieldDecoratorContext) => (value: number) => value * 2
  const loud = (say: () => string, _: ClassMethodDecoratorContext) => () => say().toUpperCase()
  const names: unknown[] = []
  const named = (_: unknown, { name }: ClassDecoratorContext) => void names.push(name)
  @named class Shop { static self = Shop; @twice size = 2; accessor open = true; @loud say() { return 'hi' } }
  export default [new Shop().size, new Shop().say(), new Shop().open, names, Shop.name]`
const REFLECT = `export const seen: string[] = []
  const nameOf = (type: any): string => Array.isArray(type) ? type.map(nameOf).join() : type?.name
  Object.assign(Reflect, { metadata: (key: string, type: unknown) => (_: unknown, name = 'class') => {
    if (key !== 'design:returntype') seen.push(name + ': ' + nameOf(type))
  } })
  export const Mark = (..._: unknown[]) => (..._: unknown[]) => {}`
const RUNTIME = {
  'node_modules/view/package.json': '{ "name": "view" }',
  'node_modules/view/jsx-runtime.js': "exports.jsx = (tag, { children }) => tag + ':' + children",
  'mail.tsx': 'export default <p>hi</p>',
}

// The values are those that `tsc` gives.
test.each([
  [
    'paths, by an extends chain with comments',
    {
      'config/base.json': '// Shared.\n{ "compilerOptions": { "paths": { "@/*": ["../none/*", "../src/*"], }, }, }',
      'config/node.json': '\ufeff{ "extends": "./base" }',
      'tsconfig.json': '{ /* Ours. */ "extends": ["./config/node.json"] }',
      'src/a.ts': "export { b as a } from '@/b/index.js'",
      'src/b/index.ts': 'export const b = 1',
      'pawl.config.ts': "import { a } from '@/a'; export default [a, (await import('@/b')).b]",
    },
    [1, 1],
  ],
  [
    'baseUrl',
    project({ baseUrl: 'src' }, "export { default } from 'lib/a'", { 'src/lib/a.ts': 'export default 1' }),
    1,
  ],
  [
    'a tsconfig that only refers to others',
    {
      'tsconfig.json': tsconfig({}, { files: [], references: [{ path: './tsconfig.node.json' }] }),
      'tsconfig.node.json': tsconfig({ paths: { a: ['./b.ts'] } }, { include: ['*.ts'] }),
      'b.ts': 'export default 1',
      'pawl.config.ts': "export { default } from 'a'",
    },
    1,
  ],
  [
    'imports without an ending, of a folder, of JSON, and of what was compiled',
    project(
      {},
      `import a from './a.js'; import b from './b.entity'; import c from './c'; import d from './d.js'
      import e from './e.json' with { type: 'json' }; import { f } from './e.json'; import g from './g.mjs'
      export default [a, b, c, d, e.f, f, g]`,
      {
        'a.js': 'export default "stale"',
        'a.ts': 'export default 1',
        'b.entity.ts': 'export default 2',
        'c/index.ts': 'export default await Promise.resolve(3)',
        'd.tsx': 'export default 4',
        'e.json': '{ "f": 5 }',
        'g.mts': 'export default 6',
      },
    ),
    [1, 2, 3, 4, 5, 5, 6],
  ],
  [
    'enums, namespaces and types that are exported again',
    project(
      {},
      "import { Size, Kind, Shop, Id } from './all'; export default [Size[1], Kind.A, Shop.count, Shop.next()]",
      {
        'all.ts': "export { Size, Kind, type Other, Id } from './enums'; export * from './shop'",
        'enums.ts':
          "export enum Size { S, M }; export const enum Kind { A = 'a' }; export type Id = 1; export type Other = 1",
        'shop.ts': 'export namespace Shop { export let count = 1; export const next = () => ++count }',
      },
    ),
    ['M', 'a', 1, 2],
  ],
  [
    'CommonJS',
    project(
      { module: 'commonjs' },
      `import path = require('node:path'); import a = require('./a'); import b, { c } from './b'; import d from './d.cjs'
      export = [path.basename(__filename), a(), b, c, d]`,
      {
        'a.ts': 'export = () => 1',
        'b.js': 'Object.assign(exports, { __esModule: true, default: 2, c: 3 })',
        'd.cts': 'export = 4',
      },
    ),
    ['pawl.config.ts', 1, 2, 3, 4],
  ],
  ...[
    ['commonjs', 1],
    ['module', { default: 1 }],
  ].map(([type, value]) => [
    `a compiled default, imported by nodenext as ${JSON.stringify(type)}`,
    project({ module: 'nodenext' }, "import a from './a.cjs'; export default [a]", {
      'package.json': JSON.stringify({ type }),
      'a.cjs': "Object.defineProperty(exports, '__esModule', { value: true }); exports.default = 1",
    }),
    [value],
  ]),
  [
    'import.meta and using',
    project(
      { module: 'nodenext' },
      `#!/usr/bin/env node
      const seen = [import.meta.url.split('/').pop(), import.meta.dirname === process.argv[1].slice(0, -15)]
      { using _ = { [Symbol.dispose]: () => seen.push('disposed') } }
      export default seen`,
      { 'package.json': '{ "type": "module" }' },
    ),
    ['pawl.config.ts', true, 'disposed'],
  ],
  [
    'an export that changes',
    project({}, "import { count, add } from './a'; export default [count, add(), count]", {
      'a.ts': 'export let count = 0; export const add = () => ++count',
    }),
    [0, 1, 1],
  ],
  [
    'a default of null',
    project({}, "import a from './a'; export default [a]", { 'a.ts': 'export default null' }),
    [null],
  ],
  ['fields that are defined', project({ target: 'ES2022' }, FIELDS), DEFINED],
  ['fields that an old target assigns', project({ target: 'ES2020' }, FIELDS), ASSIGNED],
  ['fields that are assigned', project({ target: 'ESNext', useDefineForClassFields: false }, FIELDS), ASSIGNED],
  ['standard decorators', project({ target: 'ES2022' }, STANDARD), [4, 'HI', true, ['Shop'], 'Shop']],
  ['standard decorators and an old target', project({ target: 'ES2020' }, STANDARD), [4, 'HI', true, ['Shop'], 'Shop']],
  [
    'experimental decorators',
    project(
      { experimentalDecorators: true, target: 'ES2021' },
      `const seen: unknown[] = []
      const Mark = (_: object, name?: string, at?: unknown) => void seen.push([name, typeof at].join())
      const Fixed = (target: object, name: string) => void Object.defineProperty(target, name, { get: () => 7 })
      @Mark class Shop { static self = Shop; @Fixed size!: number; constructor(@Mark town?: string) {} @Mark open(@Mark at: Date) {} }
      export default [seen, new Shop().size, Shop.name]`,
    ),
    [['open,number', 'open,object', ',number', ',undefined'], 7, 'Shop'],
  ],
  [
    "decorators' metadata, and entities that import each other",
    project(
      { experimentalDecorators: true, emitDecoratorMetadata: true, strict: true },
      `import { seen, Mark } from './reflect'; import { User, Named, Rank, Tone } from './user'; import { authorOf } from './post'
      enum Role { A = 'a' }
      @Mark() class Shop { @Mark() role!: Role; @Mark() note!: string | null; constructor(user: User, named: Named, size: number, rank: Rank, tone: Tone) {} }
      export default [seen, authorOf().name]`,
      {
        'reflect.ts': REFLECT,
        'user.ts':
          "import { Post } from './post'; export interface Named {}; export enum Rank { A }; export enum Tone { A = 'a' }; export class User { posts = [Post] }",
        'post.ts': `import { User } from './user'; import { Mark } from './reflect'
          export class Post { @Mark() author!: User }; export const authorOf = () => User`,
      },
    ),
    [
      [expect.stringMatching(/^author/), 'role: String', 'note: Object', 'class: User,Object,Number,Number,String'],
      'User',
    ],
  ],
  [
    'classic JSX',
    project({ jsx: 'react', jsxFactory: 'h', jsxFragmentFactory: 'F' }, "export { default } from './mail'", {
      'h.ts': "export const [F, h] = ['F', (tag: string, _: unknown, child: string) => tag + ':' + child]",
      'mail.tsx': "import { h, F } from './h'; export default <><p>hi</p></>",
    }),
    'F:p:hi',
  ],
  [
    'automatic JSX',
    project({ jsx: 'react-jsx', jsxImportSource: 'view' }, "export { default } from './mail'", RUNTIME),
    'p:hi',
  ],
  [
    'JSX beside a standard decorator',
    project({ jsx: 'preserve', jsxImportSource: 'view' }, "export { default } from './mail'", {
      ...RUNTIME,
      'mail.tsx': 'const as = () => () => <b>hi</b>; class A { @as say() {} }; export default new A().say()',
    }),
    'b:hi',
  ],
  [
    'an import that is kept for its effect',
    project({ verbatimModuleSyntax: true }, "import { a } from './a'; export default process.env.SEEN", {
      'a.ts': "export const a = (process.env.SEEN = 'yes')",
    }),
    'yes',
  ],
])('a project with %s loads as tsc takes it', async (_name, files, value) => {
  expect(await load(folderWith(files))).toEqual({ value, stderr: '' })
})

test("a workspace's package is compiled by its own tsconfig, and a config by one above it", async () => {
  const folder = folderWith({
    'app/tsconfig.json': tsconfig({ target: 'ES2022', paths: { '@/*': ['./src/*'], shared: ['../shared.ts'] } }),
    'app/src/name.ts': "export default 'app'",
    'app/agents/pawl.config.ts':
      "import shop from '@acme/shop'; import name from '@/name'; export default [name, shop]",
    'shared.ts': "export { default } from '@/name'",
    'shop/package.json': '{ "name": "@acme/shop", "type": "module", "exports": { "import": "./src/index.ts" } }',
    'shop/tsconfig.json': tsconfig({ experimentalDecorators: true, paths: { '@/*': ['./src/*'] } }),
    'shop/src/name.ts': "export default 'shop'",
    'shop/src/index.ts': `import name from '@/name'; import shared from 'shared'
      const seen = [name, shared]; const Column = (_: object, field: string) => void seen.push(field)
      class Order { @Column total!: number }
      export default seen`,
  })
  mkdirSync(join(folder, 'app/node_modules/@acme'), { recursive: true })
  symlinkSync(join(folder, 'shop'), join(folder, 'app/node_modules/@acme/shop'))
  expect((await load(folder, 'app/agents/pawl.config.ts')).value).toEqual(['app', ['shop', 'app', 'total']])
})

test('a tsconfig whose base was not deployed is warned of, and stops only decorators', async () => {
  const files = {
    'tsconfig.json': '{ "extends": "@tsconfig/absent" }',
    'pawl.config.ts': 'export default 1',
    'b.ts': STANDARD,
  }
  const folder = folderWith(files)
  expect(await load(folder)).toEqual({ value: 1, stderr: expect.stringMatching(/@tsconfig\/absent.*Install/) })
  expect((await load(folder, 'b.ts')).value).toMatch(/which kind the decorators of .*b\.ts.*@tsconfig\/absent/)
})

const TYPES = 'interface A {\n  a: 1\n}\n\nenum B { a, b, c }\n// é茶😀😀😀😀😀😀😀😀\n'

test.each([
  [project({}, `${TYPES}const a = { b: 1,\n c: null.d }`), /threw at .*config\.ts:8: /],
  [
    project({}, `${TYPES}const d = () => {}\nclass A { @d m() {} }\n\nthrow new Error('no')`),
    /threw at .*config\.ts:10: no/,
  ],
  [
    project(
      { experimentalDecorators: true },
      `${TYPES}const d = () => {}\nclass A {\n @d m() { null.a } }\nnew A().m()`,
    ),
    /config\.ts:9: /,
  ],
  [project({}, `${TYPES}import '@/absent'`), /cannot import '@\/absent' at .*config\.ts:7/],
  [project({}, `${TYPES}]\n\n\n\n\n`), /syntax error at .*config\.ts:7: /],
  [project({}, `${TYPES}class A { m(@d a) {} }`), /syntax error at .*config\.ts:7: .*experimental decorators/],
  [{ ...project({}, ''), 'tsconfig.json': '{\n"a": 1\n"b": 2 }' }, /tsconfig\.json:3 is not valid JSON.*Correct it/],
  [{ ...project({}, ''), 'tsconfig.json': '{ "extends": "./a.json" }', 'a.json': '{' }, /a\.json:1 is not valid JSON/],
  [{ ...project({}, ''), 'tsconfig.json': '{ "extends": "./tsconfig.json" }' }, /tsconfig\.json cannot be used: Circ/],
  [project({ paths: { '*/*': ['./*'] } }, ''), /tsconfig\.json cannot be used: .*at most one/],
])("a fault is told by the user's file and line (%#)", async (files, message) => {
  expect((await load(folderWith(files))).value).toMatch(message)
})

test('a JavaScript config loads no compiler, unless it imports TypeScript', async () => {
  const folder = folderWith({
    'plain.mjs': `import { createRequire } from 'node:module'
      export default Object.keys(createRequire(import.meta.url).cache).filter((path) => /babel|oxc|esbuild|tsconfig/.test(path))`,
    'mixed.mjs': "export { default } from './a.ts'",
    'a.ts': 'enum A { B = 1 }; export default A.B',
  })
  expect([(await load(folder, 'plain.mjs')).value, (await load(folder, 'mixed.mjs')).value]).toEqual([[], 1])
})
