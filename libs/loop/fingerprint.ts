import { createHash } from 'node:crypto'
import { canonical } from './json.ts'

export const sha256 = (text: string): string => createHash('sha256').update(text).digest('hex')

/** What makes two calls the same: the tool, and its arguments or the part of them that the tool picks. */
export const fingerprint = (tool: string, identity: unknown): string => sha256(canonical([tool, identity]))
