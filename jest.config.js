import { availableParallelism } from 'node:os'

export default {
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['<rootDir>/dist/', '<rootDir>/examples/login-timeout/repo/', '/\\.pawl/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  testEnvironmentOptions: { customExportConditions: ['pawl-source', 'node'] },
  // Most tests wait on other processes, so three at a time pay even on two cores.
  maxWorkers: Math.max(3, Math.floor(availableParallelism() / 2)),
  // Node never frees the modules of a test file, so a worker would grow past 2 GB.
  workerIdleMemoryLimit: '900MB',
  testTimeout: 60_000,
}
