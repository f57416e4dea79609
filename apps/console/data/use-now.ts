import { useEffect, useState } from 'preact/hooks'

/** The time, with a new render every `everyMs`. */
export function useNow(everyMs: number | undefined): number {
  const [, setTick] = useState(0)
  useEffect(() => {
    if (everyMs === undefined) return undefined
    const timer = setInterval(() => setTick((tick) => tick + 1), everyMs)
    return () => clearInterval(timer)
  }, [everyMs])
  return Date.now()
}
