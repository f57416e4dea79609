import { calling, createWorld, eventually, listen } from '../support/world.ts'
import { signedIn } from './browser.ts'

/** A server on another origin, which nothing may call. */
async function elsewhere() {
  const hits = []
  const url = await listen((request, response) => response.end(String(hits.push(request.url))))
  return { url, hits }
}

test('markup in every untrusted field stays text, even without the content security policy', async () => {
  const { url, hits } = await elsewhere()
  const markup = (field) => `<img data-injected src=${url}/${field} onerror=window.ran=1>${field}`
  const answer = [
    markup('answer'),
    `![a picture](${url}/picture)`,
    '[a script](javascript:window.ran=1)',
    '[some data](data:text/html,x)',
    '[a route](#/tasks)',
    `[a page](${url}/page)`,
    `<script>window.ran=1</script>`,
    `| a |\n|---|\n| ${markup('cell')} |`,
    `\`\`\`html\n${markup('fence')}\n\`\`\``,
  ].join('\n\n')
  const plan = (status) => ['update_plan', { steps: [{ title: markup('plan'), status }] }]
  const world = await createWorld({
    agent: `plan: true, checks: [{ name: 'sound', run: () => ({ ok: true, evidence: '${markup('evidence')}' }) }], tools: [
      remote('look', { effect: 'read' }), remote('fail', { effect: 'read' }), remote('hold', { effect: 'read', run: (_, ctx) => ctx.wait('go', { timeoutSeconds: 60 }) }),
      remote('pay', { approval: { preview: () => '${markup('preview')}', covers: () => ['${markup('covers')}'] } })]`,
    backend: {
      look: () => markup('result'),
      fail: () => Promise.reject(new Error(markup('error'))),
      pay: () => Promise.reject(Object.assign(new Error(markup('doubt')), { status: 502 })),
    },
    script: [
      {
        text: markup('text'),
        ...calling(plan('doing'), ['look', { [markup('name')]: markup('value') }], 'fail', markup('tool'), [
          'look',
          markup('broken'),
        ]),
      },
      calling(['pay', { to: markup('argument'), account: '12\u202e43' }]),
      calling('hold', plan('done')),
      answer,
      { status: 400, error: markup('refusal') },
    ],
  })
  const page = await signedIn(world, 'tasks', { bypassCSP: true })
  const staysText = async (...fields) => {
    for (const field of fields) await page.shows(markup(field))
    expect(await page.locator('body :is([data-injected], img, script)').count()).toBe(0)
  }
  await page.press('New task')
  await page.getByText('More options').click()
  for (const label of ['Input', 'Key', 'Group']) await page.locator('dialog').getByLabel(label).fill(markup(label))
  await page.getByLabel('Metadata').fill(JSON.stringify({ note: markup('metadata') }))
  await page.press('Start')
  await staysText('Input', 'Key', 'Group', 'metadata', 'text', 'plan', 'preview', 'covers', 'argument')
  await page.shows('12\\u{202e}43', '.approval')
  const id = page.url().split('/').at(-1)

  await page.getByLabel('Comment', { exact: true }).fill(markup('comment'))
  await page.press('Approve')
  await staysText('comment', 'doubt')
  await page.visit('approvals')
  await page.getByLabel('It happened').check()
  await staysText('doubt', 'argument', 'Input')
  await page.getByLabel('Comment', { exact: true }).fill(markup('finding'))
  await page.press('Record it as done')
  await staysText('finding')
  await world.settled({ id }, 'waiting')
  await world.client().sendSignal(id, 'go', markup('signal'))
  await world.settled({ id })
  await world.reply({ id }, markup('message'))

  await page.visit(`tasks/${id}`)
  await page.shows('Turn 2 failed')
  for (const call of await page.locator('summary').all()) await call.click()
  await staysText(
    'name',
    'value',
    'result',
    'error',
    'tool',
    'broken',
    'signal',
    'answer',
    'cell',
    'fence',
    'evidence',
    'message',
    'refusal',
  )
  const links = await page
    .locator('.markdown a')
    .evaluateAll((all) => all.map(({ text, href, rel }) => ({ text, href, rel })))
  expect(links).toContainEqual({ text: 'Image: a picture', href: `${url}/picture`, rel: 'noopener noreferrer' })
  expect(links.filter(({ href }) => !href.startsWith(`${url}/`))).toEqual([])

  await page.follow('Events')
  await page.locator('.events').waitFor()
  for (const event of await page.locator('.events summary').all()) await event.click()
  await staysText('result', 'evidence')
  await page.visit(`tasks?group=${encodeURIComponent(markup('Group'))}`)
  await page.shows(markup('Input'), 'td')
  await page.follow('Overview')
  await page.shows(/fail main\s+1 \/ 1[^]*Model error/)
  await staysText()
  expect([await page.evaluate(() => window.ran), hits]).toEqual([undefined, []])
})

test('the content security policy refuses markup, and images from elsewhere', async () => {
  const { url, hits } = await elsewhere()
  const page = await signedIn(await createWorld())
  await expect(page.evaluate(() => document.body.insertAdjacentHTML('beforeend', '<b></b>'))).rejects.toThrow(
    'TrustedHTML',
  )
  await page.evaluate((src) => new Promise((onerror) => Object.assign(new Image(), { onerror, src })), url)
  await eventually(() => page.faults.some((fault) => fault.includes('img-src')))
  expect(hits).toEqual([])
  // These refusals are the ones that were asked for.
  page.faults.length = page.asked.length = 0
})
