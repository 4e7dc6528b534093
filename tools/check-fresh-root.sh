#!/usr/bin/env bash
# Runs the README's two commands on a clone of HEAD, in a fresh Debian 12 root under FOLDER.
set -euo pipefail
folder=$(realpath -m "${1:-.}")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
source tools/setup.sh
source tools/root.sh

(($# == 1)) || fail "usage: [MIRROR=URL] [SECURITY_MIRROR=URL] tools/check-fresh-root.sh FOLDER"

mkdir -p "$folder"
fresh_root "$folder" readme
git clone --quiet --no-local . "$folder/readme/root/pplc"
in_root "$folder/readme" 'cd /root/pplc; tools/quickstart.sh; tools/check.sh'
step "Both commands passed"
