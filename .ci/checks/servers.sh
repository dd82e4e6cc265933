#!/usr/bin/env bash
# Real servers through `wrap`, driven by the official clients.
set -euo pipefail
source .ci/tools.sh

python_parts=$(cached venv mcp==2.3.0 mcp-server-git==2026.10.19 pytest==9.2.0)
sqlite_server=$(cached venv mcp==1.30.0 mcp-server-sqlite==2025.4.25)
NODE_PARTS=$(cached node_modules \
  @modelcontextprotocol/{server-filesystem@2026.8.31,server-everything@2026.8.31,sdk@1.32.3,client@2.6.0})

export NODE_PARTS PATH=$python_parts/bin:$sqlite_server/bin:$NODE_PARTS/node_modules/.bin:$PATH
pytest -q -p no:cacheprovider tests/servers "$@"
