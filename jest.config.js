export default {
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['<rootDir>/dist/', '/\\.pawl/'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  testEnvironmentOptions: { customExportConditions: ['pawl-source', 'node'] },
  testTimeout: 60_000,
}
