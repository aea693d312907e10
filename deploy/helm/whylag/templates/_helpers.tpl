{{- define "whylag.selector" -}}
app.kubernetes.io/name: whylag
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{/* Takes the chart's context and further labels. */}}
{{- define "whylag.metadata" -}}
{{- $chart := index . 0 -}}
metadata:
  name: {{ $chart.Release.Name }}{{ index . 1 }}
  namespace: {{ $chart.Release.Namespace }}
  labels:
    {{- include "whylag.selector" $chart | nindent 4 }}
    {{- with index . 2 }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
