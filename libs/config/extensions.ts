// The fields of an agent that each give it a kit of tools. A new kit adds a line to each of the three parts here.
import type { Embedder } from '#libs/model'
import {
  createWorkspaces,
  type Extension,
  type HttpDefinition,
  httpExtension,
  httpSchema,
  type McpServerDefinition,
  MemoryKit,
  mcpExtension,
  mcpSchema,
  type Redact,
  type WorkspaceDefinition,
  workspaceSchema,
} from '#libs/tools'
import { type MemoryDefinition, memorySchema } from './memory.ts'
import type { AgentFields } from './schema.ts'

export interface ExtensionDefinitions {
  /** Adds `http_get` and `http_send`, which reach the listed hosts only. */
  http?: HttpDefinition
  /** MCP servers by name. Their tools are offered as `name__tool`. */
  mcp?: Readonly<Record<string, McpServerDefinition>>
  /** Gives each task a directory, and tools to read it, change it and run commands in it. */
  workspace?: WorkspaceDefinition
  /** Adds `remember` and `recall`, which work across tasks. */
  memory?: boolean | MemoryDefinition
}

export const extensionFields = {
  http: httpSchema.optional(),
  mcp: mcpSchema.optional(),
  workspace: workspaceSchema.optional(),
  memory: memorySchema.optional(),
}

/** What a kit may need beside its own field. */
interface Setting {
  agent: string
  embedder?: Embedder
  redact: Redact
}

export function extensionsOf(fields: AgentFields, setting: Setting): Extension[] {
  const names = fields.tools.map(({ name }) => name)
  const kits = [
    fields.http && httpExtension(fields.http),
    ...Object.entries(fields.mcp ?? {}).map(([name, server]) => mcpExtension(name, server, names)),
    fields.workspace && createWorkspaces(fields.workspace),
    fields.memory && new MemoryKit({ ...fields.memory, ...setting }),
  ]
  return kits.flatMap((kit) => kit ?? [])
}
