#!/usr/bin/env bash
# Plays every incident on each of its clients, under `report` and `serve`, and prints which whylag gets right. It fails
# if one is wrong. With --record, it records tests/captures afresh instead. Other arguments go to pytest.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
[[ -v WHYLAG_PROGRAM ]] || build_for_live_tests
pytest=(build/tools/python/bin/python -m pytest -q -p no:cacheprovider --numprocesses "$(($(nproc) + 1))")
[[ ${1-} == --record ]] || exec "${pytest[@]}" tests/live/scorecard.py "$@"

# A capture names programs and the files that they read, so those are seen at a path that says nothing of this machine.
scripts/scene-tools.sh
install -D "${WHYLAG_PROGRAM:-build/whylag}" build/recording/whylag
export WHYLAG_PROGRAM=/srv/build/recording/whylag WHYLAG_PRIVATE_PATHS=$PWD:$HOME
# shellcheck disable=SC2016
exec unshare --mount sh -c 'mount --bind . /srv && cd /srv && exec "$@"' sh "${pytest[@]}" tests/live/recorder.py "${@:2}"
