import assert from 'node:assert/strict'
import fc from 'fast-check'
import { transcript } from '#libs/protocol'
import { type AgentPolicy, type Compaction, type Message, summaryRequest } from '../index.ts'
import { call, MODEL } from '../test/fixtures.ts'
import { assertWellFormed, extendsRequest, sizeOf } from '../test/requests.ts'
import {
  cancels,
  type Move,
  meanwhile,
  modelFails,
  play,
  replies,
  type Setup,
  type Story,
  says,
  times,
} from '../test/story.ts'

const UNLIMITED = { steps: 1e6, toolCalls: 1e6, tokens: 1e12, repeats: 1e6 }
const windowed = (contextTokens: number): Partial<AgentPolicy> => ({
  models: [{ ...MODEL, contextTokens, outputTokens: contextTokens >> 2 }],
})
const filler = (tokens: number, word = 'word') => word.repeat(Math.ceil((tokens * 4) / Buffer.byteLength(word)))
const sent = (story: Story) => JSON.stringify(story.messages)
const stages = (story: Story) => story.events('context.compacted').map(({ stage }) => stage)

describe('in a small window', () => {
  const small: Setup = { input: 'The goal.', limits: UNLIMITED, agent: windowed(4000) }
  const talks = (count: number) => times(count, (n) => replies(filler(200), call('look', { n })))

  test('old results are cleared first, each saying how to get it back', () => {
    const story = play(
      times(8, (n) => replies(call('look', { n }))),
      { ...small, run: () => filler(400) },
    )
    expect([stages(story), story.results[0], story.results[7]]).toEqual([
      ['cleared'],
      expect.stringMatching(/read_result with call "c1"/),
      filler(400),
    ])
  })

  test('a step of seven calls is kept or replaced whole', () => {
    const wide = (step: number) => replies(...Array.from({ length: 7 }, (_, n) => call('look', { step, n })))
    const story = play(times(12, wide), small)
    expect(stages(story)).toContain('dropped')
    for (const request of story.requests) expect(request.filter(({ role }) => role === 'tool').length % 7).toBe(0)
  })

  test('a repeated call gets its whole result, though the first has been compacted away', () => {
    const both = replies(call('look'), call('send'))
    const story = play([both, ...talks(20), both], { ...small, run: ({ tool }) => `all of ${tool}` })
    expect(story.results.slice(-2)).toEqual(['all of look', expect.stringMatching(/deduplicated.*all of send/)])
  })

  test('repeats are still counted across a compaction', () => {
    const moves = times(4, (round) => [
      ...times(10, (n) => replies(filler(200), call('look', { round, n }))),
      replies(call('look')),
    ])
    const story = play(moves, { ...small, limits: { steps: 99 }, run: () => 'the same' })
    expect([stages(story).length > 2, story.state.turn.closing?.reason]).toEqual([true, 'no_progress'])
  })

  test.each([undefined, '', ' \n'])(
    'a summary of %j is marked as missing, and the one before is carried on',
    (failed) => {
      const story = play(talks(40), {
        ...small,
        summarise: (_, so) => (stages(so).length ? failed : 'What was learned.'),
      })
      expect(stages(story).slice(0, 3)).toEqual(['summarised', 'dropped', 'dropped'])
      expect(sent(story)).toMatch(/The goal\..*dropped unsummarised.*What was learned/)
      expect(transcript(story.log)).toHaveLength(81)
    },
  )

  test('the summariser is given the earlier summary', () => {
    const asked: string[] = []
    const summarise = (compaction: Compaction, { state }: Story) =>
      `Summary ${asked.push(JSON.stringify(summaryRequest(state, compaction, MODEL)))}.`
    play(talks(30), { ...small, summarise })
    expect(asked[1]).toContain('Summary 1.')
  })

  test('a first message that had to be cut outlasts later compactions', () => {
    const story = play([says('Be brief.'), ...talks(30)], { ...small, input: `The goal. ${filler(5000)}` })
    expect([stages(story).length > 2, sent(story)]).toEqual([true, expect.stringContaining('The goal.')])
  })

  test('a talkative user and a wordy summariser still leave room to work', () => {
    const moves = times(60, (n) => meanwhile(says(filler(40)), call('look', { n })))
    const compactions = play(moves, { ...small, summarise: () => filler(9000) }).events('context.compacted')
    expect(compactions.length).toBeGreaterThan(2)
    for (const { tokensBefore, tokensAfter } of compactions) expect(tokensAfter).toBeLessThan(tokensBefore * 0.75)
  })

  test('a result larger than the window is cut on entry', () => {
    const story = play([replies(call('look')), replies('Done.')], { ...small, run: () => filler(50_000) })
    expect([story.ending, stages(story)]).toEqual(['completed', []])
  })
})

