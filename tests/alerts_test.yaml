# promtool test rules, at Prometheus's default of a scrape a minute. `calm` is a group that must never alert.
rule_files: [../deploy/helm/whylag/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a slow peer
    interval: 1m
    input_series:
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="billing", topic="orders", le="0.75"}', values: 0+50x60}
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="billing", topic="orders", le="2.5"}', values: 0+100x60}
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="billing", topic="orders", le="+Inf"}', values: 0+100x60}
      - {series: 'whylag_record_latency_seconds_count{consumergroup="billing", topic="orders"}', values: 0+100x60}
      - {series: 'whylag_records_over_budget_total{consumergroup="billing", topic="orders"}', values: 0+50x60}
      - {series: 'whylag_consumer_cause{consumergroup="billing", cause="call", target="10.2.3.4:5432"}', values: 1x60}
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="calm", topic="orders", le="0.75"}', values: 0+1000x60}
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="calm", topic="orders", le="2.5"}', values: 0+1005x60}
      - {series: 'whylag_record_latency_seconds_bucket{consumergroup="calm", topic="orders", le="+Inf"}', values: 0+1005x60}
      - {series: 'whylag_record_latency_seconds_count{consumergroup="calm", topic="orders"}', values: 0+1005x60}
      - {series: 'whylag_records_over_budget_total{consumergroup="calm", topic="orders"}', values: 0+5x60}
    alert_rule_test:
      - {alertname: WhylagLatencyHigh, eval_time: 5m}
      - alertname: WhylagLatencyHigh
        eval_time: 6m
        exp_alerts:
          - exp_labels: {consumergroup: billing, topic: orders, severity: critical}
            exp_annotations:
              summary: billing has a p99 latency over 750 ms on orders.
              cause: call
              target: 10.2.3.4:5432
              runbook_url: docs/runbook.md#causes
      - alertname: WhylagBudgetBurn
        eval_time: 6m
        exp_alerts:
          - exp_labels: {consumergroup: billing, topic: orders, severity: warning}
            exp_annotations:
              summary: billing finishes 50% of orders late.
              cause: call
              target: 10.2.3.4:5432
              runbook_url: docs/runbook.md#causes

  - name: within budget, but far above its own usual latency
    interval: 1m
    input_series:
      - {series: 'whylag_record_latency_seconds_count{consumergroup="billing", topic="orders"}', values: 0+100x150}
      - {series: 'whylag_record_latency_seconds_sum{consumergroup="billing", topic="orders"}', values: 0+2x120 260+20x30}
      - {series: 'whylag_handler_seconds_total{consumergroup="billing", cause="idle"}', values: 0+40x150}
      - {series: 'whylag_handler_seconds_total{consumergroup="billing", cause="disk", target="/data/*"}', values: 0+20x150}
      - {series: 'whylag_record_latency_seconds_count{consumergroup="calm", topic="orders"}', values: 0+100x150}
      - {series: 'whylag_record_latency_seconds_sum{consumergroup="calm", topic="orders"}', values: 0+30x150}
    alert_rule_test:
      - {alertname: WhylagLatencyAboveBaseline, eval_time: 2h}
      - alertname: WhylagLatencyAboveBaseline
        eval_time: 2h25m
        exp_alerts:
          - exp_labels: {consumergroup: billing, topic: orders, severity: warning}
            exp_annotations:
              summary: billing takes over three times its usual latency on orders.
              cause: disk
              target: /data/*
              runbook_url: docs/runbook.md#causes

  - name: stuck, crashing and blind
    interval: 1m
    input_series:
      - {series: 'whylag_consumer_state{consumergroup="billing", consumer_pod="a", state="stuck"}', values: 1x20}
      - {series: 'whylag_consumer_cause{consumergroup="billing", consumer_pod="a", cause="pipe", target="stdout"}', values: 1x20}
      - {series: 'whylag_consumer_cause{consumergroup="billing", consumer_pod="b", cause="cpu"}', values: 1x20}
      - {series: 'whylag_consumer_state{consumergroup="search", state="crashing"}', values: 1x20}
      - {series: 'whylag_consumer_exits_total{consumergroup="search", reason="oom"}', values: 2x20}
      - {series: 'whylag_consumer_exits_total{consumergroup="search", reason="success"}', values: 9x20}
      - {series: 'whylag_consumer_state{consumergroup="audit", instance="node-1", state="unknown"}', values: 1x20}
      - {series: 'whylag_consumer_state{consumergroup="calm", state="stuck"}', values: 0 1 0x18}
    alert_rule_test:
      - alertname: WhylagConsumerStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {consumergroup: billing, consumer_pod: a, severity: critical}
            exp_annotations:
              summary: "billing is stuck: at least one partition or handler is making no progress."
              cause: pipe
              target: stdout
              runbook_url: docs/runbook.md#states
      - alertname: WhylagConsumerCrashLoop
        eval_time: 1m
        exp_alerts:
          - exp_labels: {consumergroup: search, severity: critical}
            exp_annotations:
              summary: search has crashed more than once in 10 minutes.
              cause: exit
              target: oom
              runbook_url: docs/runbook.md#states
      - alertname: WhylagProbeBlind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {consumergroup: audit, instance: node-1, severity: warning}
            exp_annotations:
              summary: A probe cannot tell whether audit is late. Its report says why.
              cause: probe
              target: node-1
              runbook_url: docs/runbook.md#the-probe

  - name: a partition that stays held up, against short pauses and one that is only unseen
    interval: 1m
    input_series:
      - {series: 'whylag_partition_state{consumergroup="billing", topic="orders", partition="0", state="paused"}', values: 1x6 stale}
      - {series: 'whylag_partition_state{consumergroup="billing", consumer_pod="a", topic="orders", partition="1", state="blocked"}', values: 1x2 stale}
      - {series: 'whylag_partition_state{consumergroup="billing", consumer_pod="b", topic="orders", partition="1", state="failing"}', values: _x3 1x3 stale}
      - {series: 'whylag_partition_state{consumergroup="calm", topic="orders", partition="0", state="paused"}', values: 1x2 stale 1x2 stale}
      - {series: 'whylag_partition_state{consumergroup="calm", topic="orders", partition="1", state="paused"}', values: _x2 1x2 stale}
      - {series: 'whylag_partition_state{consumergroup="calm", topic="orders", partition="2", state="unseen"}', values: 1x10}
    alert_rule_test:
      - {alertname: WhylagPartitionHeldUp, eval_time: 4m}
      - alertname: WhylagPartitionHeldUp
        eval_time: 6m
        exp_alerts:
          - exp_labels: {consumergroup: billing, topic: orders, partition: "0", severity: warning}
            exp_annotations:
              summary: billing is not advancing on orders/0.
              cause: paused
              target: orders/0
              runbook_url: docs/runbook.md#partitions
          - exp_labels: {consumergroup: billing, topic: orders, partition: "1", severity: warning}
            exp_annotations:
              summary: billing is not advancing on orders/1.
              cause: failing
              target: orders/1
              runbook_url: docs/runbook.md#partitions
      - {alertname: WhylagPartitionHeldUp, eval_time: 7m}

  - name: a storm, against one rebalance that many members see
    interval: 1m
    input_series:
      - {series: 'whylag_rebalances_total{consumergroup="billing"}', values: 0+1x20}
      - {series: 'whylag_rebalance_pause_seconds_count{consumergroup="billing", trigger="poll_timeout"}', values: 0+1x20}
      - {series: 'whylag_commit_failures_total{consumergroup="billing", error="UNKNOWN_MEMBER_ID"}', values: 0+1x20}
      - {series: 'whylag_rebalances_total{consumergroup="calm", consumer_pod="a"}', values: 0x7 3x12}
      - {series: 'whylag_rebalances_total{consumergroup="calm", consumer_pod="b"}', values: 0x7 3x12}
      - {series: 'whylag_commit_failures_total{consumergroup="calm", error="REBALANCE_IN_PROGRESS"}', values: 0x13 2x6}
    alert_rule_test:
      - alertname: WhylagRebalanceStorm
        eval_time: 15m
        exp_alerts:
          - exp_labels: {consumergroup: billing, severity: warning}
            exp_annotations:
              summary: billing keeps rebalancing.
              cause: rebalance
              target: poll_timeout
              runbook_url: docs/runbook.md#rebalance
      - alertname: WhylagCommitsFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {consumergroup: billing, error: UNKNOWN_MEMBER_ID, severity: warning}
            exp_annotations:
              summary: The broker keeps refusing the commits of billing.
              cause: commit
              target: UNKNOWN_MEMBER_ID
              runbook_url: docs/runbook.md#commits

  - name: probes
    interval: 1m
    input_series:
      - {series: 'up{job="whylag", instance="node-1"}', values: 0x10}
      - {series: 'up{job="whylag", instance="node-2"}', values: 1x10}
      - {series: 'whylag_probe_lost_events_total{instance="node-2"}', values: 0+600x10}
      - {series: 'whylag_probe_lost_events_total{instance="node-3"}', values: 0+1x10}
      - {series: 'whylag_probe_scope_empty{instance="node-2"}', values: 1x20}
      - {series: 'whylag_probe_scope_empty{instance="node-3"}', values: 1x10 0 1x10}
    alert_rule_test:
      - alertname: WhylagProbeScopeEmpty
        eval_time: 16m
        exp_alerts:
          - exp_labels: {instance: node-2, severity: warning}
            exp_annotations:
              summary: A probe has nothing to watch under its --pid or --cgroup.
              cause: probe
              target: node-2
              runbook_url: docs/runbook.md#the-probe
      - alertname: WhylagProbeDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {job: whylag, instance: node-1, severity: warning}
            exp_annotations:
              summary: A probe cannot be scraped, or is not collecting.
              cause: probe
              target: node-1
              runbook_url: docs/runbook.md#the-probe
      - alertname: WhylagProbeLosingEvents
        eval_time: 7m
        exp_alerts:
          - exp_labels: {instance: node-2, severity: warning}
            exp_annotations:
              summary: A probe is losing events, or dropping state to stay within its memory.
              cause: probe
              target: node-2
              runbook_url: docs/runbook.md#the-probe
