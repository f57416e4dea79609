// The interpreter: ask `next`, do it, and go on until the step is over.
import {
  type Action,
  approvalFrom,
  beginTurn,
  endTurn,
  gatesOfTurn,
  next,
  oldestFirst,
  openCalls,
  timeLeftMs,
} from '#libs/loop'
import { errorText } from '#libs/tools'
import { ask } from './ask.ts'
import { Calls } from './calls.ts'
import { summarise } from './consult.ts'
import { contextOf, type Job } from './job.ts'

const MAX_TIMER_MS = 2 ** 31 - 1

export class Step {
  readonly #job: Job
  readonly #calls: Calls
  /** It has had its model call: this job's own, or the one whose calls it took up. */
  #hasAsked: boolean
  #isLeaving = false
  #timer?: NodeJS.Timeout
  #timeUpAt = 0

  constructor(job: Job) {
    this.#job = job
    this.#calls = new Calls(job)
    this.#hasAsked = openCalls(job.journal.state).length > 0
  }

  /** Finishes what is under way, and starts nothing more. */
  leave(): void {
    this.#isLeaving = true
  }

  /** Whether the task needs another job at once. */
  async run(): Promise<boolean> {
    const { agent, journal, stops } = this.#job
    try {
      for (;;) {
        this.#watchClock()
        const now = Math.max(journal.now(), this.#timeUpAt)
        const action = next(journal.state, agent.policy, { now, job: journal.job, assessed: this.#calls.assessed })
        if (action.type !== 'wait' && !this.#isForAnotherJob(action)) await this.#perform(action)
        else if (await journal.flush()) return action.type !== 'wait'
      }
    } finally {
      clearTimeout(this.#timer)
      if (this.#calls.isReading) stops.spareChanges('The step is over.')
    }
  }

  #isForAnotherJob({ type }: Action): boolean {
    if (type === 'record') return false
    const { stops, delivery } = this.#job
    if (this.#isLeaving || stops.rest.aborted || !delivery.holdsLease()) return true
    return this.#hasAsked && (type === 'ask' || type === 'summarise')
  }

  async #perform(action: Exclude<Action, { type: 'wait' }>): Promise<unknown> {
    const { journal } = this.#job
    switch (action.type) {
      case 'record':
        return journal.stage(action.facts)
      case 'begin':
        return this.#begin()
      case 'ask':
        if (!(await journal.flush())) return undefined
        this.#hasAsked = true
        return ask(this.#job, this.#calls, action)
      case 'assess':
        return journal.during(Promise.all(action.requests.map((request) => this.#calls.assess(request))))
      case 'run':
        return this.#calls.run(action.attempts)
      case 'reconcile':
        return this.#calls.reconcile(action)
      case 'check':
        return (await journal.flush()) && this.#check(action.name)
      case 'summarise':
        return (await journal.flush()) && summarise(this.#job, action.compaction)
    }
  }

  async #begin(): Promise<void> {
    const { agent, journal, stops } = this.#job
    const { number } = journal.state.turn
    try {
      const instructions = journal.state.conversation.system
        ? undefined
        : await agent.instructions(contextOf(this.#job))
      journal.keep((state) => (state.turn.number === number ? beginTurn(state, agent.policy.limits, instructions) : []))
    } catch (error) {
      if (!stops.rest.aborted) journal.stage(endTurn(journal.state, 'failed', 'model_error', errorText(error)))
    }
  }

  async #check(name: string): Promise<void> {
    const { agent, journal, stops } = this.#job
    const { origin, turn } = journal.state
    const began = performance.now()
    const result = await agent.check(name, {
      ...contextOf(this.#job),
      output: turn.answer?.output ?? '',
      result: turn.answer?.result,
      calls: oldestFirst(turn.finished).map(({ call, tool, args, status, result }) => ({
        call,
        tool,
        args,
        status,
        result,
      })),
      approvals: gatesOfTurn(journal.state).map((gate) => approvalFrom(origin, gate)),
    })
    if (!stops.rest.aborted)
      journal.stage([{ type: 'check.ran', ...result, ms: Math.round(performance.now() - began) }])
  }

  #watchClock(): void {
    const { journal, stops } = this.#job
    const { turn } = journal.state
    if (this.#timer || !turn.limits) return
    const now = journal.now()
    const left = Math.ceil(timeLeftMs(turn, turn.limits, { job: journal.job, now }))
    const timeUp = (): void => {
      // A timer and Redis's clock may differ by a little, and `next` must agree that the time is up.
      this.#timeUpAt = now + left
      stops.spareChanges('The turn is out of time.')
    }
    if (left < MAX_TIMER_MS) this.#timer = setTimeout(timeUp, Math.max(0, left))
  }
}
