#!/usr/bin/env bash
# Fits a model from an application under FOLDER, outside the checkout, with pplc taken in each way:
#   install  from ./build, installed and then moved
#   git      from a clone of HEAD, by FetchContent; CXX chooses the compiler
#   deb      from the .deb of ./build, in a fresh Debian 12 root
#   wheel    the README's Python, from a wheel of this checkout, in a fresh virtual environment
#   pip      the same, from the git URL of HEAD
set -euo pipefail
folder=$(realpath -m "${1:-.}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh
source tools/root.sh

usage="usage: tools/check-packages.sh FOLDER [install] [git] [deb] [wheel] [pip]"
(($# > 0)) || fail "$usage"
shift
(($# > 0)) || set -- install git deb wheel pip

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

# check_python NAME SOURCE installs the package from SOURCE, and runs it in FOLDER/NAME.
check_python() {
  local work=$folder/$1
  python3 -m venv --clear "$work/venv"
  "$work/venv/bin/pip" install --quiet --disable-pip-version-check "$2"
  # shellcheck disable=SC2016 # The backticks are Markdown's.
  awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' README.md >"$work/start.py"
  cd "$work"
  time PPL_CACHE_DIR=off venv/bin/python start.py
  venv/bin/ppl-opt --version
  venv/bin/ppl-run --version
  ! ldd venv/lib/python*/site-packages/pplc/_core*.so |
    grep -Ev 'site-packages/pplc/lib/|linux-vdso|ld-linux|lib(c|m|z|gcc_s|stdc\+\+)\.so' ||
    fail "the package needs those libraries of the system"
  cd "$OLDPWD"
}

check_wheel() {
  tools/install-packages.sh
  rm -rf "$folder/wheel"
  python3 -m pip wheel --quiet --no-deps --wheel-dir "$folder/wheel" .
  local wheel=("$folder"/wheel/pplc-*.whl)
  du --block-size=MB "${wheel[0]}"
  (($(stat --format=%s "${wheel[0]}") < 40000000)) || fail "the wheel has 40 MB or more"
  check_python wheel "${wheel[0]}"
}

check_pip() {
  tools/install-packages.sh
  check_python pip "git+file://$PWD@$(git rev-parse HEAD)"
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
