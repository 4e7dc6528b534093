#!/usr/bin/env bash
# The long checks that tools/check.sh leaves out. docs/internals/testing.md describes them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh

usage="usage: tools/harden.sh [asan|tsan|fuzz|models|jobs|service|limits]..."
fuzzers=(json model npy saved table)
export PPL_CACHE_DIR=off

# build PRESET [TARGET...]
build() {
  cmake --preset "$1" --log-level=WARNING
  cmake --build --preset "$1" --target "${2:-all}" "${@:3}"
}

# jit_tests FOLDER FILTER [SEEDS]
jit_tests() { env ${3:+"PPL_TEST_SEEDS=$3"} "$1/test/unit/JITTests" --gtest_filter="$2"; }

sanitize() {
  build "$1"
  ctest --preset "$1" --parallel "$(nproc)" --no-tests=error
}

run_asan() { sanitize asan; }
run_tsan() { sanitize tsan; }

fuzz() {
  local folder=build-asan/fuzz/$1 options=(-max_len=4096)
  python3 test/fuzz/seeds.py "$1" "$folder"
  [[ $1 != model ]] || options=(-max_len=8192 "-dict=$folder.dict")
  # A tensor may lawfully take gigabytes. Here a large one meets a lack of memory instead.
  ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=64 \
    UBSAN_OPTIONS=print_stacktrace=1 "build-asan/test/fuzz/fuzz-$1" "$folder" "${options[@]}" \
    "-artifact_prefix=$folder-" "-max_total_time=${PPL_FUZZ_SECONDS:-600}" -print_final_stats=1 \
    -timeout=120
}

run_fuzz() {
  local name pid pids=() failed=0
  build asan "${fuzzers[@]/#/fuzz-}"
  mkdir -p build-asan/fuzz
  for name in "${fuzzers[@]}"; do
    { time fuzz "$name"; } >"build-asan/fuzz/$name.log" 2>&1 &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do
    wait "$pid" || failed=1
  done
  grep -E '^(Done|SUMMARY|user|sys)|Test unit written' build-asan/fuzz/*.log
  ((failed == 0)) || fail "a fuzzer has a finding; see build-asan/fuzz/*.log"
}

run_models() {
  build default JITTests
  jit_tests build 'BackEnd.*OnRandomModels' 5000
  jit_tests build 'Export*OnRandomModels' 500
}

run_jobs() {
  build default AlgorithmsTests
  PPL_TEST_SEEDS=1000 build/test/unit/AlgorithmsTests --gtest_filter='RandomJobs.*'
}

run_service() {
  build default JITTests
  jit_tests build Resources.AServiceLevelsOff 2000
  build tsan JITTests
  TSAN_OPTIONS=halt_on_error=1 jit_tests build-tsan Resources.AServiceLevelsOff 2000
}

run_limits() {
  build default JITTests
  (ulimit -v $((2 << 20)) && jit_tests build 'Limits.*')
}

(($# > 0)) || set -- limits models jobs service asan tsan fuzz
for check in "$@"; do
  declare -F "run_$check" >/dev/null || fail "$usage"
done
install_missing "${build_packages[@]}" libclang-rt-22-dev
for check in "$@"; do
  step "$check"
  "run_$check"
done
