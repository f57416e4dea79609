export { askUserTool, delegateTool, finishTool, planTool, readResultTool } from './built-ins.ts'
export { type Awaitable, type Host, type Metadata, type Redact, type TaskContext, within } from './context.ts'
export {
  type ApprovalDefinition,
  approvalRuleSchema,
  functionSchema,
  type ReconcileContext,
  type Tool,
  type ToolContext,
  type ToolDefinition,
  type ToolTraits,
  timeoutSchema,
  toolSchema,
} from './definition.ts'
export type { Extension } from './extension.ts'
export { type HttpDefinition, httpExtension, httpSchema, secretsOfHttp } from './http/index.ts'
export { issuesOf, likelyMeant, pathText, valueAt } from './issues.ts'
export { type McpServerDefinition, mcpExtension, mcpSchema, secretsOfMcp } from './mcp/index.ts'
export { MAX_MEMORY_LENGTH, MemoryKit, RECALL_TOOL } from './memory/kit.ts'
export { ownerOfScope } from './memory/scope.ts'
export type { Memory, Shelf } from './memory/shelf.ts'
export { parametersSchema } from './parameters.ts'
export { errorText, safeErrorText, valueText } from './text.ts'
export { createToolbox, type Toolbox } from './toolbox.ts'
export { signalNameSchema } from './wait.ts'
export * from './workspace/index.ts'
