export { startApprover } from './approver.ts'
export { decide } from './decide.ts'
export { summaryChores } from './memorise.ts'
export { noticeChores } from './notices/notice.ts'
export { deliveryRoutes } from './notices/routes.ts'
export { approvalRoutes } from './routes.ts'

/** Slack's packages are loaded only where Slack is configured. */
export const loadSlackApprover = (): Promise<typeof import('./slack/index.ts')> => import('./slack/index.ts')
