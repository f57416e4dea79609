// The faults of a set-up that only a whole process shows.
import { beforeAllTests, startRedis } from '../../../test/support/processes.ts'
import { createProject } from './project.ts'

const SECRET = 'hush-hush-hush-hush'
const FIELDS = "agents: { main: { model: 'local', instructions: 'Work.' } }"
const NEVER = 'await new Promise(() => {})'

let redis
beforeAllTests(async () => {
  redis = await startRedis()
})

test.each([
  ['serve', 'mjs', NEVER, /config\.mjs never finishes loading.*await/],
  ['dev', 'ts', NEVER, /config\.ts never finishes loading/],
  ['doctor', 'ts', 'export default new Promise(() => {})', /never finishes loading/],
  ['serve', 'mjs', 'process.exit(0)', /config\.mjs:1: It called process\.exit\(0\)/],
  ['serve', 'ts', `try { process.exit(2) } catch {}\nexport default { ${FIELDS} }`, /process\.exit\(2\)/],
  ['serve', 'mjs', `Promise.reject(new Error('${SECRET}'))\nexport default { ${FIELDS} }`, /config\.mjs:1: \[secret]/],
  ['serve', 'mjs', 'export default null', /exports null.*export default/],
  ['eval cases.yml', 'ts', "export default { get agents() { throw new Error('no') } }", /config\.ts:1: no/],
])('pawl %s explains a bad pawl.config.%s: %s', async (command, ending, source, message) => {
  const project = createProject({ [`pawl.config.${ending}`]: source, 'cases.yml': 'cases: [{ name: a, input: b }]' })
  const env = { PAWL_KEYS: `ops:admin:${SECRET}`, REDIS_URL: redis.url }
  const { code, output } = await project.start(command.split(' '), env).ended
  await project.remove()
  expect(output).toMatch(message)
  expect(output).not.toMatch(/\n\s+at |hush/)
  expect([1, 2]).toContain(code)
})
