import { once } from 'node:events'
import { createServer } from 'node:http'
import { connect } from 'node:net'
import { afterTest } from '../support/processes.ts'
import { calling, createWorld, eventually, listen } from '../support/world.ts'

const portOf = (url) => new URL(url).port

/** Tunnels to this machine alone, and notes each port. */
async function startProxy() {
  const ports = new Set()
  const server = createServer().on('connect', ({ url }, near) => {
    const port = portOf(`http://${url}`)
    ports.add(port)
    const far = connect(Number(port), '127.0.0.1', () => near.write('HTTP/1.1 200 OK\r\n\r\n'))
    for (const socket of [near, far]) socket.on('error', () => socket.destroy())
    near.pipe(far).pipe(near)
    afterTest(() => void near.destroy())
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  afterTest(() => void server.close())
  return { url: `http://127.0.0.1:${Object(server.address()).port}`, ports }
}

test('with NODE_USE_ENV_PROXY, the model, the HTTP tool, MCP, notices and telemetry go through the proxy, but for NO_PROXY', async () => {
  const proxy = await startProxy()
  const [site, direct, receiver, traces, metrics] = await Promise.all(
    [1, 2, 3, 4, 5].map(() => listen((_, response) => response.end('Fine.'))),
  )
  const mcp = await listen((_, response) => response.writeHead(400).end())
  const world = await createWorld({
    script: [calling(['http_get', { url: site }], ['http_get', { url: direct }]), 'Done.'],
    agent: `http: { hosts: ['${site}', '${direct}'] }`,
    agents: `other: { model: 'scripted', instructions: 'Work.', mcp: { far: { url: '${mcp}' } } }`,
    config: `notify: [{ url: '${receiver}', secret: 'whsec_${Buffer.alloc(24).toString('base64')}' }]`,
    env: {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: traces,
      OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: metrics,
      OTEL_BSP_SCHEDULE_DELAY: '50',
      OTEL_METRIC_EXPORT_INTERVAL: '500',
      NODE_USE_ENV_PROXY: '1',
      HTTP_PROXY: proxy.url,
      NO_PROXY: new URL(direct).host,
    },
  })
  expect(await world.statuses(await world.run())).toEqual(['ok', 'ok'])
  await world.submit('Begin.', { agent: 'other' })
  await eventually(() => proxy.ports.size >= 6)
  expect(proxy.ports).toEqual(new Set([world.model.url, site, mcp, receiver, traces, metrics].map(portOf)))
})
