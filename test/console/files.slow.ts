import { createWorld } from '../support/world.ts'

test('the API serves the console without a key, under a strict policy, and outside its OpenAPI document', async () => {
  const {
    processes: [api, worker],
  } = await createWorld({ processes: ['api', 'worker'] })
  const get = (path) => fetch(`${api.url}/${path}`)
  const page = await get('')
  expect(page.headers.get('cache-control')).toBe('no-cache')
  expect(page.headers.get('content-security-policy')).toMatch(
    /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
  )

  const paths = (await page.text()).match(/assets\/[^"]+/g)
  const assets = await Promise.all(paths.map(get))
  expect(assets.map(({ headers }) => headers.get('content-type').split(';')[0])).toEqual([
    'image/svg+xml',
    'text/css',
    'text/javascript',
  ])
  expect(assets[2].headers.get('cache-control')).toContain('immutable')

  for (const path of ['assets/gone.js', 'assets/..%2Findex.html', 'assets/%00.js', `assets/${'a'.repeat(300)}.js`]) {
    const { status, headers } = await get(path)
    expect([path, status, headers.get('cache-control')]).toEqual([path, 404, 'no-store'])
  }
  const listed = Object.keys((await (await get('openapi.json')).json()).paths)
  expect(listed.filter((path) => path === '/' || path.startsWith('/assets'))).toEqual([])
  expect((await fetch(worker.url)).status).toBe(404)
})
