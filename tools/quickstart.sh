#!/usr/bin/env bash
# Installs what is missing, builds the library and the example, fits it and prints its summary.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh

(($# == 0)) || fail "usage: tools/quickstart.sh"

# shellcheck disable=SC2119 # No further packages are needed.
configure
step "Building; the first time, this takes some minutes"
cmake --build build --target schools
step "Fitting the eight schools of examples/schools.cpp"
build/bin/schools examples/schools.json
