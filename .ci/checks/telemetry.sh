#!/usr/bin/env bash
# Our spans at a loopback OTLP receiver, decoded with the official protobuf definitions.
set -euo pipefail
source .ci/tools.sh

parts=$(cached venv opentelemetry-{proto,sdk}==1.46.2 mcp==2.3.0 trustme==1.2.1 pytest==9.2.0)

PATH=$parts/bin:$PATH pytest -q -p no:cacheprovider tests/telemetry "$@"
