//! Puts the code that a proxy runs in one stretch of a release. Linux maps 64 KiB around each page that is
//! touched, so scattered code would bring in nearly the whole program.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const SCRIPT: &str = "code-order.ld";

fn main() {
    println!("cargo::rerun-if-changed={SCRIPT}");
    if variable("PROFILE") == "release" && variable("CARGO_CFG_TARGET_OS") == "linux" {
        let option = format!("-T{}/{SCRIPT}", variable("CARGO_MANIFEST_DIR"));
        if linker_takes(&option) {
            println!("cargo::rustc-link-arg-bins={option}");
        }
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Some linkers, such as mold and gold, cannot read the script.
fn linker_takes(option: &str) -> bool {
    let folder = variable("OUT_DIR");
    let source = Path::new(&folder).join("probe.rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).args(["--out-dir", &folder, "--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={option}"));
    fs::write(&source, "fn main() {}").is_ok() && rustc.output().is_ok_and(|output| output.status.success())
}
