// A task's state, in the shapes that users see.
import {
  type AssistantMessage,
  approversOf,
  type Gate,
  type Origin,
  type State,
  statusOf,
  waitingFor,
} from '#libs/loop'
import type { Approval } from './approvals.ts'
import type { ChatReply } from './messages.ts'
import type { Task, TaskSnapshot } from './tasks.ts'

export const iso = (ms: number): string => new Date(ms).toISOString()

export function snapshotOf(state: State): TaskSnapshot {
  const { ending, checks, number, trace } = state.turn
  const { system } = state.conversation
  const status = statusOf(state)
  return {
    version: state.version ?? null,
    status,
    ...(status === 'waiting' && { waitingFor: waitingFor(state) }),
    reason: ending?.reason ?? null,
    output: ending?.output ?? '',
    result: ending?.result ?? null,
    checks,
    plan: state.plan ?? null,
    forkedFrom: state.forkedFrom ?? null,
    turn: number,
    steps: state.steps,
    usage: state.usage,
    traceId: trace.traceId,
    createdAt: iso(state.createdAt),
    updatedAt: iso(state.updatedAt),
    seq: state.seq,
    instructionsAt: system?.tokens ? system.seq : 0,
  }
}

export function taskFrom(
  { id, agent, input, metadata, key, group, owner, user, tenant, parent }: Origin,
  { instructionsAt, ...snapshot }: TaskSnapshot,
): Task {
  return {
    id,
    agent,
    input,
    waitingFor: null,
    ...snapshot,
    // An older release stored none.
    version: snapshot.version ?? null,
    metadata,
    key: key ?? null,
    group,
    owner,
    user: user ?? null,
    tenant: tenant ?? null,
    parent: parent ?? null,
  }
}

export const taskOf = (state: State): Task => taskFrom(state.origin, snapshotOf(state))

export function approvalFrom({ id: task, agent, owner, user, tenant }: Origin, gate: Gate): Approval {
  const { id, kind, tool, args, policy, revision, status, doubt } = gate
  const decisionsOn = (number: number): Approval['decisions'] =>
    gate.votes
      .filter((vote) => vote.revision === number)
      .map(({ by, decision, comment, at }) => ({ by, decision, comment, at: iso(at) }))
  return {
    id,
    task,
    agent,
    owner,
    user: user ?? null,
    tenant: tenant ?? null,
    kind,
    tool,
    args,
    preview: policy.preview ?? null,
    revision,
    status,
    requestedAt: iso(gate.requestedAt),
    expiresAt: gate.expiresAt === null ? null : iso(gate.expiresAt),
    decisions: decisionsOn(revision),
    earlierRevisions: gate.earlierArgs.map((args, at) => ({ revision: at + 1, args, decisions: decisionsOn(at + 1) })),
    approvers: approversOf(policy, gate.escalated) ?? null,
    quorum: policy.quorum,
    covers: policy.covers ? [...policy.covers] : null,
    reason: doubt?.error ?? null,
    write: doubt
      ? { idempotencyKey: doubt.attempt.key, startedAt: doubt.startedAt ? iso(doubt.startedAt) : null }
      : null,
  }
}

export function approvalOf(state: State, id: string): Approval | undefined {
  const gate = state.gates.find((each) => each.id === id)
  return gate && approvalFrom(state.origin, gate)
}

export function chatReply({ text, calls }: AssistantMessage): ChatReply {
  if (calls.length === 0) return { role: 'assistant', content: text }
  const toolCalls = calls.map(({ id, name, arguments: args }) => ({
    id,
    type: 'function' as const,
    function: { name, arguments: args },
  }))
  return { role: 'assistant', content: text || null, tool_calls: toolCalls }
}
