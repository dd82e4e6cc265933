#!/usr/bin/env bash
# MCP over HTTP: the official conformance suite, and the official clients and servers in each mix of transports.
set -euo pipefail
source .ci/tools.sh

# The reference server is only in the SDK's source package.
source_package() {
  "$python_parts/bin/pip" download --quiet --no-deps --no-binary "${2%%==*}" --dest "$1" "$2" &&
    tar -xzf "$1"/*.tar.gz -C "$1" --strip-components 1
}

debian openssl
python_parts=$(cached venv mcp==2.3.0 pytest==9.2.0)
SDK_SOURCE=$(cached source_package mcp==2.3.0)
# The suite needs a newer Node than some systems have.
NODE_PARTS=$(cached node_modules node@22.23.3 \
  @modelcontextprotocol/{conformance@0.2.0-alpha.12,sdk@1.32.3,client@2.6.0})

export SDK_SOURCE NODE_PARTS PATH=$python_parts/bin:$NODE_PARTS/node_modules/.bin:$PATH
PYTHONDONTWRITEBYTECODE=1 pytest -q -p no:cacheprovider tests/conformance "$@"
