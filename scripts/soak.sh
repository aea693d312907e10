#!/usr/bin/env bash
# Half an hour of restarts and rebalances under the daemon.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
build_for_live_tests
"$tools/python/bin/pytest" -p no:cacheprovider -s tests/live/long/soak.py
