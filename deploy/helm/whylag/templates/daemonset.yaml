{{- $hasSecret := or .Values.listener.tls .Values.listener.token -}}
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
        {{- if .Values.listener.tls }}
        prometheus.io/scheme: https
        {{- end }}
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
            {{- if .Values.listener.tls }}
            - {name: WHYLAG_TLS_CERT, value: /run/secrets/whylag/tls.crt}
            - {name: WHYLAG_TLS_KEY, value: /run/secrets/whylag/tls.key}
            {{- end }}
            {{- if .Values.listener.token }}
            - {name: WHYLAG_TOKEN_FILE, value: /run/secrets/whylag/token}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: {{ .Values.port }}}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics{{ if .Values.listener.tls }}, scheme: HTTPS{{ end }}}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics{{ if .Values.listener.tls }}, scheme: HTTPS{{ end }}}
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
            # Only the names of these links are read. They lead nowhere in this pod.
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              recursiveReadOnly: IfPossible
            {{- if $hasSecret }}
            - {name: listener, mountPath: /run/secrets/whylag, readOnly: true}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ .Release.Name }}}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        {{- if $hasSecret }}
        - name: listener
          secret: {secretName: {{ required "listener.secretName is needed" .Values.listener.secretName }}, defaultMode: 256}
        {{- end }}
