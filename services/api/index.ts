import type { Route } from '#libs/http'
import { agentRoutes } from './agents.ts'
import { getResult, listEvents, listMessages } from './history.ts'
import { cancelTask, createTask, deleteTask, getTask, listTasks, messageTask, type Parts, signalTask } from './tasks.ts'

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
  getResult(parts.store),
  ...agentRoutes(parts.config),
]
