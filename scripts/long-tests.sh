#!/usr/bin/env bash
# The live tests that are too long for scripts/test.sh. It needs micromamba.
# With arguments, for pytest, only tests/live/long runs.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prepare_kubernetes() {
  micromamba create --quiet --yes --prefix "$tools/kubernetes" --channel conda-forge \
    etcd kubernetes-server kubernetes-node kubernetes-client kubernetes-helm
}

prepare_old_java() { micromamba create --quiet --yes --prefix "$tools/old_java" --channel conda-forge openjdk=11; }

prepare_mongodb() { micromamba create --quiet --yes --prefix "$tools/mongodb" --channel conda-forge mongodb; }

prepare_bookworm() { debootstrap --variant=minbase bookworm "$tools/bookworm" >/dev/null; }

prepare_trixie() { debootstrap --variant=minbase trixie "$tools/trixie" >/dev/null; }

# Its kernel boots with no initrd.
prepare_guest() {
  cp --archive "$tools/trixie" "$tools/guest"
  install /dev/stdin "$tools/guest/usr/sbin/policy-rc.d" <<<$'#!/bin/sh\nexit 101'
  # shellcheck disable=SC2016
  DEBIAN_FRONTEND=noninteractive chroot "$tools/guest" sh -ec 'apt-get -qq update
    apt-get -qq install --no-install-recommends systemd-sysv dbus containerd containernetworking-plugins iproute2 kmod kcat wget \
      redis-server
    apt-get -qq download "$(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p")"
    dpkg-deb --fsys-tarfile linux-image-*.deb | tar --extract --keep-directory-symlink
    depmod "$(ls /lib/modules)"' >/dev/null
  rm "$tools/guest/usr/sbin/policy-rc.d"
}

prepare_jaeger() {
  local program=github.com/jaegertracing/jaeger/cmd/jaeger
  mkdir "$tools/jaeger"
  "$tools/golang/bin/go" mod -C "$tools/jaeger" init jaeger
  "$tools/golang/bin/go" get -C "$tools/jaeger" -tool "$program@v1.75.0"
  CGO_ENABLED=0 "$tools/golang/bin/go" build -C "$tools/jaeger" -gcflags='all=-N -l' "$program"
}

require_root
install_packages debootstrap debian-archive-keyring buildah
build_for_live_tests
scripts/scene-tools.sh
once mongodb "$0"
once kubernetes "$0"
once old_java "$0"
for step in bookworm trixie guest jaeger; do once "$step" "$0"; done
"$tools/python/bin/pytest" -p no:cacheprovider tests/live/long/test_*.py "$@"
(($# > 0)) || "$tools/python/bin/pytest" -p no:cacheprovider -n 2 -m thorough tests/live
