// Gives a case's decision at a gate, under the rules that hold for a person.
import type { Agent } from '#libs/config'
import { type Ballot, type Decision, decide, type Gate, openGates, Refusal, type State } from '#libs/loop'
import type { Store } from '#libs/store'
import type { GivenDecision } from './schema.ts'

/** Rejects with a Refusal if the gate does not take it. */
export async function vote(
  { store, agent, state }: { store: Store; agent: Agent; state: State },
  gate: Gate,
  { decision, comment, remember, by, correction: args }: GivenDecision & { decision: Decision },
): Promise<void> {
  const correction = args && (await correct(agent, state, gate, args))
  const { approvers, quorum } = (correction ?? gate).policy
  const voters = by ?? approvers ?? Array.from({ length: quorum }, (_, at) => `approver-${at + 1}`)
  for (const name of voters) {
    const ballot: Ballot = { names: [name], decision, comment, remember, correction }
    const after = await store.tasks.apply(state.origin.id, (latest, now) => decide(latest, gate.id, ballot, now), {
      actor: `user:${name}`,
    })
    if (!openGates(after).some(({ id }) => id === gate.id)) return
  }
  throw new Refusal('invalid', `It needs ${quorum} approvers, and \`by\` names fewer.`)
}

async function correct(
  { tools }: Agent,
  { origin: { id, owner, metadata } }: State,
  gate: Gate,
  given: Gate['args'],
): Promise<Ballot['correction']> {
  const context = { taskId: id, owner, metadata, signal: new AbortController().signal }
  const assessment = await tools.assess(gate.tool, given, context)
  if ('fault' in assessment) throw new Refusal('invalid', assessment.fault.reason)
  const { args } = assessment.intent
  return { args, policy: assessment.gate ?? (await tools.policyFor(gate.tool, args, context)) ?? gate.policy }
}
