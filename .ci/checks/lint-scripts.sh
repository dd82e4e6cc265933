#!/usr/bin/env bash
# Lints the workflows with actionlint, and the shell scripts with ShellCheck.
set -euo pipefail
source .ci/tools.sh

PATH=$(cached conda actionlint=1.7.12)/env/bin:$PATH
command -v shellcheck >/dev/null || debian shellcheck

actionlint .github/workflows/*.yml
shellcheck --external-sources .ci/run .ci/*.sh .ci/checks/*.sh bench/*.sh release/*.sh
