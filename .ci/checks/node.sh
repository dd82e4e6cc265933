#!/usr/bin/env bash
# Type-checks the Node package, installs it from a Git URL and from its tarballs, and tests it as installed.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/tools.sh

fail() { echo "node: $*" >&2; exit 1; }

# Unoptimised and shared with the workspace, so that dependencies are not compiled again.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR TOOLSIGHT_PROFILE=dev npm_config_audit=false npm_config_fund=false npm_config_loglevel=error
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

tools=$(cached node_modules node@22.24.0 typescript@7.1.2 @types/node@22 zod@4.6.7 \
  ai@7.1.5 @ai-sdk/mcp@2.0.108 @openai/agents@0.20.0 langchain@1.6.7 @langchain/core@1.5.1 @langchain/langgraph@1.7.5 \
  @modelcontextprotocol/sdk@1.32.3 @opentelemetry/api@1 @opentelemetry/context-async-hooks@2)
system_node=$(command -v node)
export PATH=$tools/node_modules/.bin:$PATH
# Every folder under this one finds the frameworks here.
ln -s "$tools/node_modules" "$work/node_modules"
bash .ci/snapshot.sh "$work/repository"

tsc --project "$work/repository/node" --noEmit
version=$(cargo pkgid -p toolsight | sed 's/.*[#@]//')
for manifest in package.json node/package.json; do
  grep -qF "\"version\": \"$version\"" $manifest || fail "$manifest has another version than the crates"
done

# install_in FOLDER PACKAGE…: makes a project with these packages, and runs the command and the manual's examples there.
install_in() {
  mkdir "$1" && cd "$1" && echo '{"type": "module"}' >package.json
  npm install "${@:2}"
  HOME=$1 npx --no toolsight demo --store none >shown || fail "npx toolsight fails"
  grep -q 'status="partial"' shown || fail "npx toolsight shows no observation"
  cp -r "$work/repository/"{tests,docs} .
  PATH=$1/node_modules/.bin:$PATH node --test --test-reporter=spec tests/node/docs.test.mjs
}

# The only build. The tarballs are made of what it gives.
install_in "$work/from-git" "git+file://$work/repository"
cp -r node_modules/toolsight/node/{dist,native} "$work/repository/node/"
node "$work/repository/node/scripts/pack.js" "$work/tarballs" >/dev/null

install_in "$work/from-tarballs" --offline "$work"/tarballs/*.tgz
[ ! -e node_modules/toolsight/native ] || fail "the package itself holds native files"
node --test --test-reporter=spec tests/node/{observe,toolbox,frameworks,features}.test.mjs
# The library without the frameworks also runs on an older Node.
"$system_node" --test --test-reporter=dot tests/node/{observe,toolbox}.test.mjs
