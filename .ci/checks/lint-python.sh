#!/usr/bin/env bash
# ruff on all Python, and mypy on the benchmarks and release scripts. The package's own types are checked beside its tests.
set -euo pipefail
source .ci/tools.sh

linters=$(cached venv ruff==0.17.8 mypy==2.5.0)
"$linters/bin/ruff" check .
"$linters/bin/ruff" format --check .
"$linters/bin/mypy" --strict --ignore-missing-imports bench
"$linters/bin/mypy" --strict release
