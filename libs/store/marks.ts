import { sha256 } from '#libs/loop'
import { reaching } from './connection.ts'
import type { Context } from './context.ts'

/** Small values that belong to no task. Each expires. */
export interface Marks {
  get(name: string): Promise<string | undefined>
  set(name: string, value: string, lastsMs: number): Promise<void>
}

export function marksOf({ redis, keys }: Context): Marks {
  const keyOf = (name: string): string => keys.pick(name).key(`mark:${sha256(name).slice(0, 32)}`)
  return {
    get: async (name) => (await reaching(redis.get(keyOf(name)))) ?? undefined,
    async set(name, value, lastsMs) {
      await reaching(redis.set(keyOf(name), value, 'PX', lastsMs))
    },
  }
}
