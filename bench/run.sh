#!/usr/bin/env bash
# Builds pplc's side of the benchmarks, unless --bin says where it is, and runs them.
# See --help and docs/internals/benchmarks.md.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

if [[ ! " $* " =~ \ (--bin|--help|-h)[\ =] ]]; then
  (
    cd "$root"
    source tools/setup.sh
    configure python3
    cmake --build build --target ppl-bench ppl-bench-points
  ) >&2
fi
exec python3 -B "$root/bench/suite/compare.py" "$@"
