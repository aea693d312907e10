#!/usr/bin/env bash
# Installs what is missing, builds, and runs the linters and all tests. Arguments go to ctest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
scripts/test-tools.sh
cmake --preset release --log-level=WARNING -DWHYLAG_TESTS=ON
cmake --build --preset release --target whylag workloads --parallel "$(nproc)"
cmake --preset sanitize --log-level=WARNING
cmake --build --preset sanitize --target unit_tests fuzzers --parallel "$(nproc)"
scripts/lint.sh
ctest --test-dir build-sanitize --label-regex unit --parallel "$(nproc)" --output-on-failure --progress "$@"
ctest --test-dir build --label-regex live --parallel "$(nproc)" --output-on-failure "$@"
