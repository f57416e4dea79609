import { calling, createWorld } from '../support/world.ts'
import { signedIn } from './browser.ts'

const paying = (fields, more = {}) =>
  createWorld({
    agent: `tools: [remote('pay', { parameters: z.object({ amount: z.number() }), ${fields} })]`,
    backend: { pay: () => 'Paid.' },
    script: [calling(['pay', { amount: 90 }]), 'Done.'],
    ...more,
  })

test('a call is approved in place, with corrected arguments, after its diff was shown in colour', async () => {
  const world = await paying(String.raw`approval: { preview: () => '@@ -1 +1 @@\n-due: 90\n+due: 0' }`)
  const task = await world.run()
  const page = await signedIn(world, `tasks/${task.id}`, { as: 'lead' })
  await page.shows('-due: 90', '.removed')
  await page.shows('+due: 0', '.added')

  await page.press('Correct the arguments')
  await page.getByLabel('Corrected arguments').fill('{ "amount": "half" }')
  await page.press('Approve as corrected')
  await page.shows('amount', '[role=alert]')
  await page.getByLabel('Corrected arguments').fill('{ "amount": 45 }')
  await page.getByLabel('Comment', { exact: true }).fill('Half is owed.')
  await page.press('Approve as corrected')
  await page.shows(/lead approved pay with corrected arguments[^]*Half is owed\.[^]*completed/)
  expect(world.calls('pay').map(({ args }) => args)).toEqual([{ amount: 45 }])
})

test('the inbox holds on to the approval that is open, and a denial reaches the model', async () => {
  const world = await paying('')
  const [first, second] = [await world.run('The first.'), await world.run('The second.')]
  const page = await signedIn(world, 'approvals')
  await page.shows('The first.')
  await world.decide((await world.approvals(first))[0], 'approve')
  await page.shows(/Approved[^]*The first\./, '.inbox-open')

  await page.follow('Next approval')
  await page.getByLabel('Comment', { exact: true }).fill('Not this month.')
  await page.press('Deny')
  await page.shows('Nothing waits for you')
  expect(await world.settled(second)).toMatchObject({ status: 'blocked', reason: 'denied' })
  expect(world.model.requests.at(-1).messages.at(-1).content).toContain('Not this month.')
})

test('a vote is only for the revision that was read', async () => {
  const world = await paying('approval: { quorum: 2 }')
  const [approval] = await world.approvals(await world.run())
  const page = await signedIn(world, `approvals/${approval.id}`)
  await page.shows('"amount": 90')
  await page.route(
    '**/decision',
    async (route) => {
      await world.decide(approval, 'approve', { args: { amount: 9000 } })
      await route.continue()
    },
    { times: 1 },
  )
  await page.press('Approve')
  await page.shows('Read them again', '[role=alert]')
  await page.shows(/revision 2[^]*9000/)
  expect(world.calls('pay')).toEqual([])
})

test('an outcome gate explains itself, and what the person found becomes the result', async () => {
  const pay = () => Promise.reject(Object.assign(new Error('The bank hung up'), { status: 502 }))
  const world = await paying('approval: false', { backend: { pay } })
  const task = await world.run()
  const page = await signedIn(world, 'approvals')
  await page.shows(/Did pay take effect\?[^]*could do it twice[^]*The bank hung up/)
  await page.getByLabel('It happened').check()
  await page.getByLabel('Comment', { exact: true }).fill('Receipt 77.')
  await page.press('Record it as done')
  expect((await world.settled(task)).status).toBe('completed')
  expect([world.calls('pay').length, (await world.events(task, 'tool.finished'))[0].result]).toEqual([1, 'Receipt 77.'])
})
