#!/usr/bin/env bash
# Runs each libFuzzer target under ASan and UBSan for SECONDS (600). It needs the packages of scripts/test-tools.sh.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

seconds=${1:-600}
cmake --preset sanitize --log-level=WARNING -B build-fuzz -DCMAKE_CXX_FLAGS='-O1 -fsanitize=fuzzer-no-link'
cmake --build build-fuzz --target fuzzer

# The start of each incident's capture, inflated: a capture's first 9 bytes are its magic and version.
seeds=build-fuzz/tests/fuzz/corpus/captures
mkdir -p "$seeds"
for capture in tests/captures/*.capture; do
  tail --bytes=+10 "$capture" | zstd --quiet --decompress --force -o "$seeds/${capture##*/}"
done
truncate --size='<8K' "$seeds"/*.capture

for source in tests/fuzz/*.cpp; do
  name=$(basename "$source" .cpp)
  [[ $name != main ]] || continue
  mkdir -p "build-fuzz/tests/fuzz/corpus/$name"
  env -C build-fuzz/tests/fuzz WHYLAG_FUZZ="$name" ./fuzzer -max_total_time="$seconds" -max_len=8192 -verbosity=0 \
    -print_final_stats=1 "corpus/$name"
done
