# docs/operations.md says what each alert means. Every API reports the same numbers, hence `max`.
groups:
  - name: thali
    rules:
      - alert: ThaliDown
        expr: absent(thali_backlog)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No API answers with metrics. Run 'thali doctor'.
      - alert: ThaliPoolHasNoWorker
        # The audio pool needs none while no voice note waits.
        expr: |
          sum by (pool) (max by (pool, state) (thali_workers{state=~"ready|deaf"})) == 0
          unless max by (pool) (thali_backlog{pool="audio"}) == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No {{ $labels.pool }} worker can work. 'thali status' says why.
      - alert: ThaliLiveComplaintsWait
        # On a CPU, one long voice note takes minutes.
        expr: |
          max by (pool) (thali_oldest_live_wait_seconds{pool!="audio"}) > 60
          or max by (pool) (thali_oldest_live_wait_seconds{pool="audio"}) > 300
        for: 2m
        labels: {severity: page}
        annotations:
          summary: A live complaint has waited too long for the {{ $labels.pool }} pool.
      - alert: ThaliWorkerImpaired
        expr: max by (pool, state) (thali_workers{state=~"deaf|blocked"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: A worker of the {{ $labels.pool }} pool is {{ $labels.state }}.
      - alert: ThaliBacklogIsOld
        expr: max by (pool) (thali_oldest_wait_seconds) > 6 * 3600
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: An import or a rescoring has waited six hours for the {{ $labels.pool }} pool.
      - alert: ThaliBatchesFail
        expr: |
          sum by (pool, kind) (
            max by (pool, kind, worker) (increase(thali_failures_total{kind!="outage"}[15m]))
          ) > 0
        labels: {severity: ticket}
        annotations:
          summary: Batches of the {{ $labels.pool }} pool went wrong ({{ $labels.kind }}).
      - alert: ThaliPartsFail
        expr: max by (pool) (delta(thali_failed_parts[1h])) > 10
        labels: {severity: ticket}
        annotations:
          summary: Over ten {{ $labels.pool }} parts failed in an hour. Run 'thali failed'.
      - alert: ThaliPhotoStoreIsBehind
        expr: max(min_over_time(thali_photo_store_backlog[15m])) > 100
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: Photos or voice notes are not reaching the bucket, or not being deleted from it.
      - alert: ThaliAlertsFail
        expr: max by (rule) (thali_alerts_failing) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The rule {{ $labels.rule }} cannot deliver its alerts. 'thali status' says why.
      - alert: ThaliAlertsWait
        # A slow receiver, or a fault in the API itself, fails no attempt.
        expr: |
          max by (rule) (thali_alerts_waiting) > 0
          unless max by (rule) (thali_alerts_failing) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: The rule {{ $labels.rule }} has been behind with its alerts for ten minutes.
      - alert: ThaliAlertsGivenUp
        expr: max by (rule) (thali_alerts_given_up) > 0
        labels: {severity: ticket}
        annotations:
          summary: The rule {{ $labels.rule }} has given up on alerts. Look at its place's queue.
