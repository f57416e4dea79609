// Where metrics go: to a Prometheus scrape always, and over OTLP on request.
import type { Meter } from '@opentelemetry/api'
import { getNumberFromEnv } from '@opentelemetry/core'
import { PrometheusSerializer } from '@opentelemetry/exporter-prometheus'
import type { Resource } from '@opentelemetry/resources'
import {
  AggregationTemporality,
  type AggregationTemporalitySelector,
  InstrumentType,
  MeterProvider,
  MetricReader,
  PeriodicExportingMetricReader,
  type PushMetricExporter,
} from '@opentelemetry/sdk-metrics'
import { exportersOf, otlpSetting } from './environment.ts'
import { within } from './within.ts'

const GAUGES = {
  stepsWaiting: ['pawl_steps_waiting', 'Steps that are due and have no worker yet.'],
  oldestWaitingSeconds: ['pawl_oldest_step_waiting_seconds', 'How long the oldest of them has waited.'],
  slotsBusy: ['pawl_slots_busy', 'Steps that this worker is running.'],
  slots: ['pawl_slots', 'Steps that this worker can run at once.'],
  openGates: ['pawl_approvals_pending', 'Approvals that wait for a person.'],
  oldestGateSeconds: ['pawl_oldest_approval_pending_seconds', 'How long the oldest of them has waited.'],
  failedDeliveries: ['pawl_deliveries_failed', 'Notices that could not be delivered.'],
} as const

export type ReadGauges = () => Promise<Partial<Record<keyof typeof GAUGES, number>>>

export interface Metrics {
  meter: Meter
  observe(read: ReadGauges): void
  scrape(): Promise<string>
  shutdown(): Promise<void>
}

const READ_MS = 1000

/** A cumulative reader repeats a gauge's last value when a read fails, and an old backlog would pass for today's. */
const withFreshGauges =
  (others?: AggregationTemporalitySelector): AggregationTemporalitySelector =>
  (type) =>
    type === InstrumentType.OBSERVABLE_GAUGE
      ? AggregationTemporality.DELTA
      : (others?.(type) ?? AggregationTemporality.CUMULATIVE)

class ScrapeReader extends MetricReader {
  protected override async onForceFlush(): Promise<void> {}
  protected override async onShutdown(): Promise<void> {}
}

export async function startMetrics(resource: Resource): Promise<Metrics> {
  const scraped = new ScrapeReader({ aggregationTemporalitySelector: withFreshGauges() })
  const pushed = exportersOf('METRICS').includes('otlp') ? [pushReader(await otlpExporter())] : []
  const provider = new MeterProvider({ resource, readers: [scraped, ...pushed] })
  const meter = provider.getMeter('pawl')
  const withoutScopeLabels = true
  const serializer = new PrometheusSerializer(undefined, false, undefined, false, withoutScopeLabels)
  const gauges = Object.entries(GAUGES).map(([field, [name, description]]) => ({
    field: field as keyof typeof GAUGES,
    gauge: meter.createObservableGauge(name, { description }),
  }))

  return {
    meter,
    observe(read) {
      meter.addBatchObservableCallback(
        async (result) => {
          const values = await within(READ_MS, read()).catch(() => undefined)
          for (const { field, gauge } of gauges) if (values?.[field] !== undefined) result.observe(gauge, values[field])
        },
        gauges.map(({ gauge }) => gauge),
      )
    },
    scrape: async () => `${serializer.serialize((await scraped.collect()).resourceMetrics).trimEnd()}\n`,
    // The scrape reader holds nothing, and goes on answering while the process drains.
    shutdown: async () => void (await Promise.all(pushed.map((reader) => reader.shutdown()))),
  }
}

async function otlpExporter(): Promise<PushMetricExporter> {
  switch (otlpSetting('METRICS', 'PROTOCOL')) {
    case 'http/json':
      return new (await import('@opentelemetry/exporter-metrics-otlp-http')).OTLPMetricExporter()
    case 'grpc':
      return new (await import('@opentelemetry/exporter-metrics-otlp-grpc')).OTLPMetricExporter()
    default:
      return new (await import('@opentelemetry/exporter-metrics-otlp-proto')).OTLPMetricExporter()
  }
}

function pushReader(exporter: PushMetricExporter): MetricReader {
  const positive = (name: string, fallback: number): number => Math.max(0, getNumberFromEnv(name) ?? 0) || fallback
  const exportIntervalMillis = positive('OTEL_METRIC_EXPORT_INTERVAL', 60_000)
  const exportTimeoutMillis = Math.min(exportIntervalMillis, positive('OTEL_METRIC_EXPORT_TIMEOUT', 30_000))
  exporter.selectAggregationTemporality = withFreshGauges(exporter.selectAggregationTemporality?.bind(exporter))
  return new PeriodicExportingMetricReader({ exporter, exportIntervalMillis, exportTimeoutMillis })
}
