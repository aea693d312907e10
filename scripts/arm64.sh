#!/usr/bin/env bash
# On an x86-64 Debian 12, leaves the arm64 archive and packages in build-arm64/, and runs the archive's demo under QEMU.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

system=$tools/arm64/root

# The arm64 packages are unpacked, with lists of their own, so the host's are left as they are.
prepare_arm64() {
  local state=$tools/arm64/apt package link
  mkdir -p "$state"/{lists,archives}/partial "$system"
  cat >"$state/config" <<END
APT { Architecture "arm64"; Architectures { "arm64"; }; Sandbox::User "root"; };
Dir { State::lists "$state/lists"; State::status "/dev/null"; Cache "$state"; };
END
  local -x APT_CONFIG=$state/config
  apt-get -qq update
  apt-get -qq install --download-only --no-install-recommends busybox-static libstdc++6 "${libraries[@]}"
  for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$system"; done
  find "$system" -lname '/*' | while read -r link; do ln -sfn "$system$(readlink "$link")" "$link"; done
  unpack_kernel linux-image-6.12-cloud-arm64 "$tools/arm64/vmlinuz"
}

require_root
scripts/test-tools.sh
install_packages g++-aarch64-linux-gnu qemu-system-arm
once arm64 "$0" scripts/common.sh
PKG_CONFIG_SYSROOT_DIR=$system PKG_CONFIG_LIBDIR=$system/usr/lib/aarch64-linux-gnu/pkgconfig:$system/usr/share/pkgconfig \
  cmake --preset release -B build-arm64 --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_SYSROOT="$system" \
  -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER
cmake --build build-arm64 --target whylag launcher
scripts/bundle.sh build-arm64 build-arm64 "$system"
"$tools/python/bin/pytest" -p no:cacheprovider tests/live/long/arm64.py
