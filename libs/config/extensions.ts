// The fields of an agent that each give it a kit of tools. A new kit adds a line to each of the three parts here.
import type { Embedder } from '#libs/model'
import { type Extension, MemoryKit, type Redact } from '#libs/tools'
import { type MemoryDefinition, memorySchema } from './memory.ts'
import type { AgentFields } from './schema.ts'

export interface ExtensionDefinitions {
  /** Adds `remember` and `recall`, which work across tasks. */
  memory?: boolean | MemoryDefinition
}

export const extensionFields = {
  memory: memorySchema.optional(),
}

/** What a kit may need beside its own field. */
interface Setting {
  agent: string
  embedder?: Embedder
  redact: Redact
}

export function extensionsOf(fields: AgentFields, setting: Setting): Extension[] {
  const kits = [fields.memory && new MemoryKit({ ...fields.memory, ...setting })]
  return kits.flatMap((kit) => kit ?? [])
}
