// What Pawl holds as a run goes on, so that a leak shows.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import type { Process } from './rig/machine.ts'
import type { Topology } from './rig/redis.ts'

const inMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(1)} MB`

async function residentBytes({ child }: Process): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(child.pid)])
  return Number(stdout) * 1024
}

/** Only a worker that is `spared` lives long enough to show a leak. */
export async function footprint(redis: Topology, spared?: Process): Promise<string> {
  const { keys, bytes } = await redis.size()
  const worker = spared ? `, and the spared worker ${inMegabytes(await residentBytes(spared))}` : ''
  return `Redis holds ${keys} keys in ${inMegabytes(bytes)}${worker}`
}
