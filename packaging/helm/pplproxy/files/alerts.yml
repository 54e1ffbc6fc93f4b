# Prometheus alert rules for pplproxy. Scrape /_pplproxy/metrics in a job whose name has "pplproxy" in it.
groups:
  - name: pplproxy
    rules:
      - alert: PplproxyDown
        expr: up{job=~".*pplproxy.*"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The proxy {{ $labels.instance }} does not answer. Its log says why it stopped.

      - alert: PplproxyRestarting
        expr: changes(process_start_time_seconds{job=~".*pplproxy.*"}[30m]) > 2
        labels: {severity: warning}
        annotations:
          summary: The proxy {{ $labels.instance }} keeps restarting. Check that it has twice limits.memory, plus cache.size.

      - alert: PplproxyQueriesFailing
        expr: |
          sum without (status) (rate(pplproxy_query_duration_seconds_count{status=~"50[0234]"}[5m]))
            / sum without (status) (rate(pplproxy_query_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of the queries on {{ $labels.instance }} fail. Look for "query failed" in its log.

      - alert: PplproxyPassthroughFailing
        expr: |
          sum without (status) (rate(pplproxy_passthrough_duration_seconds_count{status=~"50[234]"}[5m]))
            / sum without (status) (rate(pplproxy_passthrough_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of the requests through {{ $labels.instance }} find the cluster unavailable. /_pplproxy/health may say why.

      - alert: PplproxyQueriesRefused
        expr: |
          sum without (status) (rate(pplproxy_query_duration_seconds_count{status="429"}[5m]))
            / sum without (status) (rate(pplproxy_query_duration_seconds_count[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 5% of the queries on {{ $labels.instance }} get a 429. The proxy or its cluster is overloaded.

      - alert: PplproxyQueriesWaiting
        expr: pplproxy_queries_waiting > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Queries keep waiting on {{ $labels.instance }}. Raise limits.concurrent if the cluster has room, or add a proxy.

      - alert: PplproxyMemoryBudgetFull
        expr: pplproxy_memory_reserved_bytes / pplproxy_memory_budget_bytes > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Queries hold over 90% of limits.memory on {{ $labels.instance }}, so new ones spill or are refused.

      - alert: PplproxyUpstreamNodeDown
        expr: pplproxy_upstream_nodes_down > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The proxy {{ $labels.instance }} cannot reach {{ $value }} of its upstream addresses.

      - alert: PplproxyMoveBehind
        expr: max without (instance, pod) (pplproxy_move_lag_seconds) > 300
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The copy of the move {{ $labels.move }} is over five minutes behind.

      - alert: PplproxyShadowedReadsDiffer
        expr: sum without (instance, pod, outcome) (rate(pplproxy_shadowed_reads_total{outcome="different"}[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Two clusters keep answering differently for {{ $labels.route }}. Replay the capture before you switch.
