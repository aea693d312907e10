#!/usr/bin/env bash
# Builds, and leaves in build/ an archive that runs on any Linux, and a .deb and an .rpm of it.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_packages "${packagers[@]}"
scripts/build.sh
cmake --build --preset release --target launcher
scripts/bundle.sh build build
