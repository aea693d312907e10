# Rendered by scripts/manifests.sh. Change the chart, not this.
---
# Source: whylag/templates/podmonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: whylag
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
spec:
  # The alerts expect job="whylag".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: whylag
      app.kubernetes.io/instance: whylag
  podMetricsEndpoints:
    - port: metrics
      interval: 15s
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
---
# Source: whylag/templates/prometheusrule.yaml
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: whylag
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
spec:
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

---
# Source: whylag/templates/dashboard.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: whylag-dashboard
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
    grafana_dashboard: "1"
data:
  whylag.json: "{\"annotations\":{\"list\":[{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"enable\":true,\"expr\":\"max by (consumergroup) (increase(whylag_rebalances_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[3m])) > 0\",\"iconColor\":\"orange\",\"name\":\"Rebalances\",\"step\":\"1m\",\"textFormat\":\"{{consumergroup}}\",\"titleFormat\":\"Rebalance\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"enable\":true,\"expr\":\"count by (consumergroup, image, revision) (whylag_consumer_info{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}) unless count by (consumergroup, image, revision) (whylag_consumer_info{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"} offset 2m)\",\"iconColor\":\"blue\",\"name\":\"Rollouts\",\"step\":\"1m\",\"textFormat\":\"{{consumergroup}} {{image}} {{revision}}\",\"titleFormat\":\"Rollout\"}]},\"graphTooltip\":1,\"panels\":[{\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":0},\"id\":1,\"title\":\"Fleet\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The verdict on each pod's last 30 seconds.\",\"fieldConfig\":{\"defaults\":{\"color\":{\"fixedColor\":\"text\",\"mode\":\"fixed\"},\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":3,\"w\":24,\"x\":0,\"y\":1},\"id\":2,\"options\":{\"graphMode\":\"none\",\"textMode\":\"value_and_name\"},\"targets\":[{\"expr\":\"sum by (state) (whylag_consumer_state{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"})\",\"instant\":true,\"legendFormat\":\"{{state}}\",\"refId\":\"A\"}],\"title\":\"Consumers by state\",\"type\":\"stat\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Pods whose verdict names a cause.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":4},\"id\":3,\"targets\":[{\"expr\":\"count by (consumergroup, consumer_namespace, cause, target) (whylag_consumer_cause{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"})\",\"format\":\"table\",\"instant\":true,\"legendFormat\":\"\",\"refId\":\"A\"}],\"title\":\"Why they are late\",\"transformations\":[{\"id\":\"organize\",\"options\":{\"excludeByName\":{\"Time\":true},\"renameByName\":{\"Value\":\"pods\",\"consumer_namespace\":\"namespace\",\"consumergroup\":\"group\"}}}],\"type\":\"table\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"From a record's timestamp to the end of its handling.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"s\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":4},\"id\":4,\"targets\":[{\"expr\":\"histogram_quantile(0.99, sum by (consumergroup, le) (rate(whylag_record_latency_seconds_bucket{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])))\",\"interval\":\"1m\",\"legendFormat\":\"{{consumergroup}}\",\"refId\":\"A\"}],\"title\":\"p99 latency by group\",\"type\":\"timeseries\"},{\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":12},\"id\":5,\"title\":\"Latency\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Records by their end-to-end latency.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":13},\"id\":6,\"options\":{\"calculate\":false,\"color\":{\"mode\":\"scheme\",\"scheme\":\"Oranges\"},\"yAxis\":{\"unit\":\"s\"}},\"targets\":[{\"expr\":\"sum by (le) (increase(whylag_record_latency_seconds_bucket{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval]))\",\"format\":\"heatmap\",\"interval\":\"1m\",\"legendFormat\":\"{{le}}\",\"refId\":\"A\"}],\"title\":\"Latency heatmap\",\"type\":\"heatmap\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The mean latency: before the fetch, in the process's queue, and in the handler.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":60,\"stacking\":{\"mode\":\"normal\"}},\"unit\":\"s\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":13},\"id\":7,\"targets\":[{\"expr\":\"sum by (stage) (rate(whylag_record_stage_seconds_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])) / scalar(sum(rate(whylag_record_latency_seconds_count{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])))\",\"interval\":\"1m\",\"legendFormat\":\"{{stage}}\",\"refId\":\"A\"}],\"title\":\"Stages\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The mean latency. A record that waits behind others inherits their causes.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":60,\"stacking\":{\"mode\":\"normal\"}},\"unit\":\"s\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":21},\"id\":8,\"targets\":[{\"expr\":\"sum by (cause) (rate(whylag_record_cause_seconds_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])) / scalar(sum(rate(whylag_record_latency_seconds_count{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])))\",\"interval\":\"1m\",\"legendFormat\":\"{{cause}}\",\"refId\":\"A\"}],\"title\":\"Latency by cause\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Shares of the handlers' wall time.\",\"fieldConfig\":{\"defaults\":{\"custom\":{\"fillOpacity\":60,\"stacking\":{\"mode\":\"normal\"}},\"unit\":\"percentunit\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":21},\"id\":9,\"targets\":[{\"expr\":\"sum by (cause, target) (rate(whylag_handler_seconds_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])) / scalar(sum(rate(whylag_handler_seconds_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval])))\",\"interval\":\"1m\",\"legendFormat\":\"{{cause}} {{target}}\",\"refId\":\"A\"}],\"title\":\"Handler time by cause\",\"type\":\"timeseries\"},{\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":29},\"id\":10,\"title\":\"Lag and peers\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The age of the oldest unfinished record.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"s\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":30},\"id\":11,\"targets\":[{\"expr\":\"topk(20, max by (consumergroup, topic, partition) (whylag_lag_seconds{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}))\",\"legendFormat\":\"{{consumergroup}} {{topic}}/{{partition}}\",\"refId\":\"A\"}],\"title\":\"Lag by partition, in time\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Records in hand count as lag.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"short\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":30},\"id\":12,\"targets\":[{\"expr\":\"topk(20, max by (consumergroup, topic, partition) (whylag_lag_records{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}))\",\"legendFormat\":\"{{consumergroup}} {{topic}}/{{partition}}\",\"refId\":\"A\"}],\"title\":\"Lag by partition, in records\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"The p99 of a handler's calls.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"s\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":0,\"y\":38},\"id\":13,\"targets\":[{\"expr\":\"topk(10, histogram_quantile(0.99, sum by (target, le) (rate(whylag_call_duration_seconds_bucket{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval]))))\",\"interval\":\"1m\",\"legendFormat\":\"{{target}}\",\"refId\":\"A\"}],\"title\":\"Slowest peers\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"Finished each second, and of those, later than the budget.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"short\"},\"overrides\":[]},\"gridPos\":{\"h\":8,\"w\":12,\"x\":12,\"y\":38},\"id\":14,\"targets\":[{\"expr\":\"sum by (topic) (rate(whylag_records_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval]))\",\"interval\":\"1m\",\"legendFormat\":\"{{topic}}\",\"refId\":\"A\"},{\"expr\":\"sum by (topic) (rate(whylag_records_over_budget_total{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}[$__rate_interval]))\",\"interval\":\"1m\",\"legendFormat\":\"{{topic}}, late\",\"refId\":\"B\"}],\"title\":\"Records\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"How many are blocked, paused, failing or unseen. Their lag may not be known.\",\"fieldConfig\":{\"defaults\":{\"decimals\":0,\"min\":0,\"unit\":\"none\"},\"overrides\":[]},\"gridPos\":{\"h\":6,\"w\":24,\"x\":0,\"y\":46},\"id\":19,\"targets\":[{\"expr\":\"count by (consumergroup, topic, state) (whylag_partition_state{consumer_namespace=~\\\"$namespace\\\", consumergroup=~\\\"$group\\\"}) or on () label_replace(vector(0), \\\"state\\\", \\\"none\\\", \\\"\\\", \\\"\\\")\",\"legendFormat\":\"{{consumergroup}} {{topic}} {{state}}\",\"refId\":\"A\"}],\"title\":\"Partitions held up\",\"type\":\"timeseries\"},{\"gridPos\":{\"h\":1,\"w\":24,\"x\":0,\"y\":52},\"id\":15,\"title\":\"Probes\",\"type\":\"row\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"A gap counts as unknown time.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"short\"},\"overrides\":[]},\"gridPos\":{\"h\":6,\"w\":8,\"x\":0,\"y\":53},\"id\":16,\"targets\":[{\"expr\":\"sum by (instance) (rate(whylag_probe_lost_events_total[$__rate_interval]))\",\"interval\":\"1m\",\"legendFormat\":\"{{instance}}\",\"refId\":\"A\"}],\"title\":\"Lost events\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"As a share of one core.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"percentunit\"},\"overrides\":[]},\"gridPos\":{\"h\":6,\"w\":8,\"x\":8,\"y\":53},\"id\":17,\"targets\":[{\"expr\":\"sum by (instance) (rate(whylag_probe_cpu_seconds_total[$__rate_interval]))\",\"interval\":\"1m\",\"legendFormat\":\"{{instance}}\",\"refId\":\"A\"}],\"title\":\"Probe CPU\",\"type\":\"timeseries\"},{\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"description\":\"With its BPF maps and rings.\",\"fieldConfig\":{\"defaults\":{\"unit\":\"bytes\"},\"overrides\":[]},\"gridPos\":{\"h\":6,\"w\":8,\"x\":16,\"y\":53},\"id\":18,\"targets\":[{\"expr\":\"whylag_probe_memory_bytes\",\"legendFormat\":\"{{instance}}\",\"refId\":\"A\"}],\"title\":\"Probe memory\",\"type\":\"timeseries\"}],\"refresh\":\"30s\",\"schemaVersion\":39,\"tags\":[\"kafka\",\"whylag\"],\"templating\":{\"list\":[{\"label\":\"Prometheus\",\"name\":\"datasource\",\"query\":\"prometheus\",\"type\":\"datasource\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Namespace\",\"multi\":true,\"name\":\"namespace\",\"query\":\"label_values(whylag_consumer_state, consumer_namespace)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"},{\"allValue\":\".*\",\"current\":{\"text\":\"All\",\"value\":\"$__all\"},\"datasource\":{\"type\":\"prometheus\",\"uid\":\"${datasource}\"},\"includeAll\":true,\"label\":\"Group\",\"multi\":true,\"name\":\"group\",\"query\":\"label_values(whylag_consumer_state{consumer_namespace=~\\\"$namespace\\\"}, consumergroup)\",\"refresh\":2,\"sort\":1,\"type\":\"query\"}]},\"time\":{\"from\":\"now-1h\",\"to\":\"now\"},\"title\":\"Kafka consumers: why they are late\",\"uid\":\"whylag\"}"