test.each([8000, undefined])(
  'after a refusal for length naming a window of %s, a shorter request follows',
  (window) => {
    const story = play(
      [...times(10, (n) => replies(call('look', { n }))), modelFails('overflow', { window }), replies('Done.')],
      { run: () => filler(1000) },
    )
    const [refused, retried] = story.requests.slice(-2).map(sizeOf)
    expect(retried).toBeLessThan(Math.min(window ?? Infinity, refused) * 0.75)
  },
)

test('a result that is too long for a window learned later is cut again, not dropped', () => {
  const moves = [replies(call('look')), modelFails('overflow', { window: 1500 }), replies('Done.')]
  const story = play(moves, { run: () => `First. ${filler(3000)} Last.` })
  expect(story.results).toEqual([expect.stringMatching(/^First\. [^]{100,300}read_result with call "c1"[^]* Last\.$/)])
})

describe('a refusal that is not understood', () => {
  const refused = modelFails('permanent', { mayBeOverflow: true })
  const grown = times(10, (n) => replies(call('look', { n })))
  const long = { run: () => filler(1000) }

  test('is taken for an overflow once the history has grown', () => {
    const story = play([...grown, refused, replies('Done.')], long)
    expect([stages(story), story.state.turn.ending?.status]).toEqual([['cleared'], 'completed'])
  })

  test('is final if a shorter request gets it too, and leaves the window as it was', () => {
    const story = play([...grown, refused, refused], long)
    expect(story.state.turn.ending?.reason).toBe('model_error')
    expect(story.state.conversation.windows).toEqual({ [MODEL.name]: MODEL.contextTokens })
  })

  test('is final at once with a short history', () => {
    const story = play([...grown, refused])
    expect([stages(story), story.state.turn.ending?.reason]).toEqual([[], 'model_error'])
  })
})

