#!/usr/bin/env bash
# Usage: bundle.sh BUILD OUTPUT [SYSROOT]. Makes the archive from a finished build, and the .deb and .rpm from that.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

build=$(realpath "$1") output=$(realpath "$2") sysroot=${3:-}
setting() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }
version=$(setting CMAKE_PROJECT_VERSION)
triplet=$("$(setting CMAKE_CXX_COMPILER)" -dumpmachine)
machine=${triplet%%-*}
name=whylag-$version-linux-$machine
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/$name lib=$work/$name/lib/whylag licences=$work/$name/share/doc/whylag/licences
umask 022

# The packages whose code is compiled in, or whose files are copied.
packages=(libcli11-dev libexpected-dev nlohmann-json3-dev libmsgpack-cxx-dev libutfcpp-dev libasm-java ca-certificates
  ncurses-base libc6)

bundle_libraries_of() {
  local library path
  for library in $(readelf --dynamic "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p'); do
    [[ ! -e $lib/$library && $library != ld-linux* ]] || continue
    path=$sysroot/usr/lib/$triplet/$library
    [[ -e $path ]] || path=$sysroot/lib/$triplet/$library
    install -m 644 "$path" "$lib/$library"
    packages+=("$(dpkg-query --search "*-linux-gnu/$library" | cut -d : -f 1 | head -n 1)")
    bundle_libraries_of "$lib/$library"
  done
}

# A source package is named, since the LGPL asks that its source can be had.
bundle_licences() {
  local package
  mkdir -p "$licences"
  cp -rL /usr/share/common-licenses "$licences/common"
  printf '%s\n' "${packages[@]}" | sort -u | while read -r package; do
    cp "/usr/share/doc/$package/copyright" "$licences/$package"
    dpkg-query --show --showformat='${Package}: from the Debian source package ${source:Package} ${source:Version}\n' "$package"
  done >"$licences/SOURCES"
}

make_archive() {
  local loader terminal
  cmake --install "$build" --prefix "$root" --strip >/dev/null
  mkdir -p "$lib/terminfo"
  mv "$root/bin/whylag" "$lib/program"
  "$(setting CMAKE_STRIP)" -o "$root/bin/whylag" "$build/deploy/package/launcher"
  loader=$(readelf --program-headers "$lib/program" | sed -n 's/.*interpreter: .*\/\(.*\)\]/\1/p')
  install "$sysroot/lib/$triplet/$loader" "$lib/whylag"
  bundle_libraries_of "$lib/program"
  # Not this host's bundle, which may hold authorities of its own.
  cat /usr/share/ca-certificates/mozilla/*.crt >"$lib/authorities.crt"
  for terminal in xterm xterm-256color screen screen-256color tmux tmux-256color linux vt100; do
    infocmp -x "$terminal" | tic -x -o "$lib/terminfo" -
  done
  install -D -m 644 deploy/package/whylag.service "$root/lib/systemd/system/whylag.service"
  install -D -m 644 deploy/package/whylag.conf "$root/etc/whylag/whylag.conf"
  install -m 644 LICENSE "$root/share/doc/whylag/LICENSE"
  bundle_licences
  tar --create --gzip --sort=name --owner=0 --group=0 --file "$output/$name.tar.gz" -C "$work" "$name"
}

# As a package lays it out.
unpack_archive() {
  mkdir -p "$1/usr"
  tar --extract --strip-components=1 --file "$output/$name.tar.gz" -C "$1/usr"
  mv "$1/usr/etc" "$1"
}

make_deb() {
  local architecture=${machine/x86_64/amd64}
  architecture=${architecture/aarch64/arm64}
  unpack_archive "$work/deb"
  install -D -t "$work/deb/DEBIAN" deploy/package/{postinst,prerm}
  install -m 644 deploy/package/conffiles "$work/deb/DEBIAN"
  sed "s/@VERSION@/$version/; s/@ARCHITECTURE@/$architecture/" deploy/package/control >"$work/deb/DEBIAN/control"
  dpkg-deb -Zgzip --root-owner-group --build "$work/deb" "$output" >/dev/null
}

make_rpm() {
  unpack_archive "$work/tree"
  rpmbuild -bb --quiet --target "$machine-linux" --define "_topdir $work/rpm" --define "_rpmdir $output" \
    --define "whylag_version $version" --define "whylag_tree $work/tree" deploy/package/whylag.spec >/dev/null
}

rm -f "$output"/whylag-*-linux-*.tar.gz "$output"/whylag_*.deb "$output"/whylag-*.rpm
make_archive
make_deb
make_rpm
ls "$output"/whylag[-_]*.{tar.gz,deb,rpm}
