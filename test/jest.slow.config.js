import base from '../jest.config.js'

export default {
  ...base,
  rootDir: '..',
  testMatch: ['**/*.slow.ts', '!**/test/redis/*'],
  // Each of these keeps several processes busy.
  maxWorkers: base.maxWorkers - 1,
}
