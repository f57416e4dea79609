// The Lua. It never decodes a payload, and every script may be sent twice.
import { HISTORY_SCRIPTS, type HistoryReplies } from '../history/scripts.ts'
import type { Connection } from './connection.ts'
import { NOW, PAGE, RUN_COMMANDS } from './lua.ts'
import { budget, slot } from './tenant-scripts.ts'

/** Work that waits for a pause is due this far off, plus the version of the pauses that it met. */
export const UNTIL_PAUSES_CHANGE = 2 ** 50

/**
 * Runs a task's commands, if its last commit is still the one that the writer saw.
 *
 * KEYS: the task, the job's lock, the request keys, the queued turns, the groups' ranks, the pauses, the parent, then
 *   the commands' keys.
 * ARGV: the commit seen, the new commit, the lock's token or '', the task's id, the group if a turn joins the queue or
 *   '', the queue's limit, the version of the pauses that the writer saw or '', the parent's commit that it saw or '',
 *   the number of request keys, each key, then the commands.
 * Returns: the outcome, the time, and the turn's rank.
 */
const commit = `${NOW}
if ARGV[3] ~= '' and redis.call('GET', KEYS[2]) ~= ARGV[3] then return {'fenced', now} end
local head = redis.call('HGET', KEYS[1], 'head') or ''
if head == ARGV[2] then return {'landed', now} end
if head ~= ARGV[1] then return {'conflict', now} end
if ARGV[7] ~= '' and (redis.call('HGET', KEYS[6], 'version') or '0') ~= ARGV[7] then return {'conflict', now} end
-- An archived parent's head ends with its commit too.
if ARGV[8] ~= '' and (redis.call('HGET', KEYS[7], 'head') or ''):match('%S*$') ~= ARGV[8] then return {'conflict', now} end
local at = 10 + ARGV[9]
for key = 10, at - 1 do
  if redis.call('HEXISTS', KEYS[3], ARGV[key]) == 1 then return {'conflict', now} end
end

local rank = 0
if ARGV[5] ~= '' then
  if redis.call('ZCARD', KEYS[4]) >= tonumber(ARGV[6]) then return {'full', now} end
  -- Fair queueing: a turn ranks after its group's last, but never before the front of the queue.
  local front = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2]
  rank = front and math.max(tonumber(front), (redis.call('ZSCORE', KEYS[5], ARGV[5]) or 0) + 1) or 1
  redis.call('ZADD', KEYS[4], rank, ARGV[4])
  redis.call('ZADD', KEYS[5], rank, ARGV[5])
end

-- A full Redis refuses only a script's first write, so that one must be of a kind that it refuses.
local wasQueued = redis.call('ZSCORE', KEYS[4], ARGV[4])
${RUN_COMMANDS}
if wasQueued then
  local front = redis.call('ZRANGE', KEYS[4], 0, 0, 'WITHSCORES')[2]
  redis.call('ZREMRANGEBYSCORE', KEYS[5], '-inf', front and '(' .. front or '+inf')
end
return {'landed', now, rank}`

/**
 * Reads a page of what follows a commit, or of the whole log if that commit is not where the reader saw it, as after a
 * failover.
 *
 * KEYS: the task, its log, the pauses. ARGV: how many events the reader has, and the commit of the last.
 * Returns: the time, how many events are skipped, the page, the version of the pauses, 1 if the task is archived, and
 *   the log's length.
 */
const read = `${NOW}${PAGE}
local known, pauses = tonumber(ARGV[1]), tonumber(redis.call('HGET', KEYS[3], 'version') or 0)
local length, head = redis.call('LLEN', KEYS[2]), redis.call('HGET', KEYS[1], 'head')
if known == length and head == ARGV[2] then return {now, known, {}, pauses, 0, length} end
if known > 0 and string.match(redis.call('LINDEX', KEYS[2], known - 1) or '', '^%S+ (%S+)') ~= ARGV[2] then known = 0 end
return {now, known, page(KEYS[2], known, math.huge), pauses, length == 0 and head and 1 or 0, length}`

/** KEYS: a log. ARGV: how many entries to skip, and the most to read. Returns: a page of them. */
const entries = `${PAGE}
return page(KEYS[1], tonumber(ARGV[1]), tonumber(ARGV[2]))`

