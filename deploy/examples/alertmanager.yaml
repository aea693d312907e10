# Every alert goes to Slack, and the critical ones to PagerDuty too.
route:
  receiver: slack
  group_by: [alertname, consumergroup, consumer_namespace]
  group_wait: 30s
  routes:
    - matchers: [severity = critical]
      receiver: pagerduty
      continue: true
    - receiver: slack

inhibit_rules:
  - source_matchers: [alertname =~ "WhylagConsumerStuck|WhylagConsumerCrashLoop"]
    target_matchers: [alertname =~ "WhylagLatency.*|WhylagBudgetBurn"]
    equal: [consumergroup, consumer_namespace]

receivers:
  - name: slack
    slack_configs:
      - api_url_file: /etc/alertmanager/secrets/slack-url
        channel: "#kafka-consumers"
        send_resolved: true
        title: "{{ .CommonLabels.alertname }} {{ .CommonLabels.consumergroup }}"
        text: >-
          {{ range .Alerts }}{{ .Annotations.summary }} Cause: {{ .Annotations.cause }} {{ .Annotations.target }}.
          {{ .Annotations.runbook_url }}{{ "\n" }}{{ end }}
  - name: pagerduty
    pagerduty_configs:
      - routing_key_file: /etc/alertmanager/secrets/pagerduty-key
        description: >-
          {{ with index .Alerts 0 }}{{ .Annotations.summary }}
          Cause: {{ .Annotations.cause }} {{ .Annotations.target }}{{ end }}
        links:
          - {text: Runbook, href: "{{ (index .Alerts 0).Annotations.runbook_url }}"}
