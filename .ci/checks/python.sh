#!/usr/bin/env bash
# Installs toolsight in each documented way and runs it outside the checkout, then checks the Python package.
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

tools=$(cached venv maturin==1.16.0 mypy==2.5.0 pytest==9.2.0 requests==2.34.2 httpx==0.29.0 pydantic==2.14.4 \
  langchain==1.7.1 openai-agents==0.28.0 pydantic-ai-slim==2.82.0 fastmcp==4.2.10)

# new_venv NAME: an environment with nothing in it.
new_venv() { "$tools/bin/python" -m venv --without-pip "$work/$1"; }
pip_into() { "$tools/bin/pip" --python "$work/$1/bin/python" install --quiet "${@:2}"; }

# runs NAME: the command that was installed there does the main job.
runs() {
  (cd "$work" && "$work/$1/bin/toolsight" demo --store none) >"$work/demo" || fail "the demo fails from $1"
  grep -q 'status="partial"' "$work/demo" || fail "the demo from $1 shows no observation"
  echo "python: the demo runs from $1"
}

new_venv wheel
"$tools/bin/maturin" build --quiet --profile dev --interpreter "$tools/bin/python" --out "$work/dist"
pip_into wheel --no-index "$work"/dist/*.whl
runs wheel

# These two install the last commit. Without incremental builds, its crates get other file names than the checkout's.
export CARGO_INCREMENTAL=0
new_venv pip-git
pip_into pip-git "git+file://$root"
runs pip-git

# cargo install replaces the checkout's binary, which other checks use.
binary=$CARGO_TARGET_DIR/debug/toolsight
[ ! -e "$binary" ] || mv "$binary" "$work/built"
cargo install --quiet --debug --locked --git "file://$root" --root "$work/cargo-git" toolsight-cli
[ ! -e "$work/built" ] || mv "$work/built" "$binary"
runs cargo-git

"$tools/bin/mypy" --strict python/toolsight

# The tests run on the wheel, with the frameworks beside it.
packages() { "$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }
packages "$tools" >"$(packages "$work/wheel")/tools.pth"
cd "$work"
wheel/bin/python -m mypy.stubtest toolsight._native
wheel/bin/python -m pytest --quiet -p no:cacheprovider "$root/tests/python"
