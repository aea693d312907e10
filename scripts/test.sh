#!/usr/bin/env bash
# Installs what is missing, builds, and runs the linters and all tests. Arguments go to ctest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
build_for_live_tests
cmake --preset sanitize --log-level=WARNING

# The live tests mostly wait, and these get only the CPU time that they leave.
chrt --idle 0 sh -c "cmake --build --preset sanitize --target unit_tests fuzzer --parallel $(nproc) && scripts/lint.sh" \
  >build/checks.log 2>&1 &
checks=$!

status=0
ctest --test-dir build --label-regex 'live|captures' --parallel "$(nproc)" --output-on-failure "$@" || status=1
wait "$checks" || status=1
cat build/checks.log
ctest --test-dir build-sanitize --label-regex unit --parallel "$(nproc)" --output-on-failure --progress "$@" || status=1
exit "$status"
