#!/usr/bin/env bash
# Plays every incident on each of its clients, and prints which whylag gets right. It fails if one is wrong.
# Arguments go to pytest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
build_for_live_tests
build/tools/python/bin/pytest -q -p no:cacheprovider --numprocesses "$(($(nproc) + 1))" tests/live/scorecard.py "$@"
