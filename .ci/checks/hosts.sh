#!/usr/bin/env bash
# Real coding agents, each against a scripted model, in a network that has only loopback.
set -euo pipefail
source .ci/tools.sh

command -v ip >/dev/null || debian iproute2
python_parts=$(cached venv pytest==9.2.0)
# OpenCode's install script would start it with the real home folder, so no package's script is run.
# The AI SDK needs a newer Node than some systems have.
NODE_PARTS=$(cached node_modules --ignore-scripts "node-linux-$(node -p process.arch)@22.23.3" \
  @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 \
  ai@7.1.5 @ai-sdk/mcp@2.0.108)
export NODE_PARTS PYTHONDONTWRITEBYTECODE=1

# With process ids of their own, the hosts' background processes end with the tests.
isolate=(unshare --net --pid --fork --kill-child --mount-proc)
[ "$(id -u)" = 0 ] || isolate+=(--map-root-user)
"${isolate[@]}" sh -c 'ip link set lo up && "$@"; exit' - "$python_parts/bin/pytest" -q -p no:cacheprovider tests/hosts "$@"
