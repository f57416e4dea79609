// The public API. Other teams import this file and nothing else.
export { createServer } from './server.ts'
export { isActive, LoginError, login } from './session.ts'
