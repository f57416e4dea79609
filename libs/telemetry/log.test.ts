import { complainer, createLogger } from './log.ts'

const SECRET = 'se"cr\\et'

function logger() {
  const lines = []
  const options = { roles: ['api'], logLevel: 'info', redact: (text) => text.replaceAll(SECRET, '"hidden"') }
  return { lines, log: createLogger(options, { write: (line) => lines.push(JSON.parse(line)) }) }
}

test('redacts messages, fields, bindings and errors, whatever JSON escapes in the secret', () => {
  const { log, lines } = logger()
  const err = new Error(`refused ${SECRET}`, { cause: new Error(SECRET) })
  log.child({ task: SECRET }).error({ err, deep: [{ [SECRET]: SECRET }] }, `a\nb ${SECRET}`)
  expect(lines).toMatchObject([
    { level: 'error', task: '"hidden"', msg: 'a\nb "hidden"', deep: [{ '"hidden"': '"hidden"' }] },
  ])
  expect(JSON.stringify(lines)).not.toMatch(/se\\"cr/)
})

test('leaves out what a client hangs on its error', () => {
  const { log, lines } = logger()
  log.error({ err: Object.assign(new Error('No.'), { code: 'OOM', command: { args: ['a prompt'] } }) })
  expect(lines[0].err).toEqual({ type: 'Error', message: 'No.', code: 'OOM', stack: expect.any(String) })
})

test('complains once about a trouble that repeats', () => {
  const { log, lines } = logger()
  const complain = complainer(log)
  for (let n = 0; n < 100; n++) complain(new Error('Refused.'))
  expect(lines).toHaveLength(1)
})
