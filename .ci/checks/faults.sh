#!/usr/bin/env bash
# Floods, full disks, slow inputs and the limits at their real values, under caps on memory and processor time.
set -euo pipefail
source .ci/tools.sh

python_parts=$(cached venv pytest==9.2.0)
PATH=$python_parts/bin:$PATH pytest -q -p no:cacheprovider tests/faults "$@"
