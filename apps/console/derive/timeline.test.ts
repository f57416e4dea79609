import { requestsOf } from './context.ts'
import { logOf, reply } from './test/log.ts'
import { timelineOf } from './timeline.ts'

const log = logOf(
  [0, null, 'task.created'],
  [1, 0, 'model.replied', reply(1, 'look')],
  [2, 0, 'tool.finished', { call: 'c1', status: 'ok', result: 'Seen.' }],
  [3, 3, 'context.compacted', { stage: 'cleared', tokensBefore: 9000, tokensAfter: 1500 }],
  [4, 3, 'model.replied', reply(1, 'pay')],
  [4, 3, 'approval.requested', { approval: 'g', call: 'c2', kind: 'permission' }],
  [5, null, 'approval.decided', { approval: 'g', by: 'lead', decision: 'approve', args: { a: 2 } }],
  [5, null, 'approval.closed', { approval: 'g', status: 'approved' }],
  [6, 6, 'tool.started', { call: 'c2' }],
  [7, null, 'tool.finished', { call: 'c2', status: 'unknown', result: '?' }],
  [7, null, 'turn.ended', { status: 'cancelled', output: 'Cancelled.' }],
  [8, 6, 'tool.settled', { call: 'c2', status: 'ok', result: 'Paid.' }],
  [9, null, 'moon.rose', { phase: 'full' }],
)
const stepsAfter = (seq) => timelineOf(log.slice(0, seq)).filter(({ kind }) => kind === 'step')

test('notes stand where they happened, and an unknown event is shown plainly', () => {
  const entries = timelineOf(log)
  expect(entries.map((entry) => entry.note?.title ?? entry.kind)).toEqual([
    'message',
    'step',
    'Context compacted from 9k to 1.5k tokens: old results cleared',
    'step',
    'Asked to approve pay',
    'lead approved pay with corrected arguments',
    'ending',
    'pay turned out to have happened',
    'moon.rose',
  ])
  expect(entries.at(-1).note.detail).toBe('{"phase":"full"}')
})

test('a call follows its events, even after its turn has ended', () => {
  expect([5, 6, 8, 9, 10, 12].map((seq) => stepsAfter(seq)[1].calls[0].state)).toEqual([
    'pending',
    'awaiting_approval',
    'pending',
    'running',
    'unknown',
    'ok',
  ])
  expect(stepsAfter(12)[1].calls[0]).toMatchObject({ asked: { a: 1 }, corrected: { a: 2 }, result: 'Paid.' })
})

test('a step is whole once its last call has finished', () => {
  expect([9, 13].map((seq) => stepsAfter(seq).map(({ wholeAt }) => wholeAt))).toEqual([
    [3, undefined],
    [3, 10],
  ])
})

test.each([
  ['Done.', true],
  ['Other words.', false],
])('the output %s was said already: %s', (output, isSaid) => {
  const entries = timelineOf(logOf([1, 0, 'model.replied', reply(1)], [1, 0, 'turn.ended', { output }]))
  expect(entries[1].isSaid).toBe(isSaid)
})

test('a compaction belongs to the request after it', () => {
  expect(requestsOf(log).map(({ compactions }) => compactions.length)).toEqual([0, 1])
})
