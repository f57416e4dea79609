import type { Route } from '#libs/http'
import { agentRoutes } from './agents.ts'
import { forkTask } from './fork.ts'
import { getResult, listEvents, listMessages } from './history.ts'
import { memoryRoutes } from './memories.ts'
import { overview } from './overview.ts'
import { cancelTask, createTask, deleteTask, getTask, listTasks, messageTask, type Parts, signalTask } from './tasks.ts'
import { receiveWebhook } from './webhooks/route.ts'

export { consoleRoutes } from './console.ts'
export { startSchedules } from './schedules.ts'

export const apiRoutes = (parts: Parts): Route[] => [
  createTask(parts),
  listTasks(parts),
  getTask(parts),
  deleteTask(parts),
  listEvents(parts.store),
  listMessages(parts.store),
  messageTask(parts),
  signalTask(parts),
  cancelTask(parts),
  forkTask(parts),
  getResult(parts.store),
  overview(parts.store),
  receiveWebhook(parts),
  ...memoryRoutes(parts.store),
  ...agentRoutes(parts.config),
]

/** Slack's packages are loaded only where Slack is configured. */
export const loadSlackIntake = (): Promise<typeof import('./slack/index.ts')> => import('./slack/index.ts')
