import { createRequire } from 'node:module'
import type * as Prices from '@pydantic/genai-prices'
import type { Usage } from '#libs/loop'
import type { Price } from './definition.ts'

export type Tokens = Pick<Usage, 'inputTokens' | 'cachedTokens' | 'outputTokens'>

/** What is publicly known of a model. */
export interface Listing {
  contextTokens?: number
  /** Absent if the price of its tokens is not listed. */
  priceAt?: (inputTokens: number) => Price
}

const RATES_FRESH_MS = 60_000

// The data is bundled with the package. It is large, so it is loaded only when a model leaves something unsaid.
const catalog = (): typeof Prices => createRequire(import.meta.url)('@pydantic/genai-prices')

export function lookUp(model: string, baseURL: string): Listing {
  const { calcPrice, findProvider } = catalog()
  // An unknown host may be a gateway, so there the name alone decides.
  const providerId = findProvider({ providerApiUrl: baseURL })?.id
  const find = (): Prices.PriceCalculationResult => calcPrice({}, model, { providerId })
  const found = find()
  const contextTokens = found?.model.context_window
  if (found?.model_price.input_mtok === undefined) return { contextTokens }

  // Rates change with the date and the hour, but `calcPrice` costs as much as a whole step.
  let rates = found.model_price
  let readAt = Date.now()
  const priceAt = (inputTokens: number): Price => {
    if (Date.now() - readAt > RATES_FRESH_MS) [rates, readAt] = [find()?.model_price ?? rates, Date.now()]
    const rate = (key: string): number | undefined => tierFor(rates[key], inputTokens)
    return { input: rate('input_mtok') ?? 0, cachedInput: rate('cache_read_mtok'), output: rate('output_mtok') ?? 0 }
  }
  return { contextTokens, priceAt }
}

/** A long prompt moves the whole request to a dearer tier. */
function tierFor(rate: Prices.ModelPrice[string], inputTokens: number): number | undefined {
  if (typeof rate !== 'object') return rate
  return rate.tiers.findLast(({ start }) => inputTokens > start)?.price ?? rate.base
}

export function costOf({ inputTokens, cachedTokens, outputTokens }: Tokens, price: Price): number {
  const input = (inputTokens - cachedTokens) * price.input + cachedTokens * (price.cachedInput ?? price.input)
  return (input + outputTokens * price.output) / 1_000_000
}
