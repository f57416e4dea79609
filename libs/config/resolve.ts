import { SetupError } from '#libs/loop'
import { createModel, type Model } from '#libs/model'
import type { Redact } from '#libs/tools'
import { type Agent, type AgentModels, createAgent } from './agent.ts'
import { faultList, faultsIn, wording } from './faults.ts'
import { type AgentFields, configSchema } from './schema.ts'
import { redactor } from './secrets.ts'
import type { Settings } from './settings.ts'
import { resolveSlack, type SlackConfig } from './slack.ts'

export interface Config {
  agents: ReadonlyMap<string, Agent>
  slack?: SlackConfig
  retentionDays: number
  traceUrl?: string
  /** Masks the values of Pawl's own secrets. */
  redact: Redact
}

/** Throws a SetupError that lists every fault of shape or, if there is none, every fault of the models. */
export function resolveConfig(definition: unknown, settings: Settings): Config {
  const { data, error } = configSchema.safeParse(definition, { error: wording })
  if (!data) throw new SetupError(redactor(settings)(faultList('The config', faultsIn(definition, error))))

  const redact = redactor(settings, Object.values(data.agents).flatMap(credentialsOf))
  const agents = new Map<string, Agent>()
  const faults: string[] = []
  for (const [name, fields] of Object.entries(data.agents)) {
    const models = modelsOf(fields, settings, (field, fault) => faults.push(`agents.${name}.${field}: ${fault}`))
    if (models) agents.set(name, createAgent(name, fields, models, redact))
  }
  if (faults.length > 0) throw new SetupError(redact(faultList('The config', faults)))
  return {
    agents,
    slack: resolveSlack(data.slack, settings, agents),
    retentionDays: data.retention.days,
    traceUrl: settings.traceUrl,
    redact,
  }
}

function credentialsOf({ model, fallbacks, context }: AgentFields): (string | undefined)[] {
  return [model, ...fallbacks, context.summarizer, context.condense].flatMap((each) => {
    if (typeof each !== 'object') return []
    const headers = Object.entries(each.headers ?? {}).filter(([name]) => /auth|key|token|secret/i.test(name))
    return [each.apiKey, ...headers.map(([, value]) => value.replace(/^(Bearer|Basic) /i, ''))]
  })
}

function modelsOf(
  { model, fallbacks, context, limits }: AgentFields,
  settings: Settings,
  report: (field: string, fault: string) => void,
): AgentModels | undefined {
  function create(field: string, definition: AgentFields['model']): Model | undefined {
    try {
      const made = createModel(definition, settings.openai)
      if (limits?.costUsd === undefined || made.priced) return made
      const remedy = 'Give it a price: { name, price: { input, output } }, in USD a million tokens'
      report(field, `the price of ${made.name} is not known, so limits.costUsd cannot be kept. ${remedy}`)
    } catch (error) {
      if (!(error instanceof SetupError)) throw error
      report(field, error.message)
    }
    return undefined
  }

  const first = create('model', model)
  const others = fallbacks.flatMap((fallback, at) => create(`fallbacks[${at}]`, fallback) ?? [])
  const summarizer = context.summarizer ? create('context.summarizer', context.summarizer) : first
  const condenser =
    context.condense === true ? summarizer : context.condense && create('context.condense', context.condense)
  return first && summarizer && { models: [first, ...others], summarizer, condenser: condenser || undefined }
}
