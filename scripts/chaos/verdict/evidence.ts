import type { Ledger } from '../cast/ledger.ts'
import type { RunRecord } from '../record.ts'
import type { Logs } from './logs.ts'

export interface Evidence {
  logs: Logs
  record: RunRecord
  ledger: Ledger
}

/** Each breach starts with its task's id. */
export type Rule = (evidence: Evidence) => string[]
