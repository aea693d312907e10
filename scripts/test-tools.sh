#!/usr/bin/env bash
# Installs what the linters and tests need: Debian packages, and the rest under build/tools/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prepare_python() {
  /usr/bin/python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet --disable-pip-version-check --requirement tests/requirements.txt
}

copy_jars() {
  mvn --batch-mode --quiet --file "$1" -DoutputDirectory="$2" "${@:3}" \
    org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
}

prepare_broker() { copy_jars tests/broker/pom.xml "$tools/broker"; }

prepare_jars() {
  local profile
  for profile in kafka3 kafka4 streams spring flink opentelemetry; do
    copy_jars tests/workloads/java/pom.xml "$tools/jars/$profile" --activate-profiles "$profile"
  done
}

prepare_java() {
  local sources=tests/workloads/java framework
  javac -Xlint:all -Werror --release 11 -cp "$tools/jars/kafka3/*" -d "$tools/java" "$sources"/*.java
  for framework in streams spring flink; do
    javac -Xlint:all,-path,-processing,-classfile -Werror -cp "$tools/jars/$framework/*:$tools/java" -d "$tools/java" "$sources/$framework"/*.java
  done
}

# As Spring Boot lays it out: its launcher at the root, and the libraries as jars within the jar.
prepare_fat_jar() {
  local root=$tools/fat_jar/root
  mkdir -p "$root/BOOT-INF"
  cp -r "$tools/java" "$root/BOOT-INF/classes"
  cp -r "$tools/jars/spring" "$root/BOOT-INF/lib"
  (cd "$root" && jar --extract --file BOOT-INF/lib/spring-boot-loader-*.jar && rm BOOT-INF/lib/spring-boot-loader-*.jar)
  jar --create --no-compress --file "$tools/fat_jar/listener.jar" --manifest tests/workloads/java/spring/MANIFEST.MF -C "$root" .
}

# Kafka 3 has the old versions of the messages, and Kafka 4 the new.
prepare_corpus() {
  local seed=20261225
  local old="$tools/corpus:$tools/jars/kafka3/*" new="$tools/corpus:$tools/jars/kafka4/*"
  javac -Xlint:all -Werror -cp "$tools/jars/kafka3/*" -d "$tools/corpus" tests/differential/*.java
  { java -cp "$old" Messages "$seed" && java -cp "$new" Messages "$seed"; } >"$tools/corpus/messages"
  java -cp "$old" Batches "$seed" >"$tools/corpus/batches"
}

# Debian's Go is too old for the clients, but it can fetch a newer one, which is published as a module.
prepare_golang() {
  local toolchain=golang.org/toolchain@v0.0.1-go1.26.8.linux-amd64
  if [[ $(go version 2>/dev/null) == *" go1.26"* ]]; then
    ln -s "$(go env GOROOT)" "$tools/golang"
    return
  fi
  install_packages golang-go ca-certificates
  (cd "$tools" && /usr/bin/go mod download "$toolchain")
  cp -r "$(/usr/bin/go env GOMODCACHE)/$toolchain" "$tools/golang"
  chmod -R u+wx "$tools/golang"
}

# Stripped, as most are in production.
prepare_go() { CGO_ENABLED=0 "$tools/golang/bin/go" build -C tests/workloads/go -ldflags='-s -w' -o "$tools/go/consumer"; }

# Node finds packages from where a script lies, so the script is copied to them.
prepare_node() {
  command -v npm >/dev/null || install_packages nodejs npm
  cp -r tests/workloads/node "$tools/node"
  npm install --prefix "$tools/node" --silent --no-audit --no-fund
}

prepare_collector() { CGO_ENABLED=0 "$tools/golang/bin/go" build -C tests/collector -gcflags='all=-N -l' -o "$tools/collector/receiver"; }

prepare_kernels() {
  apt-get -qq update
  unpack_kernel linux-image-cloud-amd64 "$tools/kernels/6.1"
  unpack_kernel linux-image-6.12-cloud-amd64 "$tools/kernels/6.12"
}

install_build_packages
install_packages clang-format-16 clang-tidy-16 libclang-rt-16-dev shellcheck git libgtest-dev libgmock-dev \
  librapidcheck-dev libssl-dev libsasl2-dev python3-venv maven kcat redis-server postgresql openssl \
  qemu-system-x86 busybox-static cpio chromium tmux prometheus prometheus-alertmanager runc golang-github-containers-common \
  mariadb-server-core iproute2 iptables e2fsprogs systemd zsh man-db zstd "${packagers[@]}"
mkdir -p "$tools"
once python tests/requirements.txt
once broker tests/broker/pom.xml
once jars tests/workloads/java/pom.xml
java_sources=(tests/workloads/java/*.* tests/workloads/java/*/*)
once java "${java_sources[@]}"
once fat_jar "${java_sources[@]}"
once corpus tests/differential/*.java tests/workloads/java/pom.xml
once golang tests/workloads/go/go.mod
once go tests/workloads/go/*
once collector tests/collector/*
once node tests/workloads/node/*
once kernels /etc/debian_version
