#!/usr/bin/env bash
# Fits a model from an application under FOLDER, outside the checkout, with pplc taken in each way:
#   install  from ./build, installed and then moved
#   git      from a clone of HEAD, by FetchContent; CXX chooses the compiler
#   deb      from the .deb of ./build, in a fresh Debian 12 root
set -euo pipefail
folder=$(realpath -m "${1:-.}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh
source tools/root.sh

usage="usage: tools/check-packages.sh FOLDER [install] [git] [deb]"
(($# > 0)) || fail "$usage"
shift
(($# > 0)) || set -- install git deb

build_installed_targets() {
  [[ -d build ]] || fail "there is no build folder; run tools/quickstart.sh first"
  cmake --build build --target ppl-lsp ppl-opt ppl-run
}

check_install() {
  build_installed_targets
  ctest --test-dir build --tests-regex '^package$' --verbose --no-tests=error
}

# The build folder is kept, so a second run compiles only what has changed.
check_git() {
  local work=$folder/git
  mkdir -p "$work"
  cp -r test/package/application "$work/"
  rm -rf "$work/installed"
  cmake --fresh -S "$work/application" -B "$work/build" -G Ninja --log-level=WARNING \
    -DGIT_URL="file://$PWD" -DGIT_TAG="$(git rev-parse HEAD)"
  cmake --build "$work/build"
  (cd "$work" && build/application)

  ! grep -E -e '^(PPL_\w+:(BOOL|STRING)|CMAKE_INSTALL_LIBDIR|CPACK_)' \
    -e '^CMAKE_(BUILD_TYPE|PROJECT_VERSION):\w+=.' "$work/build/CMakeCache.txt" ||
    fail "pplc has left those settings in the application's cache"
  [[ $(ctest --test-dir "$work/build" --show-only) == *"Total Tests: 1" ]] ||
    fail "pplc has added tests to the application's"
  cmake --install "$work/build" --prefix "$work/installed"
  [[ ! -e $work/installed ]] || fail "installing the application installs parts of pplc"

  cmake -S "$work/application" -B "$work/build" --log-level=WARNING -DINSTALL_ITSELF=ON
  cmake --build "$work/build"
  cmake --install "$work/build" --prefix "$work/installed"
  (cd "$work" && installed/bin/application)
}

check_deb() {
  install_missing dpkg-dev file
  build_installed_targets
  fresh_root "$folder" deb
  cpack --config build/CPackConfig.cmake -B "$folder/deb/root"
  cp -r test/package/application "$folder/deb/root/"
  # The compiler and every library must come from the package's own dependencies.
  in_root "$folder/deb" 'cd /root
    apt-get update
    apt-get install --yes --no-install-recommends ./pplc_*.deb cmake make
    cmake -S application -B build
    cmake --build build
    build/application
    echo "{\"heads\": [1, 0, 1, 1]}" >coin.json
    ppl-opt coin.mlir | ppl-run sample - --data coin.json
    ppl-run export coin.mlir --data coin.json --output coin.so
    ppl-lsp --version'
}

for way; do
  declare -F "check_$way" >/dev/null || fail "$usage"
done
mkdir -p "$folder"
for way; do
  step "From $way"
  "check_$way"
done
step "Passed: $*"
