#!/usr/bin/env bash
# Completes dist/, which holds what build.py made on each system: packs the npm tarballs, and lists the checksums.
set -euo pipefail
cd "$(dirname "$0")/../node"

npm install --ignore-scripts --no-audit --no-fund
npx --no -- tsc --noCheck
builds=()
for folder in ../dist/native/*; do
  builds+=("$(basename "$folder")=$folder")
done
node scripts/pack.js ../dist "${builds[@]}"

cd ../dist
rm -r native
sha256sum toolsight-* >SHA256SUMS
