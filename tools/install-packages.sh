#!/usr/bin/env bash
# Installs what a build needs from the system, as for `pip install .`.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh

(($# == 0)) || fail "usage: tools/install-packages.sh"
install_missing "${build_packages[@]}" "${python_packages[@]}"
