#!/usr/bin/env bash
# Renders the plain manifests from the Helm chart, into DIRECTORY (deploy/kubernetes). It needs helm.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

directory=${1:-deploy/kubernetes}
PATH=$PATH:$tools/kubernetes/bin

render() {
  {
    echo "# Rendered by scripts/manifests.sh. Change the chart, not this."
    helm template whylag deploy/helm/whylag --namespace whylag --kube-version 1.30.0 "${@:2}"
  } >"$directory/$1.yaml"
}

render privileged
render capabilities --set privileged=false
render monitoring --set podMonitor.enabled=true,prometheusRule.enabled=true,dashboard.enabled=true \
  --show-only templates/podmonitor.yaml --show-only templates/prometheusrule.yaml --show-only templates/dashboard.yaml
