# A Prometheus rule file for processes that are scraped as one job, named hivetail. The chart narrows
# it to one release. Every process reports the whole deployment, so those figures take max, not sum.
groups:
  - name: hivetail
    rules:
      - alert: HivetailLagHigh
        # A backfill's lag grows until it ends, so steady progress is let be.
        expr: |
          max by (namespace, job, pipeline) (hivetail_lag_seconds{job="hivetail"}) > 300
          unless max by (namespace, job, pipeline) (hivetail_verdict{job="hivetail", verdict="paused"}) == 1
          unless avg_over_time((max by (namespace, job, pipeline) (hivetail_verdict{job="hivetail", verdict="catching_up"}))[5m:15s]) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "ClickHouse is {{ $value | humanizeDuration }} behind Hive in pipeline {{ $labels.pipeline }}."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetaillaghigh

      - alert: HivetailStalled
        expr: max by (namespace, job, pipeline) (hivetail_verdict{job="hivetail", verdict="stalled"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A stage of pipeline {{ $labels.pipeline }} is failing or making no progress."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailstalled

      - alert: HivetailRetentionAtRisk
        # Less time is left than has passed: half the retention is used up, whatever its length.
        expr: |
          min by (namespace, job, pipeline, stage) (hivetail_retention_left_seconds{job="hivetail"})
          <= max by (namespace, job, pipeline, stage) (hivetail_lag_seconds{job="hivetail"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "In {{ $value | humanizeDuration }}, Kafka may drop records that {{ $labels.stage }} of pipeline {{ $labels.pipeline }} has not read."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailretentionatrisk

      - alert: HivetailPartitionsHeld
        expr: max by (namespace, job, pipeline) (hivetail_held_partitions{job="hivetail"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.pipeline }} has stopped reading {{ $value }} of its partitions."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailpartitionsheld

      - alert: HivetailRowsRejected
        # The counter misses what a process rejects before its first scrape. The gauge has that, but
        # falls when a partition is replaced. Each covers for the other.
        expr: |
          sum by (namespace, job, pipeline) (increase(hivetail_rows_total{job="hivetail", outcome="rejected"}[1h])) > 0
          or
          max by (namespace, job, pipeline) (hivetail_current_rows{job="hivetail", outcome="rejected"}) > (
            max by (namespace, job, pipeline) (last_over_time(hivetail_current_rows{job="hivetail", outcome="rejected"}[1d] offset 1h))
            or 0 * max by (namespace, job, pipeline) (hivetail_current_rows{job="hivetail", outcome="rejected"})
          )
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.pipeline }} has rejected rows in the last hour."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailrowsrejected

      - alert: HivetailPaused
        expr: max by (namespace, job, pipeline) (hivetail_verdict{job="hivetail", verdict="paused"}) == 1
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: "Pipeline {{ $labels.pipeline }} is still paused."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailpaused

      - alert: HivetailLagUnknown
        expr: max by (namespace, job, pipeline) (hivetail_status_up{job="hivetail"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No process can read the status of pipeline {{ $labels.pipeline }} from the log."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetaillagunknown

      - alert: HivetailDown
        expr: absent(hivetail_status_up{job="hivetail"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No hivetail process reports a pipeline to Prometheus."
          runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetaildown
