"""The real hosts. Each has a scratch home, an environment made from nothing, no telemetry, and a scripted model."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, ClassVar

from model import Call, Conversation, Json, Model, Step

MODULES = Path(os.environ["NODE_PARTS"], "node_modules")
NODE = next(MODULES.glob("node-linux-*/bin/node"))
PLATFORM = NODE.parents[1].name.removeprefix("node-")
TOOLSIGHT = shutil.which("toolsight") or sys.exit("build toolsight first")


class Host:
    # As `--host` spells it.
    name: ClassVar[str]
    # The file, under the home folder, that lists its MCP servers.
    config_file: ClassVar[str]

    def __init__(self, folder: Path, model: Model) -> None:
        self.model = model
        self.home, self.project = folder / "home", folder / "project"
        self.config = self.home / self.config_file
        for made in (self.config.parent, self.project, folder / "tmp"):
            made.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": f"{NODE.parent}:{Path(TOOLSIGHT).parent}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "DO_NOT_TRACK": "1",
        }
        self.set_up()

    def set_up(self) -> None:
        raise NotImplementedError

    def command(self, task: str) -> list[str | Path]:
        raise NotImplementedError

    def shell(self, command: str) -> Call:
        """A call of the built-in shell tool."""
        raise NotImplementedError

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        """A call of an MCP server's tool."""
        raise NotImplementedError

    def add_server(self, name: str, command: list[str], **settings: Any) -> None:
        self.add_entry(name, {"command": command[0], "args": command[1:], **settings})

    def add_remote(self, name: str, url: str, headers: dict[str, str]) -> None:
        self.add_entry(name, {"type": "http", "url": url, "headers": headers})

    def add_entry(self, name: str, entry: Json, key: str = "mcpServers") -> None:
        config = json.loads(self.config.read_text())
        config.setdefault(key, {})[name] = entry
        write_json(self.config, config)

    def run(self, *script: Step, task: str = "Do the task.", options: tuple[str, ...] = ()) -> Conversation:
        """Has the host work on one task, in which the model makes these calls."""
        conversation = self.model.start(list(script))
        done = self.execute(*self.command(task), *options)
        conversation.output = done.stdout + done.stderr
        assert done.returncode == 0 and len(conversation.results) == len(script), conversation.output
        return conversation

    def toolsight(self, *arguments: str | Path, code: int = 0) -> str:
        """Runs toolsight as this host's user, and returns its stdout."""
        done = self.execute(TOOLSIGHT, *arguments)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout

    def execute(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            env=self.env,
            cwd=self.project,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )


def write_json(path: Path, value: Json) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2) + "\n")


def toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)


class ClaudeCode(Host):
    name, config_file = "claude-code", ".claude.json"

    def set_up(self) -> None:
        write_json(self.config, {})
        self.allowed = ["Bash", "Read", "Edit", "Write"]
        switches = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER"]
        self.env |= dict.fromkeys(switches, "1") | {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "none",
            "CLAUDE_CODE_TMPDIR": self.env["TMPDIR"],
            "ENABLE_CLAUDEAI_MCP_SERVERS": "false",
        }

    def command(self, task: str) -> list[str | Path]:
        allowed = self.allowed + [f"mcp__{name}" for name in json.loads(self.config.read_text()).get("mcpServers", {})]
        program = MODULES / f"@anthropic-ai/claude-code-{PLATFORM}/claude"
        return [program, "-p", task, "--permission-mode", "default", "--allowedTools", ",".join(allowed)]

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        return Call(f"mcp__{server}__{tool}", arguments)


