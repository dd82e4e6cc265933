"""check.py [FOLDER]: installs this system's archive, wheel and npm tarballs from a release, and uses each.

Each goes into an empty folder, which is also its home, and has no Rust on its PATH. FOLDER is dist/ by default.
"""

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

RELEASE = Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent / "dist").resolve()
IS_ARM = platform.machine().lower() in ("arm64", "aarch64")
NOT_FOUND = 'status="not_found"'


class User:
    """Somebody who has Python and Node, and nothing of ours."""

    def __init__(self, home: Path) -> None:
        folders = [it for it in os.get_exec_path() if not any(shutil.which(x, path=it) for x in ("cargo", "rustc"))]
        self.home = home
        self.env = {name: os.environ[name] for name in ("SYSTEMROOT", "COMSPEC", "PATHEXT") if name in os.environ}
        self.env |= {name: str(home) for name in ("HOME", "USERPROFILE", "TEMP")}
        self.env["PATH"] = os.pathsep.join(folders)

    def run(self, program: str | Path, *arguments: str | Path, stdin: str = "") -> str:
        found = shutil.which(program, path=self.env["PATH"]) or sys.exit(f"{program} is missing")
        done = subprocess.run(
            [found, *arguments], input=stdin, cwd=self.home, env=self.env, capture_output=True, encoding="utf-8"
        )
        if done.returncode:
            sys.exit(f"{done.args} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout


def expect(part: str, text: str) -> None:
    if part not in text:
        sys.exit(f"{part!r} is missing from:\n{text}")


def only(pattern: str) -> Path:
    files = list(RELEASE.glob(pattern))
    return files[0] if len(files) == 1 else sys.exit(f"{RELEASE} has {len(files)} files like {pattern}, and needs one")


def use_command(user: User, folder: Path) -> None:
    """Wraps a host's server, calls it as the host would, and reads the history."""
    toolsight = shutil.which("toolsight", path=folder) or sys.exit(f"{folder} has no command")
    config = user.home / ".claude.json"
    config.write_text(json.dumps({"mcpServers": {"shop": {"command": toolsight, "args": ["demo-server"]}}}))
    user.run(toolsight, "install", "--yes", "--hook")
    entry = json.loads(config.read_text())["mcpServers"]["shop"]

    def call(tool: str, **arguments: object) -> Any:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return json.loads(user.run(entry["command"], *entry["args"], stdin=json.dumps(request) + "\n"))["result"]

    expect(NOT_FOUND, call("get_contact", id=4821)["content"][0]["text"])
    expect("disk quota exceeded", call("read_server_log")["content"][0]["text"])
    expect("get_contact", user.run(toolsight, "log", "--status=not_found"))
    # jq runs in a process of its own, which each package starts in another way.
    numbers = json.loads(user.run(toolsight, "run", "--format=json", "--", sys.executable, "-c", "print([40, 2])"))
    expect("\n42\n", user.run(toolsight, "read", numbers["id"], "--jq=add"))
    expect("No problems", user.run(toolsight, "doctor"))


def use_archive(user: User) -> None:
    system = {"win32": "windows", "darwin": "darwin"}.get(sys.platform, "linux")
    shutil.unpack_archive(only(f"toolsight-*-{'aarch64' if IS_ARM else 'x86_64'}-*-{system}*"), user.home)
    use_command(user, next(user.home.glob("toolsight-*")))


def use_wheel(user: User) -> None:
    user.run(sys.executable, "-m", "venv", "venv")
    scripts = user.home / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    python = shutil.which("python", path=scripts) or sys.exit(f"{scripts} has no Python")
    user.run(python, "-m", "pip", "install", "--no-index", "--only-binary=:all:", "--find-links", RELEASE, "toolsight")
    program = "import toolsight; print(toolsight.observe('get_contact', {'error': 'No such contact'}).text)"
    expect(NOT_FOUND, user.run(python, "-c", program))
    use_command(user, scripts)


def use_npm_tarballs(user: User) -> None:
    native = only(f"toolsight-{sys.platform}-{'arm64' if IS_ARM else 'x64'}-*.tgz")
    (user.home / "package.json").write_text("{}")
    user.run("npm", "install", "--offline", "--no-audit", "--no-update-notifier", only("toolsight-[0-9]*.tgz"), native)
    program = "require('toolsight').observe('get_contact', {error: 'No such contact'}).then(it => console.log(it.text))"
    expect(NOT_FOUND, user.run("node", "--eval", program))
    use_command(user, user.home / "node_modules" / ".bin")


def main() -> None:
    sums = only("SHA256SUMS").read_text()
    for file in RELEASE.glob("toolsight-*"):
        expect(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n", sums)
    for use in (use_archive, use_wheel, use_npm_tarballs):
        # The space is one that many home folders have.
        with tempfile.TemporaryDirectory(prefix="new user ") as home:
            use(User(Path(home).resolve()))
        print(f"{use.__name__}: ok")


if __name__ == "__main__":
    main()
