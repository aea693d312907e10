#!/usr/bin/env bash
# Plays generated scenes under whylag and grades its verdicts, or regrades kept ones: see docs/scenes.md.
# With WHYLAG_PROGRAM set it grades that program, and builds no other.
caller=$PWD
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

if [[ ${1:-} =~ ^(play|named)$ && ! " $* " =~ \ (--list|--help|-h)\  ]]; then
  require_root
  if [[ -v WHYLAG_PROGRAM ]]; then scripts/test-tools.sh; else build_for_live_tests; fi
  scripts/scene-tools.sh
elif [[ ! -x $tools/python/bin/python ]]; then
  echo "The test tools are missing. Run: sudo scripts/test-tools.sh" >&2
  exit 1
fi
export PYTHONPATH=$PWD/tests/live
cd "$caller"
exec "$tools/python/bin/python" -m scenes "$@"
