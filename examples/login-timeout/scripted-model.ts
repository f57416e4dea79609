// Not a language model: a fixed story behind a Chat Completions endpoint, so that the example runs without a key.
// It reads only the request, so each worker can have its own copy and take over any task.
import type { ModelDefinition } from 'pawl'
import { type ScriptedReply, type ScriptedRequest, startScriptedModel } from 'pawl/testing'

const LABEL = '[scripted model]'
const [SOURCE, TEST] = ['auth/session.ts', 'auth/session.test.ts']
const DIAGNOSIS = `${SOURCE} gives up after 3 s, but under load auth/server.ts takes up to 5 s.`

export const say = (text: string): ScriptedReply => `${LABEL} ${text}`

export const call = (text: string, name: string, ...each: object[]): ScriptedReply => ({
  text: `${LABEL} ${text}`,
  calls: each.map((args) => ({ name, args })),
})

export const RUN_TESTS = call('Running the tests.', 'run_tests', {})

/** As far as 17 of 18. */
export const PATCH = [
  call('Looking for the timeout.', 'search_files', { text: 'timeout' }),
  call('Reading both sides, and the tests.', 'read_file', { path: SOURCE }, { path: 'auth/server.ts' }, { path: TEST }),
  call(`${DIAGNOSIS} I will wait 8 s.`, 'edit_files', {
    edits: [
      { path: SOURCE, old: 'LOGIN_TIMEOUT_MS = 3000', new: 'LOGIN_TIMEOUT_MS = 8000' },
      { path: TEST, old: 'No answer within 3 s.', new: 'No answer within 8 s.' },
    ],
  }),
  RUN_TESTS,
]

/** From there to 18 of 18. */
export const MEND_MOCK = [
  call('The mock of a hung server answers after 4 s, which is now in time. It should never answer.', 'edit_files', {
    edits: [{ path: TEST, old: 'answersAfter(4000, SESSION)', new: '() => new Promise(() => {})' }],
  }),
  RUN_TESTS,
]

export const REPORT = say(`Mended. ${DIAGNOSIS} It now waits 8 s, and the tests pass.`)

function reply({ messages, step, closing }: ScriptedRequest): ScriptedReply {
  const last = messages.at(-1)
  if (closing) return say('I was stopped before I could finish.')
  if (last?.role === 'tool' && last.content.startsWith('{"status"'))
    return say(`I stopped. ${JSON.parse(last.content).reason} The diagnosis: ${DIAGNOSIS}`)
  return [...PATCH, ...MEND_MOCK][step] ?? REPORT
}

export async function scriptedModel(): Promise<ModelDefinition> {
  return { name: 'scripted', baseURL: (await startScriptedModel(reply)).url }
}
