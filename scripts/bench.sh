#!/usr/bin/env bash
# Measures what whylag costs, in about 35 minutes. --help says how to run a part of it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
install_packages libbpf-tools bpftrace time
{ build_for_live_tests && cmake --build --preset release --target decoding_benchmark; } >&2
PYTHONPATH=tests/live "$tools/python/bin/python" tests/bench/main.py "$@"
