#!/usr/bin/env bash
# Has real hosts read configs that `toolsight install` wrote, in a temporary home, with no model call.
# It installs about 800 MB, so CI does not run it. Needs npm and target/debug/toolsight.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/tools.sh

modules=${HOST_MODULES:-$(cached node_modules @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0)}
toolsight=$PWD/target/debug/toolsight
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
mkdir "$home"/{.codex,.gemini,project}
cd "$home/project"

isolated() {
  env -i HOME="$home" PATH="$modules/node_modules/.bin:$(dirname "$(command -v node)"):/usr/bin:/bin" \
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_AUTOUPDATER=1 \
    ENABLE_CLAUDEAI_MCP_SERVERS=false timeout 90 "$@" </dev/null
}

# expect PATTERN COMMAND…
expect() {
  local output
  output=$(isolated "${@:2}" 2>&1) || true
  printf '$ %s\n%s\n' "${*:2}" "$output"
  grep -qE "$1" <<<"$output" || { echo "FAILED: expected $1" && exit 1; }
}

cat >"$home/.codex/config.toml" <<TOML
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
TOML
cat >"$home/.gemini/settings.json" <<JSON
{
  "privacy": { "usageStatisticsEnabled": false },
  "telemetry": { "enabled": false },
  "general": { "enableAutoUpdate": false, "enableAutoUpdateNotification": false },
  "security": { "folderTrust": { "enabled": false } }
}
JSON
isolated claude mcp add shop -- "$toolsight" demo-server
isolated codex mcp add shop -- "$toolsight" demo-server
isolated gemini mcp add --scope user shop "$toolsight" demo-server

expect 'Changed 4 files' "$toolsight" install --yes --hook
expect '3 of 3' "$toolsight" install --check
expect 'shop: .* wrap .*Connected' claude mcp list
expect 'shop .* wrap .*enabled' codex mcp list
expect 'shop: .* wrap .*Connected' gemini mcp list
expect 'Changed 4 files' "$toolsight" uninstall --yes
expect 'shop: [^ ]* demo-server .*Connected' claude mcp list
