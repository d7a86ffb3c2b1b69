# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a healthy service raises nothing
    interval: 1m
    input_series:
      - {series: 'thali_backlog{pool="image"}', values: 5x40}
      - {series: 'thali_workers{pool="image",state="ready"}', values: 1x40}
      - {series: 'thali_workers{pool="image",state="deaf"}', values: 0x40}
      - {series: 'thali_oldest_live_wait_seconds{pool="image"}', values: 1x40}
      - {series: 'thali_oldest_wait_seconds{pool="image"}', values: 900x40}
      - {series: 'thali_failures_total{pool="image",worker="w",kind="stuck"}', values: 1x40}
      - {series: 'thali_failed_parts{pool="image"}', values: 50x40}
      - {series: thali_photo_store_backlog, values: 3x40}
      - {series: 'thali_backlog{pool="audio"}', values: 0x40}
      - {series: 'thali_workers{pool="audio",state="ready"}', values: 0x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 35m, exp_samples: []}
  - name: a sick service raises every alert
    interval: 1m
    input_series:
      - {series: 'thali_workers{pool="image",state="ready"}', values: 0x40}
      - {series: 'thali_workers{pool="image",state="blocked"}', values: 1x40}
      - {series: 'thali_oldest_live_wait_seconds{pool="image"}', values: 90x40}
      - {series: 'thali_oldest_wait_seconds{pool="image"}', values: 30000x40}
      - {series: 'thali_failures_total{pool="image",worker="w",kind="stuck"}', values: 0+1x40}
      - {series: 'thali_failed_parts{pool="image"}', values: 0+1x40}
      - {series: thali_photo_store_backlog, values: 500x40}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 35m
        exp_samples: [{labels: "{}", value: 8}]
  - name: an audio worker is missed once a voice note waits, and may take five minutes
    interval: 1m
    input_series:
      - {series: 'thali_backlog{pool="audio"}', values: 1x40}
      - {series: 'thali_workers{pool="audio",state="ready"}', values: 0x40}
      - {series: 'thali_oldest_live_wait_seconds{pool="audio"}', values: 0+60x40}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples: [{labels: '{alertname="ThaliPoolHasNoWorker"}', value: 1}]
      - expr: count(ALERTS{alertstate="firing", pool="audio"})
        eval_time: 10m
        exp_samples: [{labels: "{}", value: 2}]
