#!/usr/bin/env bash
# Biome lints the web page's scripts and styles and checks their format. tsc checks the types in their comments.
# With --write, Biome mends what it can.
set -euo pipefail
source .ci/tools.sh

linters=$(cached node_modules @biomejs/biome@2.6.12 typescript@7.1.2)/node_modules/.bin
cd crates/toolsight-cli/src/ui
"$linters/biome" check --error-on-warnings "$@"
"$linters/tsc"
