import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { provider, sse, stepOf, user } from './test/provider.ts'

const folder = new URL('../../../shared/data/streams/', import.meta.url)
const isPresent = existsSync(folder)
if (!isPresent) console.warn('Skipping the recorded streams: ../shared/data/streams is absent.')
const recorded = isPresent ? describe : describe.skip

const read = (path) => readFileSync(new URL(path, folder), 'utf8')
const eventsIn = (path) =>
  read(path)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
const gist = ({ message, usage }) => ({
  text: message.text,
  calls: message.calls.map(({ name, arguments: args }) => ({ name, args: JSON.parse(args) })),
  inputTokens: usage.inputTokens,
})
const play = async (api, name) => (await provider(sse(...eventsIn(`${api}/${name}.jsonl`)), { api })).ask()

recorded('recorded streams', () => {
  test('every Chat Completions recording is read right', async () => {
    const names = readdirSync(new URL('chat', folder)).flatMap((file) => /(.*)\.jsonl$/.exec(file)?.[1] ?? [])
    const replies = {}
    for (const name of names) replies[name] = gist((await play('chat', name)).reply)
    expect(replies).toEqual(JSON.parse(read('chat/expected.json')))
  })

  test.each([
    ['azure-tool-call', /^$/, 45],
    ['lmstudio-tool-call', /^I'll get .* you\.$/, 182],
  ])('the Responses recording %s is read right', async (name, text, inputTokens) => {
    const { reply } = await play('responses', name)
    const calls = [{ name: 'weather', args: { location: 'San Francisco' } }]
    expect(gist(reply)).toEqual({ text: expect.stringMatching(text), calls, inputTokens })
    expect(reply.message).not.toHaveProperty('native')
  })

  test('a recorded quota error inside a stream is permanent', async () => {
    const { failure } = await play('responses', 'openai-error')
    expect(failure).toEqual({ kind: 'permanent', error: expect.stringMatching(/insufficient_quota/) })
  })

  test('a conversation of four replies is sent back as it was recorded', async () => {
    const replies = []
    for (const event of eventsIn('responses/openai-encrypted-reasoning.jsonl')) {
      if (event.type === 'response.created') replies.push([])
      replies.at(-1).push(event)
    }
    const fake = await provider((_request, nth) => sse(...replies[nth]), { api: 'responses' })
    const messages = [user('Calculate.')]
    for (const _ of replies) messages.push(...stepOf((await fake.ask({ messages })).reply.message))

    const items = replies.flat().flatMap((event) => (event.type === 'response.output_item.done' ? event.item : []))
    const [reasoning, first, second, third, answer] = items
    const answered = ({ status, ...call }, id) => [
      { ...call, id },
      { type: 'function_call_output', call_id: call.call_id, output: 'ok' },
    ]
    expect(fake.requests[3].body.input).toEqual([
      { role: 'user', content: 'Calculate.' },
      reasoning,
      ...answered(first, first.id),
      ...answered(second, undefined),
      ...answered(third, undefined),
    ])
    expect(messages.at(-1).text).toBe(answer.content[0].text)
  })
})
