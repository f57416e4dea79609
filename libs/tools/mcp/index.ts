import { z } from 'zod'
import { type Json, plural } from '#libs/loop'
import type { TaskContext } from '../context.ts'
import type { Tool } from '../definition.ts'
import type { Extension } from '../extension.ts'
import { errorText } from '../text.ts'
import type { ServerFields } from './definition.ts'
import { type Listed, listedSchema } from './listing.ts'
import { Server } from './server.ts'

export { type McpServerDefinition, mcpSchema, secretsOfMcp } from './definition.ts'

interface Diagnosis {
  level: 'ok' | 'warning' | 'fault'
  subject: string
  message: string
}

const setupSchema = z.record(z.string(), z.array(listedSchema)).catch({})
const listsIn = (setup: Json | undefined): Map<string, Listed[]> => new Map(Object.entries(setupSchema.parse(setup)))

/** The tools of an agent's MCP servers. Its setup is each server's list, as the task first saw it. */
export class McpExtension implements Extension {
  readonly name = 'mcp'
  readonly #servers: readonly Server[]
  readonly #taken: readonly string[]
  readonly #warn: (message: string) => void

  /** `taken` are the names of the agent's own tools, which win. */
  constructor(
    servers: Readonly<Record<string, ServerFields>>,
    taken: readonly string[],
    warn = (message: string): void => process.emitWarning(message, 'PawlWarning'),
  ) {
    this.#servers = Object.entries(servers).map(([name, fields]) => new Server(name, fields))
    this.#taken = taken
    this.#warn = warn
  }

  async prepare(ctx: TaskContext, { previous }: { previous?: Json }): Promise<Json | undefined> {
    const lists = listsIn(previous)
    const unlisted = this.#servers.filter(({ name }) => !lists.has(name))
    await Promise.all(
      unlisted.map(async (server) => {
        const warn = (message: string): void => this.#warn(`MCP server ${server.name}: ${message}`)
        try {
          lists.set(server.name, await server.list(ctx, warn))
        } catch (error) {
          if (!ctx.signal.aborted) warn(`task ${ctx.taskId} has none of its tools this turn. ${errorText(error)}`)
        }
      }),
    )
    return lists.size > 0 ? Object.fromEntries(lists) : undefined
  }

  tools(setup: Json | undefined): readonly Tool[] {
    const lists = listsIn(setup)
    const names = new Set(this.#taken)
    return this.#servers
      .flatMap((server) => (lists.get(server.name) ?? []).flatMap((listed) => toolOf(server, listed)))
      .filter(({ name }) => !names.has(name) && names.add(name))
  }

  async close(): Promise<void> {
    await Promise.all(this.#servers.map((server) => server.close()))
  }

  /** Lists each server's tools, and closes it. */
  diagnose(agent: string): Promise<Diagnosis[]> {
    return Promise.all(
      this.#servers.map(async (server) => ({ subject: `mcp ${server.name} of ${agent}`, ...(await examine(server)) })),
    )
  }
}

function toolOf(server: Server, listed: Listed): Tool[] {
  if (server.fields.only?.includes(listed.name) === false) return []
  try {
    return [server.tool(listed)]
  } catch {
    // It compiled in the release that pinned it. The task goes on with the others.
    return []
  }
}

async function examine(server: Server): Promise<Omit<Diagnosis, 'subject'>> {
  if (typeof server.fields.headers === 'function') {
    return { level: 'warning', message: 'Not tried, because its headers depend on a task.' }
  }
  const ctx = { taskId: '', owner: '', metadata: {}, signal: new AbortController().signal }
  const notes: string[] = []
  try {
    const tools = (await server.list(ctx, (note) => notes.push(note))).map((listed) => server.tool(listed))
    const gated = tools.filter(({ approval }) => approval.when !== false).length
    const summary = `${plural(tools.length, 'tool')}, ${gated} behind approval`
    return { level: notes.length > 0 || tools.length === 0 ? 'warning' : 'ok', message: [summary, ...notes].join('\n') }
  } catch (error) {
    const field = server.fields.address.command === undefined ? 'url and headers' : 'command, args and env'
    return { level: 'fault', message: `${errorText(error)}\nCheck its ${field}.` }
  } finally {
    await server.close()
  }
}
