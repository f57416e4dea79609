// The shape of a config. A new field goes in one of the two objects here, and in `definition.ts`.
import { z } from 'zod'
import { modelSchema } from '#libs/model'
import { functionSchema, parametersSchema, type TaskContext, toolSchema, valueAt } from '#libs/tools'
import { checkSchema } from './checks.ts'
import { limitsSchema } from './limits.ts'
import { slackSchema } from './slack.ts'

const contextSchema = z.strictObject({
  resultTokens: z.int().min(100).default(3000),
  summarizer: modelSchema.optional(),
  condense: z.union([z.boolean(), modelSchema], 'must be true, false or a model').default(false),
})

const instructionsSchema = z.union(
  [z.string().regex(/\S/, 'must not be empty'), functionSchema<[ctx: TaskContext]>()],
  'must be text, or a function that gives text',
)

const agentSchema = z
  .strictObject({
    model: modelSchema,
    fallbacks: z.array(modelSchema).default([]),
    instructions: instructionsSchema,
    tools: z.array(toolSchema).default([]),
    limits: limitsSchema.optional(),
    access: z.array(z.string().min(1)).optional(),
    checks: z.array(checkSchema).default([]),
    result: parametersSchema.optional(),
    context: contextSchema.prefault({}),
    ask: z.boolean().default(false),
  })
  .superRefine(refuseClashes, { when: () => true })

const agentName = z.string().regex(/^\w[\w.-]{0,63}$/, "an agent's name is 1 to 64 letters, digits or any of _ . -")
const NO_AGENTS = 'must name at least one agent: export default { agents: { main: { model, instructions } } }'

export const configSchema = z.strictObject({
  agents: z.record(agentName, agentSchema, NO_AGENTS).refine((agents) => Object.keys(agents).length > 0, NO_AGENTS),
  slack: slackSchema.optional(),
  retention: z.strictObject({ days: z.number().positive().max(36_500) }).default({ days: 30 }),
})

export type AgentFields = z.output<typeof agentSchema>

/** It runs even when other fields are wrong, so that all faults are told at once. So it trusts no field. */
function refuseClashes(agent: unknown, ctx: z.core.$RefinementCtx): void {
  const builtIn = ['read_result', valueAt(agent, ['result']) && 'finish', valueAt(agent, ['ask']) && 'ask_user']
  for (const field of ['tools', 'checks']) {
    const items = valueAt(agent, [field])
    const names = Array.isArray(items) ? items.map((item) => valueAt(item, ['name'])) : []
    for (const [at, name] of names.entries()) {
      if (typeof name !== 'string') continue
      const refuse = (message: string): void => ctx.addIssue({ code: 'custom', path: [field, at, 'name'], message })
      if (names.indexOf(name) < at) refuse(`is also the name of ${field}[${names.indexOf(name)}]; rename one`)
      if (field === 'tools' && builtIn.includes(name)) refuse('is the name of a built-in tool of this agent; rename it')
    }
  }
}
