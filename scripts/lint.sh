#!/usr/bin/env bash
# Runs the linters. It needs the tools and the build that scripts/test.sh makes.
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"

sources() { find bpf deploy include userspace tests -type f -name "$1" -print0; }

{ sources '*.c' && sources '*.cpp' && sources '*.cc' && sources '*.h' && sources '*.java'; } | xargs -0 clang-format-16 --dry-run --Werror
shellcheck --external-sources scripts/*.sh .ci/run tests/live/long/cluster.sh deploy/package/{postinst,prerm,whylag.bash}
build/tools/python/bin/ruff check --quiet tests
build/tools/python/bin/ruff format --quiet --check tests
diff /dev/null <(build/tools/golang/bin/gofmt -d tests/workloads/go tests/collector tests/unit)
CGO_ENABLED=0 build/tools/golang/bin/go vet -C tests/workloads/go
CGO_ENABLED=0 build/tools/golang/bin/go vet -C tests/collector -gcflags='all=-N -l'
(cd build/tools/node && npx eslint ./*.mjs && npx eslint --stdin <../../../tests/unit/runtimes/functions.mjs)
printf '%s\0' bpf/*.c | xargs -0 -n 1 -P "$(nproc)" clang-tidy-16 --quiet -p bpf 2>/dev/null
# That build joins each folder's files into one, so the libraries' headers are checked once a folder.
run-clang-tidy-16 -quiet -j "$(nproc)" -p build-sanitize -extra-arg=-fno-caret-diagnostics
echo "The linters found nothing."
