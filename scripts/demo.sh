#!/usr/bin/env bash
# Builds whylag and runs its demo. Arguments go to `whylag demo`.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

require_root
scripts/build.sh >&2
exec build/whylag demo "$@"
