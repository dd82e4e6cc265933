#!/usr/bin/env bash
# macos.sh [ARGUMENT…]: compiles and links the command and the tests for macOS on arm64, from Linux. Nothing is run.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/cross.sh

mapfile -t packages <release/requirements.txt
PATH=$(cached venv "${packages[@]}")/bin:$PATH

cargo-zigbuild test --locked --no-run --target aarch64-apple-darwin "$@"
