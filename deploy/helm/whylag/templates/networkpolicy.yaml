{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "whylag.metadata" (list . "" dict) }}
spec:
  podSelector:
    matchLabels:
      {{- include "whylag.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: {{ .Values.port }}, protocol: TCP}
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: {{ append .Values.networkPolicy.scraperNamespaces .Release.Namespace | toJson }}
        {{- range .Values.networkPolicy.morePeers }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
