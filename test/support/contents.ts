// All that a Redis holds, as plain data.
import { Redis } from 'ioredis'

const READERS = {
  string: (redis, key) => redis.get(key),
  hash: (redis, key) => redis.hgetall(key),
  list: (redis, key) => redis.lrange(key, 0, -1),
  set: (redis, key) => redis.smembers(key),
  async zset(redis, key) {
    const flat = await redis.zrange(key, 0, -1, 'WITHSCORES')
    return Object.fromEntries(flat.flatMap((member, at) => (at % 2 ? [] : [[member, Number(flat[at + 1])]])))
  },
  stream: (redis, key) => redis.xrange(key, '-', '+'),
}

/** `{ key: { type: value } }`. Keys that expire by themselves are left out. */
export async function contentsOf({ url }) {
  const redis = new Redis(url)
  const contents = {}
  for (const key of (await redis.keys('*')).sort()) {
    const type = await redis.type(key)
    if ((await redis.pttl(key)) === -1 && type in READERS) contents[key] = { [type]: await READERS[type](redis, key) }
  }
  redis.disconnect()
  return contents
}

/** Without BullMQ's keys. */
export const withoutQueues = (contents) =>
  Object.fromEntries(Object.entries(contents).filter(([key]) => !key.includes(':jobs:')))

const WRITERS = {
  string: (redis, key, value) => redis.set(key, value),
  hash: (redis, key, fields) => redis.hset(key, fields),
  list: (redis, key, items) => redis.rpush(key, items),
  set: (redis, key, members) => redis.sadd(key, members),
  zset: (redis, key, scores) =>
    redis.zadd(key, ...Object.entries(scores).flatMap(([member, score]) => [score, member])),
  stream: (redis, key, entries) => Promise.all(entries.map(([id, fields]) => redis.xadd(key, id, ...fields))),
}

/** Writes what `contentsOf` gave. */
export async function restore({ url }, contents) {
  const redis = new Redis(url)
  for (const [key, stored] of Object.entries(contents)) {
    const [[type, value]] = Object.entries(stored)
    await WRITERS[type](redis, key, value)
  }
  redis.disconnect()
}
