# To send traces elsewhere too, add an exporter and name it in the pipeline.
# Do not add tail sampling: a turn may wait for days, and Pawl exports failed turns whatever its own sampler says.
receivers:
  otlp:
    protocols:
      http:
        endpoint: 0.0.0.0:4318

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 400
  batch:
    send_batch_size: 512
    send_batch_max_size: 512

exporters:
  # Not gRPC, whose limit of 4 MiB a batch of spans with content can pass.
  otlphttp/jaeger:
    endpoint: http://jaeger:4318

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, batch]
      exporters: [otlphttp/jaeger]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: 0.0.0.0
                port: 8888
