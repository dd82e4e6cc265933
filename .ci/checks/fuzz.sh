#!/usr/bin/env bash
# Keeps the fuzz targets formatted and compiling. Cargo would check every dependency anew for their crate, whose
# features differ, so clippy is given the libraries that it has already checked for the workspace.
set -euo pipefail

cargo fmt --manifest-path fuzz/Cargo.toml --check

libraries=$(cargo clippy --locked --workspace --all-targets --quiet --message-format=json -- -D warnings | python3 -c '
import json, sys
for message in map(json.loads, sys.stdin):
    name, files = message.get("target", {}).get("name"), message.get("filenames", [])
    if name in sys.argv and len(files) == 1 and message["target"]["kind"] == ["lib"] and not message["profile"]["test"]:
        print(f"--extern={name}={files[0]}")
' anyhow clap encoding_rs http memchr regex reqwest serde_json shlex tempfile tokio toml_edit toolsight toolsight_core)
mapfile -t externs <<<"$libraries"

out=$(mktemp -d)
trap 'rm -r "$out"' EXIT
check() {
  clippy-driver --edition=2024 --emit=metadata --out-dir="$out" -D warnings -L "$out" \
    -L "dependency=$(dirname "${externs[0]#--extern=*=}")" "${externs[@]}" "$@"
}

# It stands in for libFuzzer's entry point, which takes a C++ build.
check --crate-type=lib --crate-name=libfuzzer_sys - <<'RUST'
#[macro_export]
macro_rules! fuzz_target {
    ($target:expr) => { #[unsafe(no_mangle)] pub fn fuzz(input: &[u8]) { let target: fn(&[u8]) = $target; target(input) } };
}
RUST
check --crate-type=lib --crate-name=toolsight_fuzz fuzz/src/lib.rs
for target in fuzz/targets/*.rs; do
  check --extern=libfuzzer_sys --extern=toolsight_fuzz "$target"
done
