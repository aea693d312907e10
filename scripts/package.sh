#!/usr/bin/env bash
# Builds, and leaves a Debian package in build/.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

install_packages dpkg-dev file
scripts/build.sh
cpack --config build/CPackConfig.cmake -B build
