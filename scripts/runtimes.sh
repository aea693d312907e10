#!/usr/bin/env bash
# Tests the readers of runtimes and clients on every version that docs/clients.md names, with 10,000 reads under stress
# where scripts/test.sh has a few hundred. It needs micromamba. An argument, such as Python, picks the suites.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

packages=(openjdk={8,11,21,24} python=3.{9,10,12,13,14} nodejs={18,22,24} librdkafka={1.9,2.3,2.8,2.14}
  go-nocgo=1.{18,21,24})
kafka_clients=(2.8.2 3.3.2 3.6.2 3.7.2 4.0.1 4.2.1)
runtimes=$tools/runtimes
only=${1-}

joined() { (IFS=: && echo "$*"); }

shade() {
  java -cp "$(joined /usr/share/java/{jarjar,asm,asm-commons}.jar)" com.tonicsystems.jarjar.Main process \
    <(echo 'rule org.apache.kafka.** shop.shaded.@1') "$1" "$runtimes/kafka-shaded/$(basename "$1")"
}

prepare_runtimes() {
  local each
  for each in "${packages[@]}"; do
    micromamba create --quiet --yes --prefix "$runtimes/${each/=/-}" --channel conda-forge "$each" >/dev/null
  done
  for each in "${kafka_clients[@]}"; do
    mvn --batch-mode --quiet org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy \
      -Dartifact="org.apache.kafka:kafka-clients:$each" -DoutputDirectory="$runtimes/kafka-$each"
  done
  mkdir "$runtimes"/{kafka-shaded,classes}
  javac --release 11 -cp "$tools/jars/kafka3/*" -d "$runtimes/classes" tests/unit/clients/Consuming.java
  jar --create --file "$runtimes/classes.jar" -C "$runtimes/classes" .
  shade "$runtimes/classes.jar"
  shade "$tools"/jars/kafka3/kafka-clients-*.jar
  for each in "$runtimes"/kafka-*; do cp "$tools"/jars/kafka3/slf4j-api-*.jar "$each"; done
}

# Takes a filter, and the variables that name the versions.
run_tests() { [[ $1 != *$only* ]] || env "${@:2}" build/tests/reader_tests --gtest_filter="$1" || status=1; }

scripts/test-tools.sh
once runtimes tests/unit/clients/Consuming.java "$0"
cmake --preset release --log-level=WARNING -DWHYLAG_TESTS=ON
cmake --build --preset release --target reader_tests --parallel "$(nproc)"

mapfile -t jdks < <(find -L "$runtimes"/openjdk-* /usr/lib/jvm -path '*/bin/javac' -exec realpath {} + | sed 's|/bin/javac$||' | sort -u)
clients=("$runtimes"/kafka-*)
new_protocol=("$runtimes"/kafka-4*)
own_go=$tools/golang/bin/go
own_builds=("CGO_ENABLED=0 $own_go build -ldflags='-s -w'" "CGO_ENABLED=1 $own_go build -trimpath"
  "CGO_ENABLED=1 $own_go build -buildmode=pie -ldflags='-s -w -linkmode=external'")
old_builds=()
for go in "$runtimes"/go-*/bin/go; do old_builds+=("CGO_ENABLED=0 $go build -ldflags='-s -w'"); done

status=0
run_tests 'Python.*:PythonTasks.*' WHYLAG_PYTHONS="$(joined /usr/bin/python3 "$runtimes"/python-*/bin/python3)"
run_tests 'Node.*' WHYLAG_NODES="$(joined node "$runtimes"/nodejs-*/bin/node)"
run_tests 'Librdkafka.*' WHYLAG_LIBRDKAFKAS="$(joined librdkafka.so.1 "$runtimes"/librdkafka-*/lib/librdkafka.so.1)"
run_tests 'Goroutines.*' WHYLAG_GO_READINGS=10000 WHYLAG_GO_BUILDS="$(joined "${own_builds[@]}" "${old_builds[@]}")"
run_tests 'GoClients.*' WHYLAG_GO_READINGS=10000 WHYLAG_GO_BUILDS="${own_builds[0]}"
run_tests 'JavaConsumers.AreFound*' WHYLAG_KAFKA_CLIENTS="$(joined "${clients[@]/%/ classic}" "${new_protocol[@]/%/ consumer}")"
run_tests 'HotSpot.*:HotSpotThreads.*:JavaConsumers.*' WHYLAG_JDKS="$(joined "${jdks[@]}")" \
  WHYLAG_KAFKA_CLIENTS="$tools/jars/kafka3 classic"
((status == 0))
