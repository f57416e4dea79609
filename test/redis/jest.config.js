import base from '../../jest.config.js'

export default { ...base, rootDir: '../..', testMatch: ['<rootDir>/test/redis/*.slow.ts'], testTimeout: 120_000 }
