#!/usr/bin/env bash
# The cost of a small call through the Python and Node packages, against a call to a stdio MCP server in that language.
#
#   cargo build --release -p toolsight-cli -p toolsight-py -p toolsight-node
#   bench/bindings.sh target/release/toolsight [CALLS]
#
# The two libraries are taken from beside the command. The target for each ratio is 0.2.
set -euo pipefail
built=$(realpath "$(dirname "${1:?name the toolsight command}")")
calls=${2:-2000}
cd "$(dirname "$0")/.."
source .ci/tools.sh
unset TOOLSIGHT_STORE TOOLSIGHT_RUN
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

python=$(cached venv mcp==2.3.0 pytest==9.2.0)
cp -r python/toolsight "$work/"
cp "$built/libtoolsight_py.so" "$work/toolsight/_native.abi3.so"
PYTHONPATH=$work "$python/bin/python" bench/bindings.py "$calls"

modules=$(cached node_modules typescript@7.1.2 zod@4.6.7 @modelcontextprotocol/sdk@1.32.3)/node_modules
package=$work/node/node_modules/toolsight
mkdir -p "$package/native"
ln -s "$modules" "$work/node_modules"
"$modules/.bin/tsc" --project node --noCheck --outDir "$package/dist"
cp node/package.json "$package/"
cp "$built/libtoolsight_node.so" "$package/native/toolsight.node"
cp bench/bindings.mjs "$work/node/"
node "$work/node/bindings.mjs" "$calls"
