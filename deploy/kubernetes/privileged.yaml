# Rendered by scripts/manifests.sh. Change the chart, not this.
---
# Source: whylag/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: whylag
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: whylag
      app.kubernetes.io/instance: whylag
  policyTypes: [Ingress]
  ingress:
    - ports:
        - {port: 9737, protocol: TCP}
      from:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: ["monitoring","prometheus","observability","whylag"]

---
# Source: whylag/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: whylag
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
data:
  whylag.conf: |
    max-memory = "200MiB"

---
# Source: whylag/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: whylag
  namespace: whylag
  labels:
    app.kubernetes.io/name: whylag
    app.kubernetes.io/instance: whylag
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: whylag
      app.kubernetes.io/instance: whylag
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: whylag
        app.kubernetes.io/instance: whylag
      annotations:
        checksum/config: fb668310bc2c937e6c98a69ee83b3218084c3946d2376111b5a0fbbdacba5632
        prometheus.io/scrape: "true"
        prometheus.io/port: "9737"
    spec:
      hostPID: true
      automountServiceAccountToken: false
      # A Service named whylag would set WHYLAG_ variables.
      enableServiceLinks: false
      nodeSelector: {"kubernetes.io/os":"linux"}
      tolerations: [{"operator":"Exists"}]
      containers:
        - name: whylag
          image: "whylag:0.2.0"
          imagePullPolicy: IfNotPresent
          args: [serve, --config, /etc/whylag/whylag.conf, --host-root, /host]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
            - name: WHYLAG_LISTEN
              value: "[$(POD_IP)]:9737"
          ports:
            - {name: metrics, containerPort: 9737}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          resources: {"limits":{"cpu":"1","memory":"256Mi"},"requests":{"cpu":"50m","memory":"128Mi"}}
          securityContext:
            readOnlyRootFilesystem: true
            privileged: true
          volumeMounts:
            - {name: config, mountPath: /etc/whylag, readOnly: true}
            # Only the names of these links are read. They lead nowhere in this pod.
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              recursiveReadOnly: IfPossible
      volumes:
        - name: config
          configMap: {name: whylag}
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
