#!/usr/bin/env bash
# Builds the wheel from a Git URL, installs it outside the checkout, and runs its tests and the manual's examples on it.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/tools.sh

fail() { echo "python: $*" >&2; exit 1; }

root=$PWD
# Unoptimised and shared with the workspace, so that dependencies are not compiled again.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR MATURIN_PEP517_ARGS="--profile dev"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tools=$(cached venv mypy==2.5.0 pytest==9.2.0 requests==2.34.2 httpx==0.29.0 pydantic==2.14.4 \
  langchain==1.7.1 openai-agents==0.28.0 pydantic-ai-slim==2.82.0 fastmcp==4.2.10)

# These are the two steps of `pip install git+…`, so one build serves both ways to install.
bash .ci/snapshot.sh "$work/repository"
"$tools/bin/pip" wheel --quiet --wheel-dir "$work/dist" "git+file://$work/repository"
"$tools/bin/python" -m venv --without-pip "$work/wheel"
"$tools/bin/pip" --python "$work/wheel/bin/python" install --quiet "$work"/dist/*.whl
(cd "$work" && wheel/bin/toolsight demo --store none) >"$work/demo" || fail "the installed command fails"
grep -q 'status="partial"' "$work/demo" || fail "the installed command shows no observation"

"$tools/bin/mypy" --strict python/toolsight

# The tests run on the wheel, with the frameworks beside it.
packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
packages "$tools" >"$(packages "$work/wheel")/tools.pth"
cd "$work"
wheel/bin/python -m mypy.stubtest toolsight._native
wheel/bin/python -m pytest --quiet -p no:cacheprovider "$root/tests/python"
