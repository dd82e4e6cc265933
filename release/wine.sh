#!/usr/bin/env bash
# wine.sh [ARGUMENT…]: builds for Windows on Debian, and runs `cargo test` with these arguments under wine.
set -euo pipefail
cd "$(dirname "$0")/.."
source release/cross.sh

target=x86_64-pc-windows-gnu
debian wine wine64 gcc-mingw-w64-x86-64-win32

# conda-forge has no standard library for this target. Cargo builds one, except for these two objects.
export RUSTC_BOOTSTRAP=1
for object in rsbegin rsend; do
  file=$RUST/lib/rustlib/$target/lib/$object.o
  mkdir -p "$(dirname "$file")"
  [ -e "$file" ] || rustc --target $target --emit=obj -o "$file" "$RUST/lib/rustlib/src/rust/library/rtstartup/$object.rs"
done
cargo_test=(cargo test --locked "-Zbuild-std=std,panic_unwind" --target "$target" --no-fail-fast)
"${cargo_test[@]}" --no-run "$@"

# Wine gets a home of its own and none of our variables, and fetches neither Mono nor Gecko.
home=$CARGO_TARGET_DIR/wine
mkdir -p "$home"
isolated=(env -i HOME="$home" PATH=/usr/bin:/bin LANG=C.UTF-8 WINEDEBUG=-all
  WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" INSTA_WORKSPACE_ROOT="Z:$PWD" INSTA_UPDATE=no PROPTEST_RNG_SEED=1)

# Wine 8 lacks the library from which Rust takes random bytes.
library=$home/.wine/drive_c/windows/system32/bcryptprimitives.dll
if [ ! -e "$library" ]; then
  "${isolated[@]}" wineboot --init
  x86_64-w64-mingw32-gcc -shared -o "$library" -x c - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *, unsigned long);
int ProcessPrng(void *bytes, unsigned long long count) { return SystemFunction036(bytes, count); }
C
fi

# Wine's services start with its first program and keep that one's output open, so no test may be the first.
trap '"${isolated[@]}" wineserver --kill' EXIT
"${isolated[@]}" wineserver --wait
"${isolated[@]}" wineserver --persistent
"${isolated[@]}" wine cmd /c exit </dev/null >/dev/null 2>&1

# Wine ends only the thread whose stack overflows, so its process seems to succeed. Its sockets are also too slow
# to carry a body past our size limit within the deadline.
skipped=(--skip an_endless_filter_gets_a_failure --skip a_body_that_is_cut_short_or_endless_is_no_answer)
runner=$(printf '"%s",' "${isolated[@]}" wine)
"${cargo_test[@]}" --config "target.$target.runner=[$runner]" "$@" -- "${skipped[@]}"
