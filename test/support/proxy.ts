// A network between Pawl and Redis that the test can break.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { afterTest, deferred } from './processes.ts'

export async function startProxy(redis) {
  const sockets = new Set()
  let target = redis
  let trap
  const server = createServer((client) => {
    const upstream = connect(target.port, '127.0.0.1')
    let sprung
    client.on('data', (data) => {
      if (trap && data.includes(trap.text)) [sprung, trap] = [trap, undefined]
      upstream.write(data)
    })
    upstream.on('data', (data) => (sprung ? sprung.resolve(() => client.destroy()) : client.write(data)))
    for (const socket of [client, upstream]) {
      sockets.add(socket.setNoDelay().on('error', () => undefined))
      socket.on('close', () => [client, upstream].map((each) => each.destroy()))
    }
  }).listen(0, '127.0.0.1')
  await once(server, 'listening')
  const disconnect = () => [...sockets].map((socket) => socket.destroy())
  afterTest(() => server.close() && disconnect())

  return {
    url: `redis://127.0.0.1:${server.address().port}`,
    /** The next command that holds `text` reaches Redis. Then `meanwhile` runs, and the connection breaks unanswered. */
    async loseReplyTo(text, meanwhile) {
      trap = Object.assign(deferred(), { text })
      const breakConnection = await trap
      await meanwhile()
      breakConnection()
    },
    /** New connections go to `other`. Those that are open stay where they are. */
    pointAt(other) {
      target = other
    },
    switchTo(other) {
      target = other
      disconnect()
    },
  }
}
