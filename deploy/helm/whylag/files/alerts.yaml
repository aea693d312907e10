# No range is under 3 minutes, so that each holds two samples even at one scrape a minute.
groups:
  - name: whylag
    rules:
      # One series a group: the cause that its verdicts have mostly given, or else its handlers' largest.
      - record: whylag:leading_cause
        expr: |
          topk by (consumergroup, consumer_namespace) (1,
            sum by (consumergroup, consumer_namespace, cause, target) (sum_over_time(whylag_consumer_cause[5m])))
          or on (consumergroup, consumer_namespace)
          topk by (consumergroup, consumer_namespace) (1,
            sum by (consumergroup, consumer_namespace, cause, target) (rate(whylag_handler_seconds_total{cause!="idle"}[5m])))
      - record: whylag:latency_seconds:p99
        expr: |
          histogram_quantile(0.99,
            sum by (consumergroup, consumer_namespace, topic, le) (rate(whylag_record_latency_seconds_bucket[3m]))) >= 0
      - record: whylag:records:rate5m
        expr: sum by (consumergroup, consumer_namespace, topic) (rate(whylag_record_latency_seconds_count[5m]))
      - record: whylag:records_over_budget:rate5m
        expr: sum by (consumergroup, consumer_namespace, topic) (rate(whylag_records_over_budget_total[5m]))
      - record: whylag:latency_seconds:mean5m
        expr: |
          sum by (consumergroup, consumer_namespace, topic) (rate(whylag_record_latency_seconds_sum[5m]))
          / (whylag:records:rate5m > 0)

      # The cause is an annotation, and no label, so that an alert keeps firing when its cause changes.
      - alert: WhylagLatencyHigh
        expr: whylag:latency_seconds:p99 > 0.75
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} has a p99 latency over 750 ms on {{ $labels.topic }}."
          cause: &cause >-
            {{ with printf "whylag:leading_cause{consumergroup=%q, consumer_namespace=%q}"
            $labels.consumergroup $labels.consumer_namespace | query }}{{ . | first | label "cause" }}{{ else }}unknown{{ end }}
          target: &target >-
            {{ with printf "whylag:leading_cause{consumergroup=%q, consumer_namespace=%q}"
            $labels.consumergroup $labels.consumer_namespace | query }}{{ . | first | label "target" }}{{ end }}
          runbook_url: docs/runbook.md#causes

      # The objective is 99% of records within --budget. At 14.4 times that 1%, an hour spends 2% of a month's.
      - alert: WhylagBudgetBurn
        expr: |
          whylag:records_over_budget:rate5m / whylag:records:rate5m > 0.144
          and
          sum_over_time(whylag:records_over_budget:rate5m[1h]) / sum_over_time(whylag:records:rate5m[1h]) > 0.144
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} finishes {{ $value | humanizePercentage }} of {{ $labels.topic }} late."
          cause: *cause
          target: *target
          runbook_url: docs/runbook.md#causes

      - alert: WhylagLatencyAboveBaseline
        expr: |
          whylag:latency_seconds:mean5m > 0.05
          and
          whylag:latency_seconds:mean5m > 3 * quantile_over_time(0.9, whylag:latency_seconds:mean5m[1d] offset 1h)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} takes over three times its usual latency on {{ $labels.topic }}."
          cause: *cause
          target: *target
          runbook_url: docs/runbook.md#causes

      - alert: WhylagConsumerStuck
        expr: max by (consumergroup, consumer_namespace, consumer_pod) (whylag_consumer_state{state="stuck"}) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} is stuck: at least one partition or handler is making no progress."
          cause: >-
            {{ with printf "whylag_consumer_cause{consumergroup=%q, consumer_namespace=%q, consumer_pod=%q}"
            $labels.consumergroup $labels.consumer_namespace $labels.consumer_pod
            | query }}{{ . | first | label "cause" }}{{ else }}unknown{{ end }}
          target: >-
            {{ with printf "whylag_consumer_cause{consumergroup=%q, consumer_namespace=%q, consumer_pod=%q}"
            $labels.consumergroup $labels.consumer_namespace $labels.consumer_pod
            | query }}{{ . | first | label "target" }}{{ end }}
          runbook_url: docs/runbook.md#states

      # The state is no label, so that a partition which goes from one to another keeps its alert.
      - alert: WhylagPartitionHeldUp
        expr: |
          max by (consumergroup, consumer_namespace, topic, partition) (
            whylag_partition_state{state=~"blocked|paused|failing"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} is not advancing on {{ $labels.topic }}/{{ $labels.partition }}."
          cause: >-
            {{ with printf "whylag_partition_state{consumergroup=%q, consumer_namespace=%q, topic=%q, partition=%q,
            state!='unseen'}" $labels.consumergroup $labels.consumer_namespace $labels.topic $labels.partition
            | query }}{{ . | first | label "state" }}{{ else }}unknown{{ end }}
          target: "{{ $labels.topic }}/{{ $labels.partition }}"
          runbook_url: docs/runbook.md#partitions

      # Every member sees each rebalance, so they are not summed.
      - alert: WhylagRebalanceStorm
        expr: max by (consumergroup, consumer_namespace) (increase(whylag_rebalances_total[10m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.consumergroup }} keeps rebalancing."
          cause: rebalance
          target: >-
            {{ with printf "topk(1, sum by (trigger) (increase(whylag_rebalance_pause_seconds_count{consumergroup=%q,
            consumer_namespace=%q}[10m])))" $labels.consumergroup $labels.consumer_namespace
            | query }}{{ . | first | label "trigger" }}{{ end }}
          runbook_url: docs/runbook.md#rebalance

      - alert: WhylagConsumerCrashLoop
        expr: max by (consumergroup, consumer_namespace) (whylag_consumer_state{state="crashing"}) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.consumergroup }} has crashed more than once in 10 minutes."
          cause: exit
          target: >-
            {{ with printf "topk(1, sum by (reason) (whylag_consumer_exits_total{consumergroup=%q,
            consumer_namespace=%q, reason!='success'}))" $labels.consumergroup $labels.consumer_namespace
            | query }}{{ . | first | label "reason" }}{{ end }}
          runbook_url: docs/runbook.md#states

      # One rebalance fails a commit or two.
      - alert: WhylagCommitsFailing
        expr: sum by (consumergroup, consumer_namespace, error) (increase(whylag_commit_failures_total[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The broker keeps refusing the commits of {{ $labels.consumergroup }}."
          cause: commit
          target: "{{ $labels.error }}"
          runbook_url: docs/runbook.md#commits

      - alert: WhylagProbeDown
        expr: up{job="whylag"} == 0 or absent(up{job="whylag"}) or whylag_probe_collection_age_seconds > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A probe cannot be scraped, or is not collecting.
          cause: probe
          target: "{{ $labels.instance }}"
          runbook_url: docs/runbook.md#the-probe

      - alert: WhylagProbeScopeEmpty
        expr: whylag_probe_scope_empty == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A probe has nothing to watch under its --pid or --cgroup.
          cause: probe
          target: "{{ $labels.instance }}"
          runbook_url: docs/runbook.md#the-probe

      - alert: WhylagProbeBlind
        expr: min by (consumergroup, consumer_namespace, instance) (whylag_consumer_state{state="unknown"}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "A probe cannot tell whether {{ $labels.consumergroup }} is late. Its report says why."
          cause: probe
          target: "{{ $labels.instance }}"
          runbook_url: docs/runbook.md#the-probe

      - alert: WhylagProbeLosingEvents
        expr: rate(whylag_probe_lost_events_total[3m]) > 1 or rate(whylag_probe_sheddings_total[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A probe is losing events, or dropping state to stay within its memory.
          cause: probe
          target: "{{ $labels.instance }}"
          runbook_url: docs/runbook.md#the-probe
