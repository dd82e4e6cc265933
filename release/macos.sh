#!/usr/bin/env bash
# Compiles and links the command for macOS on arm64, from Linux. Nothing is run.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/cross.sh

mapfile -t packages <release/requirements.txt
PATH=$(cached venv "${packages[@]}")/bin:$PATH
target=aarch64-apple-darwin
build=(cargo-zigbuild rustc --locked --target "$target" --package toolsight-cli)
"${build[@]}" --lib

# zig has the system library, but Apple's frameworks come only with Xcode. A stand-in for each exports the names
# with its prefix that our dependencies use, so any other missing symbol still fails the link.
frameworks=$CARGO_TARGET_DIR/frameworks
for pair in CoreFoundation:CF Security:Sec SystemConfiguration:SC; do
  name=${pair%:*}
  symbols=$(LC_ALL=C grep -aohP "(?<=\x00)_k?${pair#*:}[A-Z]\w+" "$CARGO_TARGET_DIR/$target"/debug/deps/*.rlib | sort -u | paste -sd,)
  mkdir -p "$frameworks/$name.framework"
  cat >"$frameworks/$name.framework/$name.tbd" <<TBD
--- !tapi-tbd
tbd-version: 4
targets: [ arm64-macos ]
install-name: /System/Library/Frameworks/$name.framework/Versions/A/$name
exports:
  - targets: [ arm64-macos ]
    symbols: [ $symbols ]
...
TBD
done
"${build[@]}" --bin toolsight -- -L "framework=$frameworks"
