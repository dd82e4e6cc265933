# shellcheck shell=bash
# Puts on the PATH a Rust that can build for other systems. It comes from conda-forge, so rustup is not needed.

source .ci/tools.sh

RUST=$(cached conda rust=1.96.0 rust-src=1.96.0 rust-std-{x86_64-unknown-linux-gnu,aarch64-apple-darwin}=1.96.0)/env
CARGO_TARGET_DIR=$(realpath -m "${CARGO_TARGET_DIR:-target/cross}")
export PATH=$RUST/bin:$PATH CARGO_TARGET_DIR
