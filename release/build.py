"""Builds this system's part of a release into dist/: an archive, a wheel, and the native files for npm.

It needs Rust, Node and the packages in requirements.txt. TOOLSIGHT_PROFILE names a Cargo profile other than `dist`.
"""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DIST = ROOT / "dist"
# The oldest systems on which the files run. These are also the oldest for Node 20.
GLIBC = "2.28"
MACOS = "11.0"


def run(program: str, *arguments: str, cwd: Path = ROOT) -> str:
    found = shutil.which(program) or sys.exit(f"{program} is not on the PATH; see the top of {__file__}")
    return subprocess.run([found, *arguments], cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def settings_for(target: str, build_folder: Path) -> dict[str, str]:
    """Cargo and maturin get the same settings, so that they share one compilation."""
    if sys.platform == "win32":
        # Otherwise users would need the Visual C++ runtime.
        return {"RUSTFLAGS": "-C target-feature=+crt-static"}
    elif sys.platform == "darwin":
        return {"MACOSX_DEPLOYMENT_TARGET": MACOS}
    else:
        # zig compiles and links against an older glibc than this machine's.
        compiler = build_folder / "zig-cc"
        build_folder.mkdir(parents=True, exist_ok=True)
        zig_target = f"{platform.machine()}-linux-gnu.{GLIBC}"
        compiler.write_text(f'#!/bin/sh\nexec cargo-zigbuild zig cc -- -target {zig_target} "$@"\n')
        compiler.chmod(0o755)
        return {"CC": str(compiler), f"CARGO_TARGET_{target.upper().replace('-', '_')}_LINKER": str(compiler)}


def make_archive(name: str, command: Path) -> None:
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, name)
        folder.mkdir()
        for file in [command, ROOT / "README.md", *ROOT.glob("LICENSE-*")]:
            shutil.copy(file, folder)
        shutil.make_archive(str(DIST / name), "zip" if sys.platform == "win32" else "gztar", parent, name)


def main() -> None:
    workspace = json.loads(run("cargo", "metadata", "--no-deps", "--format-version=1"))
    version, target = workspace["packages"][0]["version"], run("rustc", "--print=host-tuple")
    if os.environ.get("GITHUB_REF_TYPE") == "tag" and os.environ["GITHUB_REF_NAME"] != f"v{version}":
        sys.exit(f"the crates have version {version}, so the tag must be v{version}")
    profile = os.environ.setdefault("TOOLSIGHT_PROFILE", "dist")
    os.environ.update(settings_for(target, Path(workspace["target_directory"])))

    # The package's `prepare` script builds the addon and the command.
    node = ROOT / "node"
    run("npm", "install", "--foreground-scripts", "--no-audit", "--no-fund", cwd=node)
    npm_platform = run("node", "--print", "require('./dist/platform.js').platformName()", cwd=node)
    shutil.copytree(node / "native", DIST / "native" / npm_platform, dirs_exist_ok=True)
    command = "toolsight.exe" if sys.platform == "win32" else "toolsight"
    make_archive(f"toolsight-{version}-{target}", node / "native" / command)

    compatibility = [f"--compatibility=manylinux_{GLIBC.replace('.', '_')}"] if sys.platform == "linux" else []
    run("maturin", "build", f"--profile={profile}", f"--out={DIST}", *compatibility)


if __name__ == "__main__":
    main()
