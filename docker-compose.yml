# Pawl on one machine, with traces, metrics and alerts. See docs/how-to/deployment.md.
name: pawl

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-health: &health
  interval: 10s
  timeout: 5s
  start_period: 30s

# Its health check is in the image.
x-pawl: &pawl
  <<: *service
  build:
    context: .
    dockerfile: infra/Dockerfile
    additional_contexts:
      project: ${PAWL_PROJECT:-./examples/refunds}
    args:
      PACKAGES: ${PAWL_PACKAGES:-}
  env_file:
    - path: .env
      required: false
  environment:
    HOST: 0.0.0.0
    PORT: 7295
    REDIS_URL: redis://:${REDIS_PASSWORD:?copy .env.example to .env and set it to the output of openssl rand -hex 24}@redis:6379
    PAWL_DATABASE_URL: postgres://pawl:${POSTGRES_PASSWORD:-${REDIS_PASSWORD}}@postgres:5432/pawl
    PAWL_KEYS: ${PAWL_KEYS:?set it in .env to ops:admin:SECRET, with a SECRET from openssl rand -hex 24}
    # Set here, not in .env, so that it is changed together with stop_grace_period.
    PAWL_DRAIN_SECONDS: 25
    PAWL_TRACE_URL: ${PAWL_TRACE_URL:-http://127.0.0.1:16686/trace/{traceId}}
    OTEL_EXPORTER_OTLP_ENDPOINT: http://collector:4318
    # Prometheus scrapes them instead.
    OTEL_METRICS_EXPORTER: none
    # These are in .env, but are not for tools to read.
    GRAFANA_PASSWORD: ""
    POSTGRES_PASSWORD: ""
  # Pawl may take 5 seconds more than its drain time to exit.
  stop_grace_period: 35s
  read_only: true
  cap_drop: [ALL]
  tmpfs: [/tmp]
  volumes: [files:/app/.pawl]
  depends_on:
    redis: { condition: service_healthy }
    # Pawl starts and runs tasks without it.
    postgres: { condition: service_started }
    # So that it stops after Pawl, and gets the last spans.
    collector: { condition: service_started }

services:
  api:
    <<: *pawl
    command: [serve, api]
    ports: ["127.0.0.1:7295:7295"]

  approver:
    <<: *pawl
    command: [serve, approver]

  worker:
    <<: *pawl
    command: [serve, worker]
    deploy:
      replicas: ${PAWL_WORKERS:-2}

  redis:
    <<: *service
    image: redis:7.4.7-alpine
    command:
      - redis-server
      - --requirepass
      - &redis-password ${REDIS_PASSWORD:?copy .env.example to .env and set it to the output of openssl rand -hex 24}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: *redis-password
    volumes: [redis:/data]
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      # redis-cli exits 0 even while the server is still loading.
      test: redis-cli ping | grep -q PONG
      start_period: 5m

  postgres:
    <<: *service
    image: postgres:17.10-alpine
    environment:
      POSTGRES_USER: pawl
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-${REDIS_PASSWORD}}
    volumes: [postgres:/var/lib/postgresql/data]
    shm_size: 256mb
    stop_grace_period: 30s
    healthcheck:
      <<: *health
      # Over TCP, since the server that its first start runs for a moment listens only on a socket.
      test: pg_isready -q -h 127.0.0.1 -U pawl

  # Its image has no program that could run a health check. The alert PawlCollectorDown watches it.
  collector:
    <<: *service
    image: otel/opentelemetry-collector:0.136.0
    volumes: [./infra/collector.yml:/etc/otelcol/config.yaml:ro]
    depends_on: [jaeger]

  jaeger:
    <<: *service
    image: jaegertracing/jaeger:2.11.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ["127.0.0.1:16686:16686"]
    healthcheck:
      <<: *health
      test: wget -q -O /dev/null http://127.0.0.1:16686/api/services

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes: [./infra/prometheus:/etc/prometheus:ro, prometheus:/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *health
      test: wget -q -O /dev/null http://127.0.0.1:9090/-/ready

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env to the output of openssl rand -hex 24}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pawl.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
    volumes:
      - ./infra/grafana/datasources.yml:/etc/grafana/provisioning/datasources/pawl.yml:ro
      - ./infra/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/pawl.yml:ro
      - ./infra/grafana/dashboard.json:/etc/grafana/dashboards/pawl.json:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    healthcheck:
      <<: *health
      test: wget -q -O /dev/null http://127.0.0.1:3000/api/health

volumes:
  redis:
  postgres:
  files:
  prometheus:
  grafana:
