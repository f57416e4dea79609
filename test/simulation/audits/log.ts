// What each task promises by itself, judged from its log and from what really ran. No audit asks the loop's own state.
import { isDeepStrictEqual } from 'node:util'
import type { JsonObject } from '#libs/base'
import { type Attempt, type EventOf, type Message, parseArguments, type TaskEvent } from '#libs/loop'
import { assertWellFormed, extendsRequest } from '../../../libs/loop/test/requests.ts'
import { firstName } from '../plot.ts'
import { promise } from './promise.ts'

/** The job that commits an event. */
interface Writer {
  checks: readonly string[]
  hasLease: boolean
}

/** Of the job that starts a tool. `covers` is there if its config asks for approval of these arguments. */
interface Start {
  turn: number
  covers: string[] | undefined
}

interface Gate extends EventOf<'approval.requested'> {
  status: string
  voters: Set<string>
  remembered: boolean
}

/** All that a job may still commit once it has lost its lease: how a call ended, and what it cost. */
const REPORTS = ['tool.finished', 'tool.waiting', 'tool.doubted', 'tool.settled', 'approval.closed', 'model.consulted']

/** All that may follow the end of a turn. */
const LATE = ['message.received', 'tool.settled', 'step.recovered', 'model.consulted', 'child.updated', 'task.forked']

export class Audit {
  /** What the model asked for, by Pawl's id. */
  readonly calls = new Map<string, { tool: string; args: JsonObject }>()
  private readonly gates: Gate[] = []
  private readonly open = new Set<string>()
  private readonly keys = new Map<string, string>()
  /** Where in the log each attempt's start is. */
  private readonly starts = new Map<string, number>()
  private durableUpTo = 0
  private readonly checks = new Map<string, boolean>()
  private unread: number[] = []
  private request = { seq: 0, messages: [] as Message[] }
  private last = { reply: 0, ending: 0, compaction: 0, at: 0, retryAt: 0 }
  private turn = { isOver: false, isParked: false, seconds: 0, unwaitedMs: 0 }

  get isAtGate() {
    return this.gates.some(({ status }) => status === 'pending')
  }

  isOpen(call: string) {
    return this.open.has(call)
  }

  gate(approval: string) {
    return this.gates.find((gate) => gate.approval === approval)
  }

  /** As they were last corrected. */
  argsOf(call: string) {
    return (this.gates.findLast((gate) => gate.call === call && gate.status === 'approved') ?? this.calls.get(call))
      .args
  }

  isWaiting(now: number) {
    return this.isAtGate || this.turn.isOver || now < this.last.retryAt
  }

  logged(event: TaskEvent, writer: Writer | undefined) {
    const { turn, last } = this
    // A parked task's clock runs only in the job that ends its wait, which an event from outside does not restart.
    const since = Math.max(last.at || event.at, turn.isParked ? (event.job ?? event.at) : 0)
    if (!this.isAtGate) turn.unwaitedMs += event.at - since
    if (!turn.isParked || turn.isOver || event.job !== undefined) last.at = event.at
    promise('history', !turn.isOver || LATE.includes(event.type), `${event.type} after the turn ended`)
    promise('history', !writer || writer.hasLease || REPORTS.includes(event.type), `${event.type} without the lease`)
    switch (event.type) {
      case 'message.received':
        if (turn.isOver) this.turn = { isOver: false, isParked: false, seconds: 0, unwaitedMs: 0 }
        return void this.unread.push(event.seq)
      case 'task.forked':
        for (const gate of this.gates) gate.remembered = false
        return void (last.retryAt = 0)
      case 'task.parked':
      case 'task.resumed':
        return void (turn.isParked = event.type === 'task.parked')
      case 'turn.started':
        return void (turn.seconds = event.limits.seconds)
      case 'model.replied':
        return this.replied(event)
      case 'model.failed':
        return void (last.retryAt = event.retryAt ?? 0)
      case 'tool.started':
        return this.announced(event)
      case 'tool.finished':
        return promise('history', this.open.delete(event.call), `${event.call} finished twice`)
      case 'approval.requested':
        return void this.gates.push({ ...event, status: 'pending', voters: new Set(), remembered: true })
      case 'approval.decided':
      case 'approval.closed':
        return this.decided(event)
      case 'check.ran':
        return void this.checks.set(event.name, event.ok)
      case 'context.compacted':
        return void (last.compaction = event.seq)
      case 'turn.ended':
        return this.ended(event, writer)
      default:
    }
  }

