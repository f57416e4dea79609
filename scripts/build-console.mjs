// Bundles apps/console into dist/console. Every asset is named after its contents, so browsers may keep it for ever.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { build } from 'esbuild'

const [SOURCE, TARGET] = ['apps/console', 'dist/console']
const assets = join(TARGET, 'assets')

const { outputFiles, metafile } = await build({
  entryPoints: ['main.tsx', 'styles/index.css', 'icon.svg'].map((file) => join(SOURCE, file)),
  outdir: assets,
  entryNames: '[name]-[hash]',
  loader: { '.svg': 'copy', '.woff2': 'file' },
  conditions: ['pawl-source'],
  format: 'esm',
  target: 'es2023',
  bundle: true,
  minify: true,
  metafile: true,
  write: false,
})

const names = outputFiles.map(({ path }) => basename(path))
const hashed = (_, stem, extension) =>
  `assets/${names.find((name) => name.startsWith(`${stem}-`) && name.endsWith(extension))}`
const page = readFileSync(join(SOURCE, 'index.html'), 'utf8').replace(/assets\/(\w+)(\.\w+)/g, hashed)

const packages = Object.keys(metafile.inputs).flatMap(
  (input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? [],
)
const licences = [...new Set(packages)].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name))
  return `${folder.replace(/^.*node_modules\//, '')}\n\n${readFileSync(join(folder, file), 'utf8')}`
})

// In this order, a server that is running meanwhile never serves a page without its assets.
mkdirSync(assets, { recursive: true })
const before = readdirSync(assets)
for (const { path, contents } of outputFiles) if (!before.includes(basename(path))) writeFileSync(path, contents)
writeFileSync(join(TARGET, 'index.html'), page)
writeFileSync(join(TARGET, 'LICENSES.txt'), licences.join('\n\n'))
for (const name of before) if (!names.includes(name)) rmSync(join(assets, name), { force: true })
