# How much each counter grew in the last five minutes, over all processes.
# A series appears with its first value, which increase() does not count, so a worker's first unknown outcome would go
# unseen. A series that is younger than the window therefore counts whole.
groups:
  - name: pawl-counts
    rules:
      - record: pawl:turns:increase5m
        expr: |
          sum by (agent, status, reason) (
            (increase(pawl_turns_total[5m]) and pawl_turns_total offset 5m)
            or (max_over_time(pawl_turns_total[5m]) unless pawl_turns_total offset 5m)
          )
      - record: pawl:tokens:increase5m
        expr: |
          sum by (agent, model, type) (
            (increase(pawl_tokens_total[5m]) and pawl_tokens_total offset 5m)
            or (max_over_time(pawl_tokens_total[5m]) unless pawl_tokens_total offset 5m)
          )
      - record: pawl:cost_usd:increase5m
        expr: |
          sum by (agent, model) (
            (increase(pawl_cost_usd_total[5m]) and pawl_cost_usd_total offset 5m)
            or (max_over_time(pawl_cost_usd_total[5m]) unless pawl_cost_usd_total offset 5m)
          )
      - record: pawl:model_failures:increase5m
        expr: |
          sum by (agent, model, kind) (
            (increase(pawl_model_failures_total[5m]) and pawl_model_failures_total offset 5m)
            or (max_over_time(pawl_model_failures_total[5m]) unless pawl_model_failures_total offset 5m)
          )
      - record: pawl:tool_calls:increase5m
        expr: |
          sum by (agent, tool, status) (
            (increase(pawl_tool_calls_total[5m]) and pawl_tool_calls_total offset 5m)
            or (max_over_time(pawl_tool_calls_total[5m]) unless pawl_tool_calls_total offset 5m)
          )
      - record: pawl:deduplicated_calls:increase5m
        expr: |
          sum by (agent, tool) (
            (increase(pawl_deduplicated_calls_total[5m]) and pawl_deduplicated_calls_total offset 5m)
            or (max_over_time(pawl_deduplicated_calls_total[5m]) unless pawl_deduplicated_calls_total offset 5m)
          )
      - record: pawl:unknown_outcomes:increase5m
        expr: |
          sum by (agent, cause) (
            (increase(pawl_unknown_outcomes_total[5m]) and pawl_unknown_outcomes_total offset 5m)
            or (max_over_time(pawl_unknown_outcomes_total[5m]) unless pawl_unknown_outcomes_total offset 5m)
          )
      - record: pawl:takeovers:increase5m
        expr: |
          sum by (agent) (
            (increase(pawl_takeovers_total[5m]) and pawl_takeovers_total offset 5m)
            or (max_over_time(pawl_takeovers_total[5m]) unless pawl_takeovers_total offset 5m)
          )
      - record: pawl:checks:increase5m
        expr: |
          sum by (agent, check, ok) (
            (increase(pawl_checks_total[5m]) and pawl_checks_total offset 5m)
            or (max_over_time(pawl_checks_total[5m]) unless pawl_checks_total offset 5m)
          )
      - record: pawl:compactions:increase5m
        expr: |
          sum by (agent, stage) (
            (increase(pawl_compactions_total[5m]) and pawl_compactions_total offset 5m)
            or (max_over_time(pawl_compactions_total[5m]) unless pawl_compactions_total offset 5m)
          )
