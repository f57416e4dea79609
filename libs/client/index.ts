// `pawl/client`. It also runs in browsers, so it imports only types from other folders and nothing from Node.
export { type Client, createClient } from './client.ts'
export { PawlError } from './error.ts'
export type * from './types.ts'
