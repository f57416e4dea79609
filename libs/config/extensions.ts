// The fields of an agent that each give it a kit of tools. A new kit adds a line to each of the three parts here.
import type { Extension } from '#libs/tools'

export interface ExtensionDefinitions {}

export const extensionFields = {}

export function extensionsOf(_fields: object): Extension[] {
  return []
}
