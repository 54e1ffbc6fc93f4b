# For promtool test rules. In each case the proxy a has the fault and b is well, and the alert first stays quiet.
rule_files: [helm/pplproxy/files/alerts.yml]
evaluation_interval: 1m

tests:
  # A restart is no outage, and other jobs are not ours.
  - interval: 1m
    input_series:
      - {series: 'up{job="pplproxy", instance="a"}', values: '1 0x20'}
      - {series: 'up{job="pplproxy", instance="b"}', values: '1 1 1 1 1 1 1 1 0 0 0 1'}
      - {series: 'up{job="node", instance="c"}', values: '0x20'}
    alert_rule_test:
      - {alertname: PplproxyDown, eval_time: 4m, exp_alerts: []}
      - alertname: PplproxyDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: critical}
            exp_annotations:
              summary: The proxy a does not answer. Its log says why it stopped.

  # One restart is an upgrade.
  - interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="pplproxy", instance="a"}', values: '1 1 2 2 3 3 4 4'}
      - {series: 'process_start_time_seconds{job="pplproxy", instance="b"}', values: '1 1 1 1 2 2 2 2'}
    alert_rule_test:
      - {alertname: PplproxyRestarting, eval_time: 5m, exp_alerts: []}
      - alertname: PplproxyRestarting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: warning}
            exp_annotations:
              summary: The proxy a keeps restarting. Check that it has twice limits.memory, plus cache.size.

  # Users' own mistakes do not count.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="a", status="200"}', values: '0+90x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="a", status="500"}', values: '0+4x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="a", status="503"}', values: '0+4x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="b", status="200"}', values: '0+50x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="b", status="400"}', values: '0+50x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="b", status="500"}', values: '0+1x30'}
    alert_rule_test:
      - {alertname: PplproxyQueriesFailing, eval_time: 9m, exp_alerts: []}
      - alertname: PplproxyQueriesFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: critical}
            exp_annotations:
              summary: Over 5% of the queries on a fail. Look for "query failed" in its log.

  # Nor does what the cluster itself refuses.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_passthrough_duration_seconds_count{job="pplproxy", instance="a", status="502"}', values: '0+10x30'}
      - {series: 'pplproxy_passthrough_duration_seconds_count{job="pplproxy", instance="b", status="200"}', values: '0+10x30'}
      - {series: 'pplproxy_passthrough_duration_seconds_count{job="pplproxy", instance="b", status="404"}', values: '0+10x30'}
    alert_rule_test:
      - {alertname: PplproxyPassthroughFailing, eval_time: 9m, exp_alerts: []}
      - alertname: PplproxyPassthroughFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: critical}
            exp_annotations:
              summary: Over 5% of the requests through a find the cluster unavailable. /_pplproxy/health may say why.

  # A few refusals are normal.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="a", status="200"}', values: '0+90x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="a", status="429"}', values: '0+10x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="b", status="200"}', values: '0+99x30'}
      - {series: 'pplproxy_query_duration_seconds_count{job="pplproxy", instance="b", status="429"}', values: '0+1x30'}
    alert_rule_test:
      - {alertname: PplproxyQueriesRefused, eval_time: 9m, exp_alerts: []}
      - alertname: PplproxyQueriesRefused
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: warning}
            exp_annotations:
              summary: Over 5% of the queries on a get a 429. The proxy or its cluster is overloaded.

  # A queue that empties is no fault.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_queries_waiting{job="pplproxy", instance="a"}', values: '3+0x30'}
      - {series: 'pplproxy_queries_waiting{job="pplproxy", instance="b"}', values: '9+0x10 0 9+0x20'}
    alert_rule_test:
      - {alertname: PplproxyQueriesWaiting, eval_time: 14m, exp_alerts: []}
      - alertname: PplproxyQueriesWaiting
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: warning}
            exp_annotations:
              summary: Queries keep waiting on a. Raise limits.concurrent if the cluster has room, or add a proxy.

  # Each proxy has its own budget.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_memory_reserved_bytes{job="pplproxy", instance="a"}', values: '95+0x30'}
      - {series: 'pplproxy_memory_budget_bytes{job="pplproxy", instance="a"}', values: '100+0x30'}
      - {series: 'pplproxy_memory_reserved_bytes{job="pplproxy", instance="b"}', values: '95+0x30'}
      - {series: 'pplproxy_memory_budget_bytes{job="pplproxy", instance="b"}', values: '200+0x30'}
    alert_rule_test:
      - {alertname: PplproxyMemoryBudgetFull, eval_time: 14m, exp_alerts: []}
      - alertname: PplproxyMemoryBudgetFull
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: warning}
            exp_annotations:
              summary: Queries hold over 90% of limits.memory on a, so new ones spill or are refused.

  # A node may restart.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_upstream_nodes_down{job="pplproxy", instance="a"}', values: '2+0x30'}
      - {series: 'pplproxy_upstream_nodes_down{job="pplproxy", instance="b"}', values: '1+0x5 0+0x25'}
    alert_rule_test:
      - {alertname: PplproxyUpstreamNodeDown, eval_time: 9m, exp_alerts: []}
      - alertname: PplproxyUpstreamNodeDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: pplproxy, instance: a, severity: warning}
            exp_annotations:
              summary: The proxy a cannot reach 2 of its upstream addresses.

  # A move is as far behind as its slowest part.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_move_lag_seconds{job="pplproxy", instance="a", move="orders"}', values: '0+60x30'}
      - {series: 'pplproxy_move_lag_seconds{job="pplproxy", instance="b", move="orders"}', values: '2+0x30'}
      - {series: 'pplproxy_move_lag_seconds{job="pplproxy", instance="b", move="logs"}', values: '2+0x30'}
    alert_rule_test:
      - {alertname: PplproxyMoveBehind, eval_time: 15m, exp_alerts: []}
      - alertname: PplproxyMoveBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pplproxy, move: orders, severity: warning}
            exp_annotations:
              summary: The copy of the move orders is over five minutes behind.

  # Answers that may differ by right do not count.
  - interval: 1m
    input_series:
      - {series: 'pplproxy_shadowed_reads_total{job="pplproxy", instance="a", route="orders", outcome="different"}', values: '0+1x30'}
      - {series: 'pplproxy_shadowed_reads_total{job="pplproxy", instance="b", route="logs", outcome="inconclusive"}', values: '0+1x30'}
    alert_rule_test:
      - {alertname: PplproxyShadowedReadsDiffer, eval_time: 10m, exp_alerts: []}
      - alertname: PplproxyShadowedReadsDiffer
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: pplproxy, route: orders, severity: warning}
            exp_annotations:
              summary: Two clusters keep answering differently for orders. Replay the capture before you switch.
