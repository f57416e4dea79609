// A story checks that every request is well formed, so each case ends with a reply.
import type { JsonObject } from '#libs/base'
import { transcript } from '#libs/protocol'
import { call } from '../test/fixtures.ts'
import { isCutShort, play, replies, type Story, says } from '../test/story.ts'

const sentCalls = (story: Story) =>
  story.messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []))
const done = replies('Done.')

test('calls with a reused or missing id all run, and only those ids are replaced', () => {
  const send = (n: number, id: string) => call('send', { n }, id)
  const story = play([
    replies(send(1, 'call_0')),
    replies(send(2, 'call_0'), send(3, ''), send(4, 'x'), send(5, 'x')),
    done,
  ])
  const minted = expect.stringMatching(/^[\da-f]{9}$/)
  expect(sentCalls(story).map(({ id }) => id)).toEqual(['call_0', minted, minted, 'x', minted])
  expect(story.runs).toHaveLength(5)
})

test.each<[string, string, JsonObject]>([
  ['blank', ' ', {}],
  ['encoded twice', JSON.stringify('{"k":1}'), { k: 1 }],
  ['full of escapes', '{"k":"\\\\ud83d \\ud83d\\ude00"}', { k: '\\ud83d 😀' }],
])('arguments that are %s run, and are sent back encoded once', (_name, text, args) => {
  const story = play([replies(call('send', text)), replies(call('send', args)), done])
  expect([story.runs[0]?.args, sentCalls(story)[0]?.arguments]).toEqual([args, JSON.stringify(args)])
  expect(story.statuses).toEqual(['ok', 'deduplicated'])
})

test.each([
  ['broken', '{"q":"abc', /not valid JSON.*Received: {\\"q\\":\\"abc/],
  ['a list', '[1]', /not a JSON object/],
  ['nested without end', `${'{"a":'.repeat(20_000)}1${'}'.repeat(20_000)}`, /nest deeper than 64/],
])('arguments that are %s never run, are sent back as {}, and stay in the log', (_name, text, told) => {
  const story = play([replies(call('send', text)), done])
  expect([story.runs, sentCalls(story)[0]?.arguments, story.results]).toEqual([[], '{}', [expect.stringMatching(told)]])
  expect(story.events('model.replied')[0]?.message.calls[0]?.arguments).toBe(text)
})

test.each(['{"text":"hel', '{}'])('a call of a reply that was cut short at %s never runs', (text) => {
  const story = play([isCutShort(call('send', text)), done])
  expect([story.runs, story.results]).toEqual([[], [expect.stringMatching(/hit the output limit/)]])
})

test('illegal names are mended in what is sent', () => {
  const story = play([replies(call('pay now!'), call(''), call('x'.repeat(99))), done])
  expect(sentCalls(story).map(({ name }) => name)).toEqual(['pay_now_', 'unnamed', 'x'.repeat(64)])
})

test.each([0, 1, 2, 3])(
  'a long result is cut between characters at offset %i, and says how to read the rest',
  (pad) => {
    const whole = `head${'.'.repeat(pad)}${'😀'.repeat(500)}${'.'.repeat(pad)}tail`
    const story = play([replies(call('look')), done], { agent: { resultTokens: 50 }, run: () => whole })
    expect(story.results[0]).toMatch(/^head\.*😀+\n\[.*read_result with call "c1".*\]\n😀+\.*tail$/u)
  },
)

test('half a character never reaches the model, from wherever it came', () => {
  const half = '\ud83d'
  const story = play([replies(half, call('look', { [half]: half })), says(half), done], {
    input: half,
    run: () => half,
  })
  expect(JSON.stringify(story.requests[1])).not.toMatch(/ud83d/)
})

test('an empty result gets words, and an empty reply is never sent back', () => {
  const story = play([replies(call('look')), replies(' '), says('Well?'), done], { run: () => '' })
  expect(story.requests[2]?.map(({ text }) => text)).toEqual(['Be useful.', 'Go.', '', '(no result)', 'Well?'])
})

test('the transcript always has content, and never an empty list of calls', () => {
  const { log } = play([replies(call('look', {}, 'a')), done])
  expect(transcript(log).filter(({ role }) => role === 'assistant')).toStrictEqual([
    {
      role: 'assistant',
      content: null,
      tool_calls: [{ id: 'a', type: 'function', function: { name: 'look', arguments: '{}' } }],
    },
    { role: 'assistant', content: 'Done.' },
  ])
})

test('a transcript shows a call that waits for a person, and the results before it', () => {
  const { log } = play([replies(call('look'), call('pay'))])
  expect(transcript(log)).toMatchObject([{ role: 'user' }, { tool_calls: [{}, {}] }, { content: 'result 0' }])
})

test('a number that was refused keeps its digits when the model reads its own call', () => {
  const { messages } = play([replies(call('send', '{"account":1234567890123456789}'))])
  expect(messages.at(-2).calls[0].arguments).toBe('{"account":"1234567890123456789"}')
})
