// Deleting tasks: on request, and when they have rested past their retention.
import { Refusal } from '#libs/base'
import { type State, statusOf, unsettledChildren } from '#libs/loop'
import type { Context } from '../context.ts'
import type { Copier } from '../history/copier.ts'
import type { DeletionCause } from '../history/database.ts'
import { orUnavailable } from '../redis/connection.ts'
import { acknowledge, type Confirm } from '../redis/durability.ts'
import type { Writes } from '../writes/writes.ts'
import type { Family } from './family.ts'
import type { Log } from './log.ts'
import { contended, MAX_CONFLICTS, notFound } from './refusals.ts'

const RETIRE_BATCH = 100

export class Removal {
  readonly #context: Context
  readonly #log: Log
  readonly #family: Family
  readonly #writes: Writes
  readonly #confirm: Confirm
  readonly #copier?: Copier

  constructor(context: Context, log: Log, family: Family, writes: Writes, confirm: Confirm, copier?: Copier) {
    this.#context = context
    this.#log = log
    this.#family = family
    this.#writes = writes
    this.#confirm = confirm
    this.#copier = copier
  }

  /** Removes a task and its children, all of which must be resting. */
  async remove(id: string): Promise<void> {
    const state = await this.#remove(id, Infinity)
    await acknowledge(this.#context, this.#confirm({ state }))
  }

  /** Removes the tasks that have rested since `restingSince`. Any number of processes may do so at once. */
  async retire(restingSince: number, signal: AbortSignal): Promise<void> {
    const { keys, redis, database } = this.#context
    for (const { resting } of keys.shards) {
      await this.#retire(restingSince, signal, (offset) =>
        orUnavailable(redis.zrangebyscore(resting, '-inf', restingSince, 'LIMIT', offset, RETIRE_BATCH)),
      )
    }
    if (!database) return
    await this.#retire(restingSince, signal, async (offset) => {
      // Otherwise those just erased would be named again.
      await this.#copier?.purgeDeleted()
      return database.idleSince(restingSince, { offset, limit: RETIRE_BATCH })
    })
  }

  async #retire(
    restingSince: number,
    signal: AbortSignal,
    oldest: (offset: number) => Promise<string[]>,
  ): Promise<void> {
    for (let spared = 0, isMore = true; isMore && !signal.aborted; ) {
      const ids = await oldest(spared)
      for (const id of ids) {
        await this.#remove(id, restingSince).catch(async (error: unknown) => {
          if (!(error instanceof Refusal)) throw error
          if (error.kind === 'not_found') await this.#copier?.expireLost(id)
          spared++
        })
      }
      isMore = ids.length === RETIRE_BATCH
    }
  }

  async #remove(id: string, restingSince: number): Promise<State> {
    await this.#family.align(id)
    const { state } = (await this.#log.read(id)) ?? {}
    if (!state) throw notFound()
    assertResting(state, restingSince)
    const children = state.children.map(({ task }) => task)
    const cause = restingSince === Infinity ? 'deleted' : 'expired'
    for (const child of children) assertResting((await this.#log.read(child))?.state)
    await this.#assertHeardFrom(state)
    // The parent goes last, so that a removal which is cut short can be finished.
    for (const child of children) await this.#erase(child, Infinity, cause)
    await this.#erase(id, restingSince, cause)
    return state
  }

  /** A child whose end is not in its parent's log would be created again. It may have ended since they were aligned. */
  async #assertHeardFrom(state: State): Promise<void> {
    const { id, parent } = state.origin
    const above = parent ? (await this.#log.read(parent))?.state : undefined
    const isUnheard = above && unsettledChildren(above).some(({ task }) => task === id)
    if (isUnheard || unsettledChildren(state).length > 0) throw contended()
  }

  async #erase(id: string, restingSince: number, cause: DeletionCause): Promise<void> {
    for (let tries = 0; tries < MAX_CONFLICTS; tries++) {
      const head = await this.#log.read(id)
      assertResting(head?.state, restingSince)
      if (!head) return
      await this.#copier?.prepareDeletion(id, cause)
      await this.#writes.releaseAll(head.state)
      if (await this.#log.erase(head)) return
    }
    throw contended()
  }
}

function assertResting(state: State | undefined, since = Infinity): void {
  if (!state || (state.turn.ending && state.updatedAt <= since)) return
  throw new Refusal(
    'conflict',
    `The task ${state.origin.id} is ${statusOf(state)}. Cancel it, or let it rest, before deleting it.`,
  )
}
