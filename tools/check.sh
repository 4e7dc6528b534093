#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, runs the linters, and runs every test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh

(($# == 0)) || fail "usage: tools/check.sh"

# The files with this ending, in all the folders of sources.
sources() { find bench examples include lib python test tools -name "*$1" | sort; }

# Makes build/venv hold the pinned Python packages. uv unpacks torch several times faster than pip.
install_python_packages() {
  cmp -s tools/requirements.txt build/venv/requirements.txt && return
  step "Installing Python packages"
  python3 -m venv --clear build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check uv==0.14.0
  build/venv/bin/uv pip install --quiet --no-cache --python build/venv -r tools/requirements.txt
  cp tools/requirements.txt build/venv/
}

install_missing "${build_packages[@]}" "${python_packages[@]}" \
  clang-format-22 clang-tidy-22 g++ graphviz libmpich-dev mpich shellcheck
install_python_packages
step "Configuring"
cmake --preset default --log-level=WARNING -DPPL_MPI=ON -DPPL_PYTHON=ON \
  "-DPython_EXECUTABLE=$PWD/build/venv/bin/python"

step "Building"
cmake --build build

step "clang-format"
{ sources .cpp && sources .h; } | xargs clang-format-22 --dry-run --Werror

step "shellcheck"
sources .sh | xargs shellcheck --external-sources .ci/run

step "ruff"
sources .py | xargs build/venv/bin/ruff check --no-cache
sources .py | xargs build/venv/bin/ruff format --no-cache --diff

step "mypy"
sources .py | grep -Ev '^(python|test)/' |
  xargs build/venv/bin/mypy --strict --no-site-packages --cache-dir build/mypy
# The built package has the stub of its library.
(cd build/python && ../venv/bin/mypy --config-file ../../pyproject.toml --cache-dir mypy -p pplc)

step "clang-tidy"
# The glue for the peers is no part of the build: it is compiled against their headers.
sources .cpp | grep -v '^bench/suite/' | xargs python3 tools/tidy.py build

step "Tests"
ctest --preset default --parallel "$(nproc)" --no-tests=error
