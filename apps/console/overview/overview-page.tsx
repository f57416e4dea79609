import type { JSX } from 'preact'
import { usePoll } from '../data/use-poll.ts'
import { link, useTitle } from '../shell/route.ts'
import { Loaded } from '../ui/states.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { Charts } from './charts.tsx'
import { Figures } from './figures.tsx'
import { FailingTools, Reasons, Workers } from './tables.tsx'

const RANGES = ['1h', '24h', '7d'] as const

export function OverviewPage({ range: asked }: { range?: string }): JSX.Element {
  const range = RANGES.find((each) => each === asked) ?? '1h'
  const polled = usePoll(range, (client, signal) => client.overview({ range, signal }), 5000)
  const choices = RANGES.map((name) => ({ name, label: name, href: link('overview', undefined, { range: name }) }))
  useTitle('Overview')
  return (
    <>
      <header class="page-head row">
        <h1 class="grow">Overview</h1>
        <Tabs label="Period" look="segments" current={range} choices={choices} />
      </header>
      <div class="scroll">
        <Loaded from={polled}>
          {(overview) => (
            <div class="overview">
              <Figures overview={overview} range={range} />
              <Charts buckets={overview.buckets} showsDays={range === '7d'} />
              <div class="panels">
                <Workers workers={overview.workers} />
                <FailingTools tools={overview.tools} />
                <Reasons reasons={overview.reasons} />
              </div>
            </div>
          )}
        </Loaded>
      </div>
    </>
  )
}
