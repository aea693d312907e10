# shellcheck shell=bash
# Sourced by the other scripts. Leaves the repository's root as the working directory.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Installs those of the Debian packages that are missing.
install_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. If the build fails, install your system's equivalents of: $*" >&2
    return 0
  fi
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    echo "Packages are missing. Run this script with sudo, or: sudo apt-get install ${missing[*]}" >&2
    return 1
  fi
  echo "Installing ${missing[*]}" >&2
  apt-get -qq update >&2
  DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends "${missing[@]}" >/dev/null
}

libraries=(libbpf-dev libelf-dev librdkafka-dev libcli11-dev libexpected-dev libfmt-dev nlohmann-json3-dev zlib1g-dev
  libsnappy-dev liblz4-dev libzstd-dev libncurses-dev libzydis-dev prometheus-cpp-dev libcpp-httplib-dev
  libmsgpack-cxx-dev libdw-dev libnghttp2-dev libmicrohttpd-dev libssl-dev libcap-dev libutfcpp-dev libinih-dev
  libyaml-cpp-dev libsimdjson-dev)

# shellcheck disable=SC2034
packagers=(rpm ca-certificates ncurses-bin ncurses-base)

install_build_packages() {
  # Debian 12's default clang is too old for the BPF programs.
  local clang=clang
  [[ $(cat /etc/debian_version 2>/dev/null) != 12* ]] || clang='clang-16'
  install_packages g++ cmake ninja-build pkg-config "$clang" bpftool default-jdk-headless libasm-java libjarjar-java \
    "${libraries[@]}"
}

build_for_live_tests() {
  scripts/test-tools.sh
  cmake --preset release --log-level=WARNING -DWHYLAG_TESTS=ON
  cmake --build --preset release --target whylag launcher workloads --parallel "$(nproc)"
}

require_root() {
  if ((EUID != 0)); then
    echo "$0 loads BPF programs, which needs root. Run it with sudo." >&2
    exit 1
  fi
}

tools=$PWD/build/tools

# Debian's own kernel, for a guest. It is unpacked to a file, and never installed.
unpack_kernel() {
  local package
  package=$(apt-cache depends "$1" | awk '/Depends: linux-image/ { print $2; exit }')
  mkdir -p "$(dirname "$2")"
  (
    cd "$(dirname "$2")"
    apt-get -qq -o APT::Sandbox::User=root download "$package"
    dpkg-deb --fsys-tarfile ./*.deb | tar --extract --wildcards --to-stdout './boot/vmlinuz-*' >"$2"
    rm ./*.deb
  )
}

# Runs a step unless it has succeeded since its input files last changed.
once() {
  local step=$1 inputs
  inputs=$(cat "${@:2}" | sha256sum)
  cmp -s - "$tools/$step.done" <<<"$inputs" && return 0
  echo "Preparing $step" >&2
  rm -rf "${tools:?}/$step"
  "prepare_$step"
  echo "$inputs" >"$tools/$step.done"
}
