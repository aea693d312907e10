image:
  # Build deploy/Dockerfile, push it to your own registry, and name it here.
  repository: whylag
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# If false, the pod gets only the capabilities below. docs/security.md says which a kernel or a flag adds.
privileged: true
capabilities: [BPF, PERFMON, CHECKPOINT_RESTORE, SYS_PTRACE, DAC_READ_SEARCH]

# Flags of `whylag serve`, without their dashes. For example:
#   namespace: shop
#   budget: [500ms, orders=2s]
#   otlp: http://collector.monitoring:4318
config:
  max-memory: 200MiB

# More variables, such as OTEL_EXPORTER_OTLP_HEADERS from a Secret.
env: []

port: 9737
# For that port. The Secret has tls.crt, tls.key and ca.crt, or token, or all of them.
listener:
  secretName: ""
  tls: false
  serverName: whylag  # in the certificate
  token: false
# Who may reach that port, besides this namespace. `kubectl port-forward` and the kubelet always can.
networkPolicy:
  enabled: true
  scraperNamespaces: [monitoring, prometheus, observability]
  morePeers: []  # as in a NetworkPolicy's `from`

resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {cpu: "1", memory: 256Mi}
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: ""

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  # Where your people can read docs/runbook.md.
  runbookUrl: docs/runbook.md

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
