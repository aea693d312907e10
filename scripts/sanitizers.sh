#!/usr/bin/env bash
# The live tests under ASan and UBSan, and those of the threaded parts under TSan. Arguments go to pytest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

run_under() {
  local directory=build-${1%%,*} linked=
  [[ $1 != thread ]] || linked="-u thrd_create $PWD/build/tests/libc11_threads.a"
  cmake --preset sanitize -B "$directory" --log-level=WARNING -DWHYLAG_SANITIZERS="$1" -DWHYLAG_TESTS=OFF -DCMAKE_CXX_FLAGS=-O1 \
    -DCMAKE_CXX_STANDARD_LIBRARIES="$linked"
  cmake --build "$directory" --target whylag
  WHYLAG_PROGRAM=$PWD/$directory/whylag "$tools/python/bin/pytest" -p no:cacheprovider -n 2 --dist loadfile "${@:2}"
}

require_root
build_for_live_tests
# Freed memory that is held back counts against --max-memory, and one test preloads a library.
export ASAN_OPTIONS=quarantine_size_mb=16:verify_asan_link_order=0
# TSan cannot see the locks inside librdkafka.
export TSAN_OPTIONS=halt_on_error=1:ignore_noninstrumented_modules=1
run_under address,undefined tests/live --ignore tests/live/test_debian_kernels.py "$@"
run_under thread tests/live/test_{serve,monitoring,lookups}.py "$@"
