#!/usr/bin/env bash
# Installs what is missing, builds with warnings as errors, runs the linters, and runs every test.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh

(($# == 0)) || fail "usage: tools/check.sh"

# The files with this ending, in all the folders of sources.
sources() { find bench examples include lib test tools -name "*$1" | sort; }

# Makes build/venv hold the pinned Python linters.
install_python_linters() {
  cmp -s tools/requirements.txt build/venv/requirements.txt && return
  python3 -m venv --clear build/venv
  build/venv/bin/pip install --quiet --disable-pip-version-check -r tools/requirements.txt
  cp tools/requirements.txt build/venv/
}

configure clang-format-22 clang-tidy-22 g++ graphviz python3-venv shellcheck
install_python_linters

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
sources .py | grep -v '^test/' | xargs build/venv/bin/mypy --strict --cache-dir build/mypy

step "clang-tidy"
# The glue for the peers is no part of the build: it is compiled against their headers.
sources .cpp | grep -v '^bench/suite/' | xargs python3 tools/tidy.py build

step "Tests"
ctest --preset default --parallel "$(nproc)" --no-tests=error
