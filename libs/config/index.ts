export type { Agent } from './agent.ts'
export type { CheckContext, CheckDefinition } from './checks.ts'
export type { AgentDefinition, ConfigDefinition, TypedTool } from './definition.ts'
export { loadDotEnv } from './dot-env.ts'
export { faultList, wording } from './faults.ts'
export { limitsSchema } from './limits.ts'
export { findConfig, importFile, loadConfig } from './load.ts'
export { type Config, resolveConfig } from './resolve.ts'
export type { Schedule, ScheduleDefinition } from './schedules.ts'
export { readSettings, type Settings } from './settings.ts'
export type { SlackConfig, SlackDefinition } from './slack.ts'
export {
  NOTICE_TYPES,
  type Receiver,
  type ReceiverDefinition,
  type Webhook,
  type WebhookAction,
  type WebhookDefinition,
  type WebhookHeaders,
} from './webhooks.ts'
export { changesApproved, commandSucceeds, filesUnchanged } from './workspace-checks.ts'
