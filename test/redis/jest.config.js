import slow from '../jest.slow.config.js'

export default { ...slow, rootDir: '../..', testMatch: ['<rootDir>/test/redis/*.slow.ts'], testTimeout: 120_000 }
