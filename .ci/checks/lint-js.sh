#!/usr/bin/env bash
# Biome lints all scripts and styles and checks their format. tsc checks the types in the web page's comments.
# With --write, Biome mends what it can.
set -euo pipefail
source .ci/tools.sh

linters=$(cached node_modules @biomejs/biome@2.6.12 typescript@7.1.2)/node_modules/.bin
"$linters/biome" check --error-on-warnings "$@"
"$linters/tsc" --project crates/toolsight-cli/src/ui
