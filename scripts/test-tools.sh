#!/usr/bin/env bash
# Installs what the linters and tests need: Debian packages, and the rest under build/tools/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

tools=$PWD/build/tools

# Runs a step unless it has succeeded since its input file last changed.
once_for() {
  local input=$1 step=$2
  cmp -s "$input" "$tools/$step.done" && return 0
  echo "Preparing $step" >&2
  rm -rf "${tools:?}/$step"
  "prepare_$step"
  cp "$input" "$tools/$step.done"
}

prepare_python() {
  /usr/bin/python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement tests/requirements.txt
}

copy_jars() {
  mvn --batch-mode --quiet --file "$1" -DoutputDirectory="$2" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

prepare_broker() { copy_jars tests/broker/pom.xml "$tools/broker"; }

# Debian's own kernel, for a guest. It is unpacked and never installed.
prepare_kernel() {
  local package
  apt-get -qq update
  package=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ { print $2; exit }')
  mkdir "$tools/kernel"
  (
    cd "$tools/kernel"
    apt-get -qq -o APT::Sandbox::User=root download "$package"
    dpkg-deb --fsys-tarfile ./*.deb | tar --extract --wildcards --to-stdout './boot/vmlinuz-*' >vmlinuz
    rm ./*.deb
  )
}

install_build_packages
install_packages clang-format-16 clang-tidy-16 libclang-rt-16-dev shellcheck git libgtest-dev libgmock-dev \
  librapidcheck-dev libssl-dev libsasl2-dev python3-venv openjdk-17-jdk-headless maven kcat redis-server openssl \
  qemu-system-x86 busybox-static cpio
mkdir -p "$tools"
once_for tests/requirements.txt python
once_for tests/broker/pom.xml broker
once_for /etc/debian_version kernel
