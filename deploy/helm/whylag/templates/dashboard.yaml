{{- if .Values.dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "whylag.metadata" (list . "-dashboard" .Values.dashboard.labels) }}
data:
  whylag.json: {{ .Files.Get "files/dashboard.json" | fromJson | toRawJson | quote }}
{{- end }}
