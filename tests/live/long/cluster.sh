#!/bin/sh
# Runs in the guest, which has no network: makes it a Kubernetes cluster of one node.
set -e
mkdir -p /cluster /etc/cni/net.d /etc/containerd /var/log/containers
cd /cluster
ip address add 10.0.0.1/32 dev lo
echo secret,admin,1,system:masters >tokens

cat >/etc/cni/net.d/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "ptp",
 "ipam": {"type": "host-local", "subnet": "10.1.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
END
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "docker.io/library/pause:1"
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.SystemdCgroup = true
END
cat >kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
END
mkdir -p /root/.kube
cat >/root/.kube/config <<END
apiVersion: v1
kind: Config
current-context: own
clusters: [{name: own, cluster: {server: "https://127.0.0.1:6443", insecure-skip-tls-verify: true}}]
users: [{name: admin, user: {token: secret}}]
contexts: [{name: own, context: {cluster: own, user: admin}}]
END

start() { systemd-run --quiet --unit "$1" --same-dir --property Restart=always --setenv GOGC=400 "$@"; }
login=--kubeconfig=/root/.kube/config
systemctl restart containerd
start etcd --unsafe-no-fsync
start kube-apiserver --etcd-servers=http://127.0.0.1:2379 --allow-privileged --cert-dir=. --token-auth-file=tokens \
  --advertise-address=10.0.0.1 --service-account-issuer=whylag --service-account-key-file=/opt/key \
  --service-account-signing-key-file=/opt/key --kubelet-preferred-address-types=InternalIP \
  --enable-priority-and-fairness=false
for image in /opt/*.image; do ctr --namespace k8s.io images import "$image"; done
until wget -q -O /dev/null --no-check-certificate --header 'Authorization: Bearer secret' https://127.0.0.1:6443/readyz; do
  sleep 5
done
start kube-controller-manager $login --leader-elect=false --secure-port=0 \
  --controllers=daemonset,serviceaccount,garbagecollector,nodelifecycle,root-ca-cert-publisher \
  --root-ca-file=apiserver.crt --node-monitor-grace-period=10m
start kube-scheduler $login --leader-elect=false --secure-port=0
start kubelet $login --config=kubelet.yaml --node-ip=10.0.0.1