class Codex(Host):
    """Codex with the one bundled model that calls tools directly."""

    name, config_file = "codex", ".codex/config.toml"
    model_name = "gpt-5.5"
    sandbox = "danger-full-access"

    def set_up(self) -> None:
        settings = {
            "model": self.model_name,
            "model_provider": "scripted",
            "model_providers.scripted": {"name": "scripted", "base_url": f"{self.model.url}/v1"},
            "check_for_update_on_startup": False,
            "analytics.enabled": False,
            "feedback.enabled": False,
            "features": {"plugins": False, "apps": False, "daemon_auto_start": False},
        }
        self.config.write_text("".join(f"{key} = {toml(value)}\n" for key, value in settings.items()))

    def command(self, task: str) -> list[str | Path]:
        options = ["--skip-git-repo-check", "--sandbox", self.sandbox, "--dangerously-bypass-hook-trust"]
        return [NODE, MODULES / "@openai/codex/bin/codex.js", "exec", "--strict-config", *options, task]

    def add_remote(self, name: str, url: str, headers: dict[str, str]) -> None:
        self.add_entry(name, {"url": url, "http_headers": headers})

    def add_entry(self, name: str, entry: Json, key: str = "mcp_servers") -> None:
        entry = {**entry, "default_tools_approval_mode": "approve"}
        lines = "".join(f"{setting} = {toml(value)}\n" for setting, value in entry.items())
        self.config.write_text(f"{self.config.read_text()}\n[{key}.{name}]\n{lines}")

    def shell(self, command: str) -> Call:
        return Call("exec_command", {"cmd": command, "login": False})

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        return Call(tool, arguments, namespace=f"mcp__{server}")


class CodexScripts(Codex):
    """Codex in code mode, where the model calls tools from JavaScript."""

    model_name = "gpt-6.2-sol"

    def script(self, source: str) -> Call:
        return Call("exec", source)

    def shell(self, command: str) -> Call:
        return self.script(f"text(await tools.exec_command({json.dumps(super().shell(command).arguments)}))")

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        return self.script(f"text(await tools.mcp__{server}__{tool}({json.dumps(arguments)}))")


class Gemini(Host):
    name, config_file = "gemini", ".gemini/settings.json"

    def set_up(self) -> None:
        settings = {
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
        }
        write_json(self.config, settings)
        self.env |= {
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_API_KEY": "none",
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            # It would start itself a second time, with a larger heap.
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def command(self, task: str) -> list[str | Path]:
        return [NODE, MODULES / "@google/gemini-cli/bundle/gemini.js", "-m", "gemini-2.5-flash", "--yolo", "-p", task]

    def shell(self, command: str) -> Call:
        return Call("run_shell_command", {"command": command})

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        return Call(f"mcp_{server}_{tool}", arguments)


class OpenCode(Host):
    name, config_file = "opencode", ".config/opencode/opencode.json"

    def set_up(self) -> None:
        provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{self.model.url}/v1"}}
        settings = {
            "$schema": "https://opencode.ai/config.json",
            "autoupdate": False,
            "share": "disabled",
            "model": "scripted/m",
            "provider": {"scripted": provider | {"models": {"m": {}}}},
        }
        write_json(self.config, settings)
        # Without these, it tries to install its plugin package at each start.
        package = {"dependencies": {"@opencode-ai/plugin": "*"}}
        (self.config.parent / "node_modules").mkdir()
        write_json(self.config.parent / "package.json", package)
        write_json(self.config.parent / "package-lock.json", {"packages": {"": package}})
        switches = ["AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "CLAUDE_CODE"]
        self.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}

    def command(self, task: str) -> list[str | Path]:
        return [MODULES / f"opencode-{PLATFORM}/bin/opencode", "run", task]

    def add_server(self, name: str, command: list[str], **settings: Any) -> None:
        self.add_entry(name, {"type": "local", "command": command, **settings})

    def add_remote(self, name: str, url: str, headers: dict[str, str]) -> None:
        self.add_entry(name, {"type": "remote", "url": url, "headers": headers})

    def add_entry(self, name: str, entry: Json, key: str = "mcp") -> None:
        super().add_entry(name, entry, key)

    def shell(self, command: str) -> Call:
        return Call("bash", {"command": command, "description": "A step of the task"})

    def mcp(self, server: str, tool: str, **arguments: Any) -> Call:
        return Call(f"{server}_{tool}", arguments)


HOSTS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "codex-scripts": CodexScripts,
    "gemini": Gemini,
    "opencode": OpenCode,
}
