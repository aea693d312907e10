#!/usr/bin/env bash
# Runs the linters. It needs the tools and the build that scripts/test.sh makes.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

sources() { find bpf include userspace tests -type f -name "$1" -print0; }

{ sources '*.c' && sources '*.cpp' && sources '*.h'; } | xargs -0 clang-format-16 --dry-run --Werror
shellcheck --external-sources scripts/*.sh .ci/run
build/tools/python/bin/ruff check --quiet tests
build/tools/python/bin/ruff format --quiet --check tests
{ sources '*.c' && sources '*.cpp'; } | xargs -0 -n 1 -P "$(nproc)" sh -c '
  case $1 in *.c) database=bpf ;; *) database=build-sanitize ;; esac
  findings=$(clang-tidy-16 --quiet -p "$database" "$1" 2>&1) || { echo "$findings"; exit 1; }' tidy
echo "The linters found nothing."
