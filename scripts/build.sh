#!/usr/bin/env bash
# Installs the build's packages if it may, and leaves an optimised build/whylag.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_build_packages
cmake --preset release --log-level=WARNING
cmake --build --preset release --target whylag --parallel "$(nproc)"