  private announced({ call, attempt, key, at, seq }: EventOf<'tool.started'>) {
    promise('free', !this.isWaiting(at), `${call} started while waiting`)
    promise('once', key === (this.keys.get(call) ?? key), 'a call changed its key')
    this.keys.set(call, key)
    this.starts.set(`${call} ${attempt} ${key}`, seq)
  }

  private replied({ seq, seen, message }: EventOf<'model.replied'>) {
    promise('history', seen >= this.last.reply && seen >= this.last.ending, 'a reply to a request that was out of date')
    // A reply to an older request overtook the newest one, which so never became history.
    if (seen < this.request.seq) this.request.messages = []
    for (const call of message.calls) {
      const id = `c${this.calls.size + 1}`
      this.calls.set(id, { tool: call.name, args: parseArguments(call.arguments).args })
      this.open.add(id)
    }
    this.unread = this.unread.filter((each) => each > seen)
    Object.assign(this.last, { reply: seq, retryAt: 0 })
    this.checks.clear()
  }

  private decided(event: EventOf<'approval.decided' | 'approval.closed'>) {
    const gate = this.gate(event.approval)
    promise('decided', gate?.status === 'pending', 'a closed gate was decided again')
    if (event.type === 'approval.closed') return void (gate.status = event.status)
    promise('decided', event.at < (gate.expiresAt ?? Infinity), 'an expired gate was decided')
    if (event.correction) Object.assign(gate, event.correction, { voters: new Set(), remembered: true })
    if (event.decision === 'approve') gate.voters.add(event.by)
    gate.remembered &&= event.remember === true
  }

  private ended({ seq, status, reason, output }: EventOf<'turn.ended'>, writer: Writer | undefined) {
    promise('reason', output.trim(), 'there is nothing to read')
    promise(
      'reason',
      (reason === null) === (status === 'completed' || status === 'cancelled'),
      `${status} with ${reason}`,
    )
    promise('reason', this.open.size === 0 && !this.isAtGate, 'a call or a gate was left open')
    promise(
      'free',
      reason !== 'time_limit' || this.turn.unwaitedMs >= this.turn.seconds * 1000,
      'a wait was on the clock',
    )
    const isAnswer = status === 'completed' || reason === 'needs_input' || reason === 'denied'
    promise('kept', !isAnswer || this.unread.length === 0, 'the model never saw a message')
    const isChecked = writer?.checks.every((name) => this.checks.get(name)) ?? true
    promise('reason', status !== 'completed' || isChecked, 'completed without passing its checks')
    Object.assign(this.last, { ending: seq, retryAt: 0 })
    this.turn.isOver = true
  }

  confirmed(seq: number) {
    this.durableUpTo = Math.max(this.durableUpTo, seq)
  }

  asked(messages: Message[], seq: number) {
    try {
      assertWellFormed(messages)
    } catch (error) {
      promise('wellFormed', false, String(error))
    }
    if (seq < this.request.seq || seq < this.last.reply) return
    promise(
      'wellFormed',
      this.last.compaction > this.request.seq || extendsRequest(messages, this.request.messages),
      'the prefix broke',
    )
    this.request = { seq, messages }
  }

  /** A tool really starts. */
  started(attempt: Attempt, start: Start) {
    const { call, key, effect } = attempt
    this.assertAllowed(attempt, start)
    const isDurable = (this.starts.get(`${call} ${attempt.attempt} ${key}`) ?? Infinity) <= this.durableUpTo
    promise('once', effect === 'read' || isDurable, `${call} ran before its start was committed and durable`)
  }

  private assertAllowed({ call, tool, args }: Attempt, { turn, covers }: Start) {
    const gates = this.gates.filter(
      (gate) => gate.kind === 'permission' && firstName(gate.tool) === firstName(tool) && gate.turn === turn,
    )
    const isGranted = (gate: Gate) => gate.status === 'approved' && gate.voters.size >= gate.policy.quorum
    const isForThese = (gate: Gate) => isDeepStrictEqual(gate.args, args)
    const own = gates.findLast((gate) => gate.call === call)
    if (own) return promise('decided', isGranted(own) && isForThese(own), `${call} ran against its own gate`)
    promise(
      'decided',
      !gates.some((gate) => gate.status === 'denied' && isForThese(gate)),
      `${call} repeats a denied call`,
    )
    const isCovering = (gate: Gate) =>
      isGranted(gate) && gate.remembered && isDeepStrictEqual(gate.policy.covers, covers)
    promise('decided', !covers || gates.some(isCovering), `${call} ran unasked`)
  }
}
