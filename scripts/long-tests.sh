#!/usr/bin/env bash
# The live tests that are too long for scripts/test.sh. It needs micromamba.
# With arguments, for pytest, only tests/live/long runs.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

prepare_kubernetes() {
  micromamba create --quiet --yes --prefix "$tools/kubernetes" --channel conda-forge \
    etcd kubernetes-server kubernetes-client kubernetes-helm
}

prepare_old_java() { micromamba create --quiet --yes --prefix "$tools/old_java" --channel conda-forge openjdk=11; }

prepare_mongodb() { micromamba create --quiet --yes --prefix "$tools/mongodb" --channel conda-forge mongodb; }

require_root
build_for_live_tests
scripts/scene-tools.sh
once mongodb "$0"
once kubernetes "$0"
once old_java "$0"
"$tools/python/bin/pytest" -p no:cacheprovider tests/live/long/test_*.py "$@"
(($# > 0)) || "$tools/python/bin/pytest" -p no:cacheprovider -n 2 -m thorough tests/live
