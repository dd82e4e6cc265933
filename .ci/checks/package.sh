#!/usr/bin/env bash
# Packages the crates, then builds and runs a new crate, outside the checkout, on the packaged library.
set -euo pipefail
cd "$(dirname "$0")/../.."

fail() { echo "package: $*" >&2; exit 1; }

# Shared with the workspace, so that dependencies are not compiled again.
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target}")
export CARGO_TARGET_DIR
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

crates=(toolsight-core toolsight toolsight-cli)
version=$(cargo pkgid -p toolsight | sed 's/.*[#@]//')
cargo package --quiet --no-verify --allow-dirty --exclude-lockfile "${crates[@]/#/--package=}"
for crate in "${crates[@]}"; do
  mkdir "$work/$crate"
  # With fresh times, since cargo would otherwise take an earlier build for this one.
  tar -xzmf "$CARGO_TARGET_DIR/package/$crate-$version.crate" -C "$work/$crate" --strip-components=1
  [ -s "$work/$crate/README.md" ] || fail "$crate has no README.md"
  for licence in LICENSE-MIT LICENSE-APACHE; do
    cmp --quiet "$licence" "$work/$crate/$licence" || fail "$crate has no $licence"
  done
done

mkdir -p "$work/user/src"
cp Cargo.lock "$work/user/"
cp "$work/toolsight/examples/toolbox.rs" "$work/user/src/main.rs"
cd "$work/user"
cat >Cargo.toml <<TOML
[package]
name = "toolsight-user"
edition = "2024"

[dependencies]
toolsight = "$version"

[patch.crates-io]
toolsight = { path = "../toolsight" }
toolsight-core = { path = "../toolsight-core" }

[profile.dev]
debug = false
TOML

cargo tree --quiet --edges normal,build --prefix none | cut -d' ' -f1 | sort -u >compiled
grep -qx toolsight-core compiled || fail "the list of dependencies is not complete"
if grep -E '^(toolsight-cli|clap|axum|askama|pyo3)|postgres' compiled; then
  fail "the library alone compiles these parts of the command, the web page or PostgreSQL"
fi

cargo run --quiet >output 2>errors || { cat errors >&2; fail "the new crate does not build or run"; }
statuses=$(sed -n 's/^<observation [^>]*status="\([a-z_]*\)".*/\1/p' output | xargs)
[ "$statuses" = "not_found rate_limited error timeout" ] || fail "wrong statuses: $(cat output)"
grep -qx 'No contact with id 4821.' output || fail "the contract's message is missing: $(cat output)"
echo "package: a new crate runs on the packaged library, with $(wc -l <compiled) crates in all"
