// npm runs this to build a git dependency or a tarball. It also runs it for every `npx pawl` in a checkout,
// where a build that is already there will do.
import { execSync } from 'node:child_process'
import { existsSync } from 'node:fs'

if (process.env.npm_command !== 'exec' || !existsSync('dist')) execSync('npm run --silent build', { stdio: 'inherit' })
