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
      - {series: 'thali_alerts_failing{rule="a"}', values: 1x40}
      - {series: 'thali_alerts_waiting{rule="b"}', values: 1x40}
      - {series: 'thali_alerts_given_up{rule="a"}', values: 1x40}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 35m
        exp_samples: [{labels: "{}", value: 11}]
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
  - name: each fault of a rule raises one alert, which names it, however many APIs report it
    interval: 1m
    input_series:
      - {series: 'thali_backlog{pool="image"}', values: 0x40}
      - {series: 'thali_alerts_waiting{rule="down",instance="a"}', values: 3x40}
      - {series: 'thali_alerts_failing{rule="down",instance="a"}', values: 3x40}
      - {series: 'thali_alerts_failing{rule="down",instance="b"}', values: 3x40}
      - {series: 'thali_alerts_waiting{rule="slow",instance="a"}', values: 9x40}
      - {series: 'thali_alerts_failing{rule="slow",instance="a"}', values: 0x40}
      - {series: 'thali_alerts_given_up{rule="gone",instance="a"}', values: 1x40}
    promql_expr_test:
      - expr: count by (alertname, rule) (ALERTS{alertstate="firing"})
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="ThaliAlertsFail",rule="down"}', value: 1}
          - {labels: '{alertname="ThaliAlertsWait",rule="slow"}', value: 1}
          - {labels: '{alertname="ThaliAlertsGivenUp",rule="gone"}', value: 1}
  - name: a receiver's short outage, and a burst that drains, raise nothing
    interval: 1m
    input_series:
      - {series: 'thali_backlog{pool="image"}', values: 0x40}
      - {series: 'thali_alerts_waiting{rule="desk"}', values: 2x3 0x3 500-100x5 0x20}
      - {series: 'thali_alerts_failing{rule="desk"}', values: 2x3 0x36}
      - {series: 'thali_alerts_given_up{rule="desk"}', values: 0x40}
    promql_expr_test:
      - {expr: 'max_over_time(ALERTS{alertstate="firing"}[30m])', eval_time: 30m, exp_samples: []}
