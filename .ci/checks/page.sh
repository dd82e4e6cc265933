#!/usr/bin/env bash
# The web page in headless Chromium, over SQLite and then over PostgreSQL.
set -euo pipefail
source .ci/tools.sh

command -v chromium >/dev/null || debian chromium
parts=$(cached venv playwright==1.66.1 pytest==9.2.0)
tests=("$parts/bin/pytest" -q -p no:cacheprovider tests/page "$@")
"${tests[@]}"
bash .ci/checks/postgres.sh "${tests[@]}"
