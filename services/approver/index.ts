export { startApprover } from './approver.ts'
export { approvalRoutes } from './routes.ts'
