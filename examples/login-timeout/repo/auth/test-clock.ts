import { setImmediate } from 'node:timers/promises'

/** Runs `start` on a mock clock, a tenth of a second at a time, until it settles. */
export async function onMockClock(t, start) {
  t.mock.timers.reset()
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'] })
  let settled = false
  const outcome = start()
  Promise.allSettled([outcome]).then(() => {
    settled = true
  })
  for (await setImmediate(); !settled; await setImmediate()) t.mock.timers.tick(100)
  return outcome
}
