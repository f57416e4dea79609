// `npm test`: jest, with a real `redis-server` on PATH.
import { spawnSync } from 'node:child_process'
import { mkdirSync, rmSync, symlinkSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { openFolder } from '../apps/cli/dev/folder.ts'
import { getRedis, noRedis } from '../apps/cli/dev/get-redis.ts'
import { fail } from '../apps/cli/fail.ts'

const folder = openFolder()
// Docker is no way out here: the tests start, freeze and kill servers of their own.
const server = (await getRedis(folder)) ?? fail(noRedis())

// A link, since the server may be Valkey, and conda's folder has other programs that should stay off PATH.
const bin = join(folder, 'bin')
const link = join(bin, 'redis-server')
if (server !== link) {
  mkdirSync(bin, { recursive: true })
  rmSync(link, { force: true })
  symlinkSync(server, link)
}

const env = { ...process.env, PATH: `${bin}${delimiter}${process.env.PATH}` }
const { status } = spawnSync('npm', ['run', '--silent', 'jest', '--', ...process.argv.slice(2)], {
  env,
  stdio: 'inherit',
})
process.exit(status ?? 1)
