apiVersion: v1
kind: ConfigMap
{{ include "whylag.metadata" (list . "" dict) }}
data:
  whylag.conf: |
    {{- range $flag, $value := .Values.config }}
    {{ $flag }} = {{ toRawJson $value }}
    {{- end }}
