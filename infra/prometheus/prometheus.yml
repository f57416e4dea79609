global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [counts.yml, alerts.yml]

scrape_configs:
  - job_name: pawl
    # Compose gives a service one address for each of its containers.
    dns_sd_configs:
      - names: [api, approver, worker]
        type: A
        port: 7295
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: role

  - job_name: collector
    static_configs:
      - targets: ["collector:8888"]
