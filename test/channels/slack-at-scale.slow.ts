import { defineConfig } from '#apps/sdk'
import { AGENT, createEmbeddedWorld, testTool } from '../support/embedded-world.ts'
import { obedient, startSlack } from '../support/slack.ts'
import { eventually, forever } from '../support/world.ts'

const tools = [
  testTool('restart'),
  testTool('copy', { effect: 'read', run: (_args, ctx) => (ctx.progress('Copied 3 of 8 <!channel>'), forever()) }),
]

async function start(installation, runtimes) {
  const slack = await startSlack(installation)
  const config = defineConfig({ agents: { main: { ...AGENT, tools } }, slack: { agent: 'main', approvers: ['W2'] } })
  const world = await createEmbeddedWorld({ script: obedient, config, runtimes, ...slack.options })
  slack.target = world.url
  return { slack, world, updates: () => slack.calls.filter(({ method }) => method === 'chat.update') }
}

test('on Enterprise Grid, members are heard and decide, and each stranger who is dropped is logged', async () => {
  const { slack, world } = await start({ team_id: 'T1', enterprise_id: 'E1' })
  await slack.say('hello', { user: 'W9', user_team: 'E9' })
  await world.runtimes[0].logs(/another workspace, E9.*A message from Slack was dropped/)
  const thread = await slack.say('call restart {}', { user: 'W1', user_team: 'E1' })
  const card = await slack.shows(thread, /"Approve"/)

  await slack.interact({ ...slack.clicking(card, 'Approve', 'W2', 'T9'), team: { id: 'T9', enterprise_id: 'E9' } })
  await world.runtimes[0].logs(/another workspace, T9.*A click from Slack was dropped/)
  await slack.click(card, 'Approve', 'W9', 'T9')
  await slack.whispered('W9', /./)
  expect(world.calls()).toEqual([])
  await slack.interact({ ...slack.clicking(card, 'Approve', 'W2', 'T2'), team: null, enterprise: { id: 'E1' } })
  await slack.shows(thread, /Heard: ok/)
})

test('a limit on updates holds back no card and no answer, and the updates follow once it is over', async () => {
  const { slack, updates } = await start()
  slack.interfere = ({ method }) => method === 'chat.update' && { status: 429, headers: { 'retry-after': '1' } }
  const thread = await slack.say('first')
  await eventually(() => updates().length > 0)
  await slack.reply(thread, 'call restart {}')
  await slack.click(await slack.shows(thread, /"Approve"/), 'Approve', 'W2')
  await slack.shows(thread, /Heard: ok/)
  const withButtons = () => slack.thread(thread).filter(({ buttons }) => buttons.length > 0)
  expect(withButtons().length).toBeGreaterThan(0)
  slack.interfere = () => undefined
  await eventually(() => withButtons().length === 0)
})

test("a slow call's progress shows in the status, as plain text", async () => {
  const { slack } = await start()
  const status = await slack.shows(await slack.say('call copy {}'), /Copied 3 of 8/)
  expect(status.markup).not.toContain('channel')
})

test('the tasks of all processes share one budget of status updates', async () => {
  const { slack, updates } = await start(undefined, [{}, { roles: ['approver'] }])
  for (let task = 0; task < 8; task++) await slack.say('call copy {}')
  await eventually(() => updates().length > 6, { seconds: 40 })
  expect(updates()[6].at - updates()[0].at).toBeGreaterThan(7000)
})
