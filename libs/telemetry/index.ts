export type { Logger } from 'pino'
export { startTelemetry, type Telemetry } from './telemetry.ts'
