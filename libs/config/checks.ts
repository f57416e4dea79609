import { z } from 'zod'
import { type Approval, type CallStatus, type CheckResult, headAndTail, type Json, type JsonObject } from '#libs/loop'
import {
  type Awaitable,
  errorText,
  functionSchema,
  type Redact,
  type TaskContext,
  timeoutSchema,
  valueText,
  type WorkspaceView,
  within,
} from '#libs/tools'

const MAX_EVIDENCE_BYTES = 8000

export interface CheckContext extends TaskContext {
  /** The answer that the model proposes. */
  output: string
  /** The arguments of `finish`, if the agent has a `result` schema. */
  result: Json | undefined
  /** This turn's calls, oldest first. */
  calls: readonly { call: string; tool: string; args: JsonObject; status: CallStatus; result: string }[]
  approvals: readonly Approval[]
  /** There if the agent has a workspace. */
  workspace?: WorkspaceView
}

export interface CheckDefinition {
  name: string
  /** It may run twice, so it should change nothing. The model reads the evidence of a failure. */
  run: (ctx: CheckContext) => Awaitable<{ ok: boolean; evidence?: string }>
  /** Default 600. */
  timeoutSeconds?: number
}

export const checkSchema = z.strictObject({
  name: z.string().min(1).max(100),
  run: functionSchema<[ctx: CheckContext]>(),
  timeoutSeconds: timeoutSchema.default(600),
})

const verdictSchema = z.object({ ok: z.boolean(), evidence: z.unknown().optional() })

/** Never rejects: a check that gives no clear verdict has failed. */
export async function runCheck(
  check: z.output<typeof checkSchema>,
  ctx: CheckContext,
  redact: Redact,
  additions: (signal: AbortSignal) => Pick<CheckContext, 'workspace'>,
): Promise<CheckResult> {
  const { output, result, calls, approvals } = ctx
  const { ok, evidence } = await within(ctx, check.timeoutSeconds, async (own) =>
    verdictOf(
      await check.run({ ...own, ...additions(own.signal), output, ...structuredClone({ result, calls, approvals }) }),
    ),
  ).catch((error: unknown) => ({ ok: false, evidence: `The check could not be made: ${errorText(error)}` }))
  return { name: check.name, ok, evidence: headAndTail(redact(evidence), MAX_EVIDENCE_BYTES) }
}

function verdictOf(answer: unknown): Omit<CheckResult, 'name'> {
  const { data } = verdictSchema.safeParse(answer)
  if (!data)
    return {
      ok: false,
      evidence: `A check must give { ok, evidence }, but this gave ${valueText(answer) || 'nothing'}`,
    }
  return {
    ok: data.ok,
    evidence: valueText(data.evidence) || `It ${data.ok ? 'passed' : 'failed'}, giving no evidence.`,
  }
}
