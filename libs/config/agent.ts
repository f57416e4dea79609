import { type AgentPolicy, type CheckResult, tokensIn } from '#libs/loop'
import type { Model } from '#libs/model'
import {
  askUserTool,
  createToolbox,
  finishTool,
  type Redact,
  readResultTool,
  safeErrorText,
  type TaskContext,
  type Toolbox,
  within,
} from '#libs/tools'
import { type CheckContext, runCheck } from './checks.ts'
import { withDefaults } from './limits.ts'
import type { AgentFields } from './schema.ts'

const INSTRUCTIONS_SECONDS = 30
/** The loop cuts a result that takes more of the window than this. */
const RESULT_SHARE = 0.15

export interface AgentModels {
  /** The first choice, then the fallbacks. */
  models: readonly [Model, ...Model[]]
  summarizer: Model
  /** Condenses long results, which are otherwise cut. */
  condenser?: Model
}

export interface Agent extends AgentModels {
  name: string
  policy: AgentPolicy
  tools: Toolbox
  access?: readonly string[]
  /** Rejects, with a message that is safe to store, if the config's function gives no text. */
  instructions(ctx: TaskContext): Promise<string>
  /** Never rejects: a throw, a timeout or a malformed answer is a failure, with that as its evidence. */
  check(name: string, ctx: CheckContext): Promise<CheckResult>
}

export function createAgent(name: string, fields: AgentFields, models: AgentModels, redact: Redact): Agent {
  const { resultTokens } = fields.context
  const pageTokens = Math.min(resultTokens, Math.floor(models.models[0].contextTokens * RESULT_SHARE))
  const builtIns = [
    fields.tools.length > 0 && readResultTool(pageTokens),
    fields.result && finishTool(fields.result),
    fields.ask && askUserTool(),
  ]
  const tools = createToolbox([...fields.tools, ...builtIns.flatMap((tool) => tool || [])], redact)
  const toolTokens = tools.definitions
    .map((definition) => tokensIn(JSON.stringify({ type: 'function', function: definition })))
    .reduce((sum, tokens) => sum + tokens, 0)
  return {
    name,
    ...models,
    tools,
    access: fields.access,
    policy: {
      limits: withDefaults(fields.limits),
      models: models.models,
      toolTokens,
      resultTokens,
      checks: fields.checks.map((check) => check.name),
      needsResult: fields.result !== undefined,
      asks: fields.ask,
    },
    instructions: (ctx) => instructionsOf(fields, ctx, redact),
    async check(wanted, ctx): Promise<CheckResult> {
      const check = fields.checks.find((each) => each.name === wanted)
      return check
        ? runCheck(check, ctx, redact)
        : { name: wanted, ok: false, evidence: 'The agent has no such check.' }
    },
  }
}

async function instructionsOf({ instructions }: AgentFields, ctx: TaskContext, redact: Redact): Promise<string> {
  try {
    const text = typeof instructions === 'string' ? instructions : await within(ctx, INSTRUCTIONS_SECONDS, instructions)
    if (typeof text !== 'string' || !text.trim()) throw new Error('It gave no text.')
    return redact(text).toWellFormed()
  } catch (error) {
    throw new Error(`The agent's instructions function failed: ${safeErrorText(error, redact)}`)
  }
}
