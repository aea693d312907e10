{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "whylag.metadata" (list . "" .Values.podMonitor.labels) }}
spec:
  # The alerts expect job="whylag".
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      {{- include "whylag.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      {{- with .Values.listener }}
      {{- if .tls }}
      scheme: https
      tlsConfig:
        serverName: {{ .serverName | quote }}
        ca: {secret: {name: {{ .secretName }}, key: ca.crt}}
      {{- end }}
      {{- if .token }}
      authorization:
        credentials: {name: {{ .secretName }}, key: token}
      {{- end }}
      {{- end }}
      relabelings:
        - {sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
{{- end }}
