# promtool test rules test/deploy/testdata/alerts.yaml
rule_files: [../../../deploy/helm/files/alerts.yaml]

tests:
  - name: an idle pipeline fires nothing
    interval: 1m
    input_series:
      - {series: 'hivetail_status_up{job="hivetail", instance="a", pipeline="p"}', values: 1+0x120}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="p", stage="sink"}', values: 0+0x120}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="caught_up"}', values: 1+0x120}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="stalled"}', values: 0+0x120}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="paused"}', values: 0+0x120}
      - {series: 'hivetail_held_partitions{job="hivetail", instance="a", pipeline="p"}', values: 0+0x120}
      - {series: 'hivetail_current_rows{job="hivetail", instance="a", pipeline="p", outcome="rejected"}', values: 0+0x120}
      - {series: 'hivetail_rows_total{job="hivetail", instance="a", pipeline="p", outcome="rejected"}', values: 0+0x120}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS[2h])', eval_time: 2h, exp_samples: []}

  - name: lag fires once for all pods, and clears; a backfill and a pause do not fire it
    interval: 1m
    input_series:
      - {series: 'hivetail_status_up{job="hivetail", instance="a", pipeline="p"}', values: 1+0x30}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="p", stage="sink"}', values: 0+60x20 0+0x10}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="b", pipeline="p", stage="sink"}', values: 0+60x20 0+0x10}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="catching_up"}', values: 0+0x7 1 0 1 0+0x20}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="backfill", stage="ingest"}', values: 0+60x30}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="backfill", verdict="catching_up"}', values: 1+0x30}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="paused", stage="sink"}', values: 0+60x30}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="paused", verdict="paused"}', values: 1+0x30}
      - {series: 'hivetail_lag_seconds{job="other", instance="c", pipeline="p", stage="sink"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: HivetailLagHigh, eval_time: 10m, exp_alerts: []}
      - alertname: HivetailLagHigh
        eval_time: 12m
        exp_alerts:
          - exp_labels: {job: hivetail, pipeline: p, severity: warning}
            exp_annotations:
              summary: ClickHouse is 12m 0s behind Hive in pipeline p.
              runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetaillaghigh
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HivetailLagHigh"}', eval_time: 22m, exp_samples: []}

  - name: a stall fires unless it is brief
    interval: 1m
    input_series:
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="stalled"}', values: 1+0x10}
      - {series: 'hivetail_verdict{job="hivetail", instance="b", pipeline="p", verdict="stalled"}', values: 1+0x10}
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="brief", verdict="stalled"}', values: 1 1 1 0 1 1 1 0}
    promql_expr_test:
      - expr: sum by (pipeline) (ALERTS{alertname="HivetailStalled", alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{pipeline="p"}', value: 1}]

  - name: retention is at risk once half of it has passed, here of an hour
    interval: 1m
    input_series:
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="p", stage="sink"}', values: 0+60x40}
      - {series: 'hivetail_retention_left_seconds{job="hivetail", instance="a", pipeline="p", stage="sink"}', values: 3600-60x40}
      - {series: 'hivetail_lag_seconds{job="hivetail", instance="a", pipeline="p", stage="dedup"}', values: 1+0x40}
      - {series: 'hivetail_retention_left_seconds{job="hivetail", instance="a", pipeline="p", stage="dedup"}', values: 3599+0x40}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HivetailRetentionAtRisk"}', eval_time: 29m, exp_samples: []}
      - expr: sum by (stage) (ALERTS{alertname="HivetailRetentionAtRisk", alertstate="firing"})
        eval_time: 36m
        exp_samples: [{labels: '{stage="sink"}', value: 1}]

  - name: held partitions are not added up over pods
    interval: 1m
    input_series:
      - {series: 'hivetail_held_partitions{job="hivetail", instance="a", pipeline="p"}', values: 2+0x10 0+0x5}
      - {series: 'hivetail_held_partitions{job="hivetail", instance="b", pipeline="p"}', values: 2+0x10 0+0x5}
    alert_rule_test:
      - alertname: HivetailPartitionsHeld
        eval_time: 6m
        exp_alerts:
          - exp_labels: {job: hivetail, pipeline: p, severity: warning}
            exp_annotations:
              summary: Pipeline p has stopped reading 2 of its partitions.
              runbook_url: https://github.com/hivetail/hivetail/blob/main/docs/runbook.md#hivetailpartitionsheld
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HivetailPartitionsHeld"}', eval_time: 12m, exp_samples: []}

  - name: rejected rows fire for an hour, also those from before the first scrape, and a new pod does not repeat it
    interval: 1m
    input_series:
      - {series: 'hivetail_rows_total{job="hivetail", instance="a", pipeline="early", outcome="rejected"}', values: 5+0x90}
      - {series: 'hivetail_current_rows{job="hivetail", instance="a", pipeline="early", outcome="rejected"}', values: 5+0x90}
      - {series: 'hivetail_current_rows{job="hivetail", instance="b", pipeline="early", outcome="rejected"}', values: _x100 5+0x100}
      - {series: 'hivetail_rows_total{job="hivetail", instance="a", pipeline="replaced", outcome="rejected"}', values: 9+0x99 11+0x100}
      - {series: 'hivetail_current_rows{job="hivetail", instance="a", pipeline="replaced", outcome="rejected"}', values: 9+0x99 2+0x100}
    promql_expr_test:
      - expr: sum by (pipeline) (ALERTS{alertname="HivetailRowsRejected", alertstate="firing"})
        eval_time: 2m
        exp_samples: [{labels: '{pipeline="early"}', value: 1}, {labels: '{pipeline="replaced"}', value: 1}]
      - expr: sum by (pipeline) (ALERTS{alertname="HivetailRowsRejected", alertstate="firing"})
        eval_time: 110m
        exp_samples: [{labels: '{pipeline="replaced"}', value: 1}]
      - {expr: 'ALERTS{alertname="HivetailRowsRejected"}', eval_time: 170m, exp_samples: []}

  - name: a pause fires once it has lasted six hours
    interval: 1m
    input_series:
      - {series: 'hivetail_verdict{job="hivetail", instance="a", pipeline="p", verdict="paused"}', values: 1+0x370}
    promql_expr_test:
      - {expr: 'ALERTS{alertname="HivetailPaused", alertstate="firing"}', eval_time: 350m, exp_samples: []}
      - {expr: 'sum(ALERTS{alertname="HivetailPaused", alertstate="firing"})', eval_time: 365m, exp_samples: [{labels: '{}', value: 1}]}

  - name: lag is unknown only when no process can read it, and hivetail is down when none reports
    interval: 1m
    input_series:
      - {series: 'hivetail_status_up{job="hivetail", instance="a", pipeline="p"}', values: 0+0x20}
      - {series: 'hivetail_status_up{job="hivetail", instance="b", pipeline="p"}', values: 1+0x9 0+0x10}
    promql_expr_test:
      - {expr: 'ALERTS', eval_time: 9m, exp_samples: []}
      - {expr: 'sum(ALERTS{alertname="HivetailLagUnknown", alertstate="firing"})', eval_time: 16m, exp_samples: [{labels: '{}', value: 1}]}
      - {expr: 'sum(ALERTS{alertname="HivetailDown", alertstate="firing"})', eval_time: 35m, exp_samples: [{labels: '{}', value: 1}]}
