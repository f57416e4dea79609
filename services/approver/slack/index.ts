export { slackChores, slackWork } from './chore.ts'
export { slackInteractions } from './interactions.ts'
