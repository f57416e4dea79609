// Follows a task until it rests, and puts its gates to the person watching.
import { setTimeout as sleep } from 'node:timers/promises'
import { type Client, PawlError, type StreamEvent } from '#libs/client'
import { taskIdOf } from '#libs/loop'
import { canAsk } from './ask.ts'
import { collect } from './connect.ts'
import { decideAtPrompt } from './prompt.ts'
import { command, note, oneLine, print, printJson } from './terminal.ts'
import { type Gate, gateCard, gateCommands, gateNotice } from './view/gate.ts'
import { Transcript, type TranscriptOptions } from './view/transcript.ts'

/** A gate is put to the person once the stream has paused for this long, since the next event may close it. */
const PAUSE_MS = 50

export interface WatchOptions extends TranscriptOptions {
  /** Print only the task, once it rests. */
  json?: boolean
}

/** The open gates, and which of them the person has yet to see. */
class Gates {
  readonly open = new Map<string, Gate>()
  readonly seen = new Set<string>()
  readonly #client: Client

  constructor(client: Client) {
    this.#client = client
  }

  async add(event: StreamEvent): Promise<void> {
    if (event.type === 'child.updated') return this.#addChild(event.task, event.status === 'awaiting_approval')
    if (event.type === 'approval.requested') {
      const { approval: id, kind, tool, args } = event
      this.open.set(id, { id, kind, tool, args })
    }
    if (event.type === 'approval.closed') this.open.delete(event.approval)
    if (event.type !== 'approval.decided' || !event.args) return
    const corrected = this.open.get(event.approval)
    if (corrected) corrected.args = event.args
    this.seen.delete(event.approval)
  }

  /** A child's gates are in its own log, so they are asked for. A key that may not read them is shown none. */
  async #addChild(task: string, isAwaiting: boolean): Promise<void> {
    for (const id of this.open.keys()) if (taskIdOf(id) === task) this.open.delete(id)
    const pending = isAwaiting ? await collect(this.#client.listApprovals({ task })).catch(() => []) : []
    for (const gate of pending) this.open.set(gate.id, gate)
  }

  get unseen(): Gate | undefined {
    return [...this.open.values()].find(({ id }) => !this.seen.has(id))
  }
}

/** With its preview and revision, if this key may read approvals. */
const inFull = (client: Client, gate: Gate): Promise<Gate> =>
  client.getApproval(gate.id).catch((error: unknown) => {
    if (error instanceof PawlError) return gate
    throw error
  })

/** Whether the gate has been dealt with. If the stream moves on during the question, it has not. */
async function present(client: Client, known: Gate, moved: Promise<unknown>, json: boolean): Promise<boolean> {
  const gate = await inFull(client, known)
  if (gate.status && gate.status !== 'pending') return true
  const say = json ? note : print
  if (json || !canAsk() || !gate.status) {
    say(`\n${gateNotice(gate)}`)
    return true
  }
  // The card goes where the question does, which is not into a pipe.
  note(`\n${gateCard(gate)}\n`)
  const withdrawn = new AbortController()
  void moved.then(() => withdrawn.abort())
  if (await decideAtPrompt(client, gate, withdrawn.signal)) return true
  if (!withdrawn.signal.aborted) note(`\n${gateCommands(gate)}`)
  return !withdrawn.signal.aborted
}

/** The command fails unless the task completes. */
export async function watch(client: Client, id: string, { json = false, ...options }: WatchOptions): Promise<void> {
  const transcript = new Transcript(json ? { after: Number.POSITIVE_INFINITY } : options)
  const gates = new Gates(client)
  process.once('SIGINT', () => {
    const [follow, cancel] = [command(`show ${oneLine(id)} --follow`), command(`cancel ${oneLine(id)}`)]
    note(`\nThe task goes on without you.\n  Watch it:   ${follow}\n  Cancel it:  ${cancel}`)
    process.exit(130)
  })

  const events = client.stream(id)
  for (;;) {
    const next = events.next()
    const moved = Promise.allSettled([next])
    while (gates.unseen && (await Promise.race([moved.then(() => false), sleep(PAUSE_MS, true)]))) {
      const gate = gates.unseen
      if (await present(client, gate, moved, json)) gates.seen.add(gate.id)
    }
    const { done, value: event } = await next
    if (done) break
    transcript.add(event)
    await gates.add(event)
  }

  const task = await client.getTask(id)
  if (json) printJson(task)
  if (task.status !== 'completed') process.exitCode = 1
}

/** Prints the events so far, and the gates that they leave open. */
export async function replay(
  client: Client,
  events: AsyncIterable<StreamEvent>,
  options: TranscriptOptions = {},
): Promise<void> {
  const transcript = new Transcript(options)
  const gates = new Gates(client)
  for await (const event of events) {
    transcript.add(event)
    await gates.add(event)
  }
  transcript.close()
  for (const gate of gates.open.values()) print(`\n${gateNotice(await inFull(client, gate))}`)
}
