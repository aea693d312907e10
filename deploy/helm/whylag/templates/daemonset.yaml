{{- $hostPaths := include "whylag.hostPaths" . | fromYaml -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "whylag.metadata" (list . "" dict) }}
spec:
  selector:
    matchLabels:
      {{- include "whylag.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- include "whylag.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ toJson .Values.config | sha256sum }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.port | quote }}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      # A Service named whylag would set WHYLAG_ variables.
      enableServiceLinks: false
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: whylag
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion | toString) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, --config, /etc/whylag/whylag.conf, --host-root, /host]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: WHYLAG_LISTEN
              value: "[$(POD_IP)]:{{ .Values.port }}"
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            readOnlyRootFilesystem: true
            {{- if .Values.privileged }}
            privileged: true
            {{- else }}
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
              add: {{ toJson .Values.capabilities }}
            # The runtime's profiles forbid reading another container's memory.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
            seccompProfile: {type: Unconfined}
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/whylag, readOnly: true}
            {{- range $name, $path := $hostPaths }}
            - name: {{ $name }}
              mountPath: /host{{ $path }}
              readOnly: true
              mountPropagation: HostToContainer
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
        {{- range $name, $path := $hostPaths }}
        - name: {{ $name }}
          hostPath: {path: {{ $path }}, type: Directory}
        {{- end }}
