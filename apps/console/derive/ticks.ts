/** Up to five round values from 0 to `most` or just past it, at least `finest` apart. */
export function ticksTo(most: number, finest = 0): number[] {
  if (most <= 0) return [0, 1]
  const rough = Math.max(most / 4, finest)
  const unit = 10 ** Math.floor(Math.log10(rough))
  const step = unit * ([1, 2, 5].find((times) => times * unit >= rough) ?? 10)
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => Number((index * step).toPrecision(12)))
}
