#!/usr/bin/env bash
# Builds and lints the services that scenes play, under build/tools/. Those in Python need only scripts/test-tools.sh,
# which must have run.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

services=tests/workloads/services

prepare_service_jars() {
  local profile
  for profile in plain spring reactor streams old_streams connect; do
    mvn --batch-mode --quiet --file "$services/java/pom.xml" --activate-profiles "$profile" \
      -DoutputDirectory="$tools/service_jars/$profile" org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies
  done
}

prepare_service_java() {
  local framework compile=(javac "-Xlint:all,-path,-processing,-classfile" -Werror -parameters -d "$tools/service_java")
  "${compile[@]}" -cp "$tools/service_jars/plain/*" "$services"/java/*.java
  for framework in spring reactor streams connect; do
    "${compile[@]}" -cp "$tools/service_jars/$framework/*:$tools/service_java" "$services/java/$framework"/*.java
  done
}

# Only confluent-kafka-go needs cgo, and a program that has librdkafka in it is not the same to a probe.
prepare_service_go() {
  local go=$tools/golang/bin/go
  diff /dev/null <("$tools/golang/bin/gofmt" -d "$services/go")
  CGO_ENABLED=0 "$go" build -C "$services/go" -ldflags='-s -w' -o "$tools/service_go/service"
  CGO_ENABLED=1 "$go" build -C "$services/go" -o "$tools/service_go/service-cgo"
  CGO_ENABLED=1 "$go" build -C "$services/go" -buildmode=pie -ldflags='-s -w -linkmode=external' -o "$tools/service_go/service-pie"
  CGO_ENABLED=1 "$go" vet -C "$services/go"
}

# node-rdkafka is compiled against this Node's headers, and uses the system's librdkafka.
prepare_service_modules() {
  local prefix
  prefix=$(dirname "$(dirname "$(node --print process.execPath)")")
  [[ -e $prefix/include/node/node.h ]] || install_packages libnode-dev
  mkdir "$tools/service_modules"
  cp "$services/node/package.json" "$tools/service_modules"
  BUILD_LIBRDKAFKA=0 npm_config_nodedir=$prefix npm install --prefix "$tools/service_modules" --silent --no-audit --no-fund
}

prepare_service_node() {
  cp -r "$services/node" "$tools/service_node"
  ln -s ../service_modules/node_modules "$tools/service_node"
  (cd "$tools/service_node" && ../node/node_modules/.bin/eslint --config ../node/eslint.config.mjs ./*.mjs)
}

prepare_service_cpp() {
  local flags
  read -ra flags < <(pkg-config --cflags --libs rdkafka++ libpq libcurl hiredis cpp-httplib fmt)
  mkdir "$tools/service_cpp"
  g++ -std=c++20 -O1 -Wall -Wextra -Werror -o "$tools/service_cpp/service" "$services"/cpp/*.cpp "${flags[@]}"
}

# It is only unpacked, since to install it would make it the host's logger.
prepare_rsyslog() {
  mkdir "$tools/rsyslog"
  (
    cd "$tools/rsyslog"
    apt-get -qq -o APT::Sandbox::User=root download rsyslog rsyslog-kafka
    for package in ./*.deb; do dpkg-deb --extract "$package" .; done
  )
}

install_packages make curl libpq-dev libcurl4-openssl-dev libhiredis-dev libestr0 libfastjson4
once rsyslog /etc/debian_version
once service_jars "$services/java/pom.xml"
once service_java "$services"/java/*.* "$services"/java/*/*
once service_go "$services"/go/*
once service_modules "$services/node/package.json"
once service_node "$services"/node/*
once service_cpp "$services"/cpp/*