describe('for any history and window', () => {
  /** Sizes are shares of the window. Most are small, as in life. */
  const share = fc
    .oneof(
      { weight: 6, arbitrary: fc.integer({ min: 1, max: 60 }) },
      { weight: 1, arbitrary: fc.integer({ min: 1, max: 1200 }) },
    )
    .map((n) => n / 1000)
  const beat = fc.record({
    kind: fc.constantFrom('calls', 'calls', 'calls', 'calls', 'answer', 'message', 'cancel'),
    tools: fc.array(fc.constantFrom('look', 'look', 'save', 'send'), { minLength: 1, maxLength: 7 }),
    text: share,
    result: share,
  })
  const scenario = fc.record({
    window: fc.oneof(fc.integer({ min: 500, max: 2000 }), fc.integer({ min: 2000, max: 16_000 })),
    summarizerWindow: fc.integer({ min: 500, max: 16_000 }),
    word: fc.constantFrom('word', '语', '😀'),
    input: share,
    /** Whether results are most of the history, which is when clearing them is enough. */
    isTerse: fc.boolean(),
    summaries: fc.array(fc.constantFrom('good', 'huge', 'none'), { minLength: 1, maxLength: 4 }),
    beats: fc.array(beat, { minLength: 10, maxLength: 50, size: 'max' }),
  })
  type Scenario = typeof scenario extends fc.Arbitrary<infer Value> ? Value : never

  /** Plays a scenario, and calls `inspect` whenever the model is about to be asked. */
  function playOut({ window, summarizerWindow, word, input, isTerse, summaries, beats }: Scenario, inspect: Move) {
    const text = (size: number) => filler(size * window, word)
    const summarizer = {
      ...MODEL,
      name: 'summarizer',
      contextTokens: summarizerWindow,
      outputTokens: summarizerWindow >> 2,
    }
    let result = ''
    const story = play([], {
      input: `The goal. ${text(input)}`,
      limits: UNLIMITED,
      agent: windowed(window),
      run: () => result,
      summarise(compaction, so) {
        const request = summaryRequest(so.state, compaction, summarizer)
        assertWellFormed(request)
        assert.ok(
          sizeOf(request) + summarizer.outputTokens <= summarizerWindow,
          'the summariser’s request does not fit',
        )
        return { good: 'A summary.', huge: text(2), none: undefined }[summaries[so.log.length % summaries.length]]
      },
    })
    for (const [n, { kind, tools, ...sizes }] of beats.entries()) {
      result = text(isTerse ? sizes.result * 5 : sizes.result)
      const said = text(isTerse ? 0.001 : sizes.text)
      const calls = tools.map((tool, at) => call(tool, { n, at }, `id${at}`))
      const message = says(`Message ${n}. ${said}`)
      const moves = {
        calls: replies(said, ...calls),
        answer: replies(said),
        message: meanwhile(message, ...calls),
        cancel: cancels,
      }
      if (story.state.turn.ending) message(story)
      else {
        inspect(story)
        moves[kind](story)
      }
      story.work()
    }
    return story
  }

  function holds(property: (scenario: Scenario) => Story) {
    const reached = new Set<string>()
    const runs = { seed: 1, endOnFailure: true, numRuns: Number(process.env.PROPERTY_RUNS ?? 25) }
    fc.assert(
      fc.property(scenario, (each) => stages(property(each)).forEach((stage) => reached.add(stage))),
      runs,
    )
    return [...reached].sort()
  }
  const EVERY_STAGE = ['cleared', 'dropped', 'summarised']

  test('every request is well formed and fits, and only one that cannot is refused', () => {
    const fits = (each: Scenario) => {
      const story = playOut(each, ({ messages, agent }) => {
        assertWellFormed(messages)
        assert.ok(sizeOf(messages) + agent.toolTokens + agent.models[0].outputTokens <= each.window, 'it does not fit')
      })
      const largest = Math.max(each.input, ...each.beats.map(({ text }) => text))
      if (each.window >= 2000 && largest < 0.4) assert.deepEqual(story.events('model.failed'), [])
      return story
    }
    expect(holds(fits)).toEqual(EVERY_STAGE)
  })

  test('the instructions, the first message, the newest message and the writes survive', () => {
    const survives = (each: Scenario) =>
      playOut(each, (story) => {
        const request = sent(story)
        assert.equal(story.messages[0]?.text, 'Be useful.')
        assert.ok(request.includes('The goal.'), 'the first message is gone')
        for (const { tool } of story.runs) assert.ok(tool === 'look' || request.includes(tool), `${tool} is gone`)
        const said = [story.state.origin.input, ...story.events('message.received').map(({ input }) => input)]
        if (each.window < 2000 || said.some((text) => Buffer.byteLength(text) / 4 > each.window * 0.07)) return
        for (const text of [said[0], said.at(-1)])
          assert.ok(
            story.messages.some((message) => message.text === text),
            'a message was cut',
          )
      })
    expect(holds(survives)).toEqual(EVERY_STAGE)
  })

  test('each request extends the one before, unless a compaction that shrank it came between', () => {
    const extendsOrShrinks = (each: Scenario) => {
      let compactions = 0
      let previous: Message[] = []
      const story = playOut(each, (so) => {
        const count = stages(so).length
        if (count === compactions) assert.ok(extendsRequest(so.messages, previous), 'the prefix broke')
        compactions = count
        previous = so.messages
      })
      for (const { seq, tokensBefore, tokensAfter } of story.events('context.compacted')) {
        assert.ok(tokensAfter < tokensBefore, 'a compaction freed nothing')
        assert.notEqual(story.log[seq]?.type, 'context.compacted', 'one compaction was not enough')
      }
      return story
    }
    expect(holds(extendsOrShrinks)).toEqual(EVERY_STAGE)
  })

  test('compaction is rare: an eighth of the window is added between two of them, on average', () => {
    const isRare = (each: Scenario) => {
      const window = Math.max(each.window, 4000)
      const beats = each.beats.map((one) => ({ ...one, text: Math.min(one.text, 0.03), tools: one.tools.slice(0, 2) }))
      const story = playOut({ ...each, window, beats, input: Math.min(each.input, 0.05) }, () => {})
      const added = Buffer.byteLength(JSON.stringify(transcript(story.log))) / 4
      assert.ok(stages(story).length <= added / (window / 8), `${stages(story).length} compactions for ${added} tokens`)
      return story
    }
    expect(holds(isRare)).toEqual(EVERY_STAGE)
  })
})