/**
 * Finds due work that has no job to come: one that is active may have looked before the work fell due. All that is
 * due is put off by the grace, so it is found again if no job ends it.
 *
 * KEYS: the due work, the queued turns, BullMQ's waiting and prioritised jobs, the pauses.
 * ARGV: the grace, the most to look at, the prefix of BullMQ's keys.
 * Returns: the time, how many jobs wait, how many entries were due, and pairs of name and rank.
 */
const sweep = `${NOW}
local due, jobless = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[2]), {}
local pauses = #due < tonumber(ARGV[2]) and redis.call('HGET', KEYS[5], 'version')
if pauses then
  local last = string.format('(%.0f', ${UNTIL_PAUSES_CHANGE} + pauses)
  local freed = redis.call('ZRANGEBYSCORE', KEYS[1], '${UNTIL_PAUSES_CHANGE}', last, 'LIMIT', 0, ARGV[2] - #due)
  for _, name in ipairs(freed) do table.insert(due, name) end
end
for _, name in ipairs(due) do
  redis.call('ZADD', KEYS[1], now + ARGV[1], name)
  local job = redis.call('GET', ARGV[3] .. 'de:' .. name)
  if not job or redis.call('EXISTS', ARGV[3] .. job .. ':lock') == 1 then
    table.insert(jobless, {name, tonumber(redis.call('ZSCORE', KEYS[2], name) or 0)})
  end
end
return {now, redis.call('LLEN', KEYS[3]) + redis.call('ZCARD', KEYS[4]), #due, jobless}`

/**
 * The newest ids that are in every index. It walks the smallest.
 *
 * KEYS: the indexes. ARGV: the upper bound, how many to find, and the lower bound.
 */
const list = `
local smallest, found, bound = KEYS[1], {}, ARGV[1]
for _, key in ipairs(KEYS) do
  if redis.call('ZCARD', key) < redis.call('ZCARD', smallest) then smallest = key end
end
repeat
  local ids = redis.call('ZREVRANGEBYLEX', smallest, bound, ARGV[3], 'LIMIT', 0, ARGV[2])
  for _, id in ipairs(ids) do
    local matches = true
    for _, key in ipairs(KEYS) do matches = matches and (key == smallest or redis.call('ZSCORE', key, id)) end
    if matches then table.insert(found, id) end
    bound = '(' .. id
  end
until #ids == 0 or #found >= tonumber(ARGV[2])
return found`

/**
 * Changes what is stored beside a task, unless the task is gone or, if a length is given, its log has another.
 *
 * KEYS: the log, then the commands' keys. ARGV: the length or '', then the commands.
 */
const annotate = `
local length = redis.call('LLEN', KEYS[1])
if length == 0 or (ARGV[1] ~= '' and length ~= tonumber(ARGV[1])) then return 0 end
local at = 2
${RUN_COMMANDS}
return 1`

/**
 * Runs commands, if a field of a hash is still as the writer saw it.
 *
 * KEYS: the hash, then the commands' keys. ARGV: the field, its value or '', then the commands.
 */
const swap = `
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
local at = 3
${RUN_COMMANDS}
return 1`

/**
 * Sets a pause or, without one, lifts it. The version is a time, so that none comes twice after a failover.
 *
 * KEYS: the pauses. ARGV: the pause's id, and perhaps the pause.
 * Returns: 0 if there was nothing to lift.
 */
const pause = `${NOW}
if ARGV[2] then redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
elseif redis.call('HDEL', KEYS[1], ARGV[1]) == 0 then return 0 end
local version = math.max(now, (redis.call('HGET', KEYS[1], 'version') or 0) + 1)
redis.call('HSET', KEYS[1], 'version', string.format('%.0f', version))
return 1`

/**
 * Admits a request if fewer than the limit began within the window. Those refused are given times spread at the
 * limit's pace, so that they do not all come back together.
 *
 * KEYS: the requests within the window, the last time given. ARGV: the limit, the request's id, the window in ms.
 * Returns: 0, or when to ask again.
 */
