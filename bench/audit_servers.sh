#!/usr/bin/env bash
# Audits public MCP servers at pinned versions, and checks each error against the server's raw answer.
# Usage: bench/audit_servers.sh [TOOLSIGHT [SERVER…]]
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/tools.sh

git_server=$(cached venv mcp==2.3.0 mcp-server-git==2026.10.19 pytest==9.2.0)
sqlite_server=$(cached venv mcp==1.30.0 mcp-server-sqlite==2025.4.25)
time_server=$(cached venv mcp-server-time==2026.10.19)
office_servers=$(cached venv mcp==1.30.0 fastmcp==2.14.7 mcp-server-duckdb==1.1.0 mcp-text-editor==1.0.2 \
  excel-mcp-server==0.1.8 office-word-mcp-server==1.1.11)
reference_servers=$(cached node_modules \
  @modelcontextprotocol/{server-filesystem@2026.8.31,server-everything@2026.8.31,sdk@1.32.3,client@2.6.0})
memory_server=$(cached node_modules @modelcontextprotocol/server-memory@2026.8.31)

for folder in "$git_server" "$sqlite_server" "$time_server" "$office_servers"; do PATH=$PATH:$folder/bin; done
for folder in "$reference_servers" "$memory_server"; do PATH=$PATH:$folder/node_modules/.bin; done
python3 bench/audit_servers.py "$(realpath "${1:-target/debug/toolsight}")" "${@:2}"
