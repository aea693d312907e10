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

{{/* Never the runtime's whole directory, which holds its socket. */}}
{{- define "whylag.hostPaths" -}}
cgroups: /sys/fs/cgroup
container-logs: /var/log/containers
pod-logs: /var/log/pods
runtime: {{ get (dict
  "containerd" "/run/containerd/io.containerd.runtime.v2.task/k8s.io"
  "k3s" "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io"
  "crio" "/run/containers/storage/overlay-containers"
  "docker" "/var/lib/docker/containers") .Values.runtime }}
{{- end }}
