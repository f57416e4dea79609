export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

export const round = (value) => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)))

/** The median of several runs' figures, with their range. */
export function summary(values) {
  if (typeof values[0] !== 'number') return [...new Set(values)].join(' / ')
  const [least, most] = [Math.min(...values), Math.max(...values)].map(round)
  return least === most ? `${least}` : `${round(median(values))} (${least}–${most})`
}

/** Does `work` for each item, `width` at a time. */
export async function inParallel(items, width, work) {
  const [queue, results] = [items.values(), []]
  const lane = async () => {
    for (const item of queue) results.push(await work(item))
  }
  await Promise.all(Array.from({ length: width }, lane))
  return results
}

let serial = 0
/** A task for the scripted model. `group` lets its calls be counted with those of its like. */
export const task = (script, fields = {}, group = '') => ({ id: `${group}${++serial}.`, script, ...fields })
export const chains = (count, fields, group) => Array.from({ length: count }, () => task('chain', fields, group))

export const modelStats = async ({ MODEL_URL }, prefix) => (await fetch(`${MODEL_URL}/stats/${prefix}`)).json()
