import base from '../../jest.config.js'

export default {
  ...base,
  rootDir: '../..',
  testMatch: ['<rootDir>/test/console/*.browser.ts'],
  maxWorkers: 1,
  testTimeout: 120_000,
}
