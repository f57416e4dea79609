export { askUserTool, finishTool, readResultTool } from './built-ins.ts'
export { type Awaitable, type Host, type Metadata, type Redact, type TaskContext, within } from './context.ts'
export {
  functionSchema,
  type ReconcileContext,
  type ToolContext,
  type ToolDefinition,
  type ToolTraits,
  timeoutSchema,
  toolSchema,
} from './definition.ts'
export { issuesOf, likelyMeant, pathText, valueAt } from './issues.ts'
export { parametersSchema } from './parameters.ts'
export { errorText, safeErrorText, valueText } from './text.ts'
export { createToolbox, type Toolbox } from './toolbox.ts'