const throttle = `${NOW}
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - ARGV[3])
if redis.call('ZSCORE', KEYS[1], ARGV[2]) or redis.call('ZCARD', KEYS[1]) < tonumber(ARGV[1]) then
  redis.call('ZADD', KEYS[1], now, ARGV[2])
  redis.call('PEXPIRE', KEYS[1], ARGV[3])
  return 0
end
local free = redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2] + ARGV[3]
local at = math.ceil(math.max(free, (redis.call('GET', KEYS[2]) or 0) + ARGV[3] / ARGV[1]))
redis.call('SET', KEYS[2], at, 'PXAT', at)
return at`

/**
 * Stores a memory as its scope's newest, and drops the oldest past the limit.
 *
 * KEYS: the scope's memories, their order, the shard's scopes.
 * ARGV: the scope, the memory's id, the memory, the most memories, the most scopes.
 * Returns: 0 if there is no room for a new scope.
 */
const remember = `${NOW}
if redis.call('EXISTS', KEYS[1]) == 0 and redis.call('ZCARD', KEYS[3]) >= tonumber(ARGV[5]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[2], ARGV[3])
local newest = redis.call('ZRANGE', KEYS[2], -1, -1, 'WITHSCORES')[2] or 0
redis.call('ZADD', KEYS[2], math.max(now, newest + 1), ARGV[2])
redis.call('ZADD', KEYS[3], 0, ARGV[1])
for _ = 1, redis.call('ZCARD', KEYS[2]) - ARGV[4] do redis.call('HDEL', KEYS[1], redis.call('ZPOPMIN', KEYS[2])[1]) end
return 1`

/**
 * Erases one memory, or all of a scope.
 *
 * KEYS: as for `remember`. ARGV: the scope, and perhaps a memory's id.
 * Returns: 0 if there was nothing to erase.
 */
const forget = `
local erased = ARGV[2] and redis.call('HDEL', KEYS[1], ARGV[2]) or redis.call('UNLINK', KEYS[1])
if redis.call('EXISTS', KEYS[1]) == 1 then
  redis.call('ZREM', KEYS[2], ARGV[2])
else
  redis.call('UNLINK', KEYS[2])
  redis.call('ZREM', KEYS[3], ARGV[1])
end
return erased`

/** Publishes from the server that holds KEYS[1], so that on a cluster it keeps its order among that task's commits. */
const publish = `return redis.call('PUBLISH', ARGV[1], ARGV[2])`

const SCRIPTS = {
  commit,
  read,
  entries,
  sweep,
  list,
  annotate,
  swap,
  pause,
  slot,
  budget,
  throttle,
  remember,
  forget,
  publish,
  ...HISTORY_SCRIPTS,
}

export type CommitOutcome = 'landed' | 'conflict' | 'fenced' | 'full'

interface Replies extends HistoryReplies {
  commit: [outcome: CommitOutcome, now: number, rank?: number]
  read: [now: number, skipped: number, entries: string[], pausesVersion: number, isArchived: 0 | 1, length: number]
  entries: string[]
  sweep: [now: number, waiting: number, due: number, jobless: [name: string, rank: number][]]
  list: string[]
  annotate: 0 | 1
  swap: 0 | 1
  pause: 0 | 1
  slot: [hasSlot: 0 | 1, promoted: string[]]
  budget: [verdict: 'room' | 'reserved' | 'spent', usd: string, tokens: string]
  throttle: number
  remember: 0 | 1
  forget: 0 | 1
  publish: number
}

export type Argument = string | number | Buffer
/** A name, a key (none for PUBLISH), and the rest. */
export type Command = readonly [name: string, key: string | undefined, ...rest: Argument[]]

/** A script's keys and arguments, with commands added for it to run. */
export function withCommands(keys: string[], args: Argument[], commands: readonly Command[]): [string[], Argument[]] {
  for (const [name, key, ...rest] of commands) {
    const index = key === undefined ? 0 : keys.indexOf(key) + 1 || keys.push(key)
    args.push(rest.length + 2, name, index, ...rest)
  }
  return [keys, args]
}

export type RunScript = <Name extends keyof Replies>(
  name: Name,
  keys: readonly string[],
  args: readonly Argument[],
) => Promise<Replies[Name]>

export function defineScripts(redis: Connection): RunScript {
  for (const [name, lua] of Object.entries(SCRIPTS)) redis.defineCommand(`pawl:${name}`, { lua })
  return (name, keys, args) => Reflect.get(redis, `pawl:${name}`).call(redis, keys.length, keys, args)
}
