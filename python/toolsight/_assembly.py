"""A toolbox's parts, kept so that a forked child can make its own native toolbox of them."""

import json
import os
import warnings
from collections.abc import Mapping
from typing import Any

from . import _jobs, _json, _native
from ._approval import Approver
from ._function import Function

Path = str | os.PathLike[str]


def read_config(config: Path | Mapping[str, Any] | None) -> dict[str, Any]:
    if config is None or isinstance(config, Mapping):
        return dict(config or {})
    with open(config, "rb") as file:
        settings: dict[str, Any] = json.loads(_native.read_config(os.fspath(config), file.read()))
    return settings


class Assembly:
    def __init__(
        self, settings: dict[str, Any], store: Path | bool | None, run: str | None, approver: Approver | None
    ) -> None:
        self.functions: dict[str, Function] = {}
        self.approver = approver
        self._settings, self._store = settings, store
        self._servers: list[str] = []
        self._open(run)

    @property
    def native(self) -> _native.Toolbox:
        if self._process != os.getpid():
            self._leave_parent()
        return self._native

    def has_timeout(self, function: Function) -> bool:
        table = self._settings.get("tools", {}).get(function.name, {})
        return any("timeout" in settings for settings in (function.contract, table, self._settings))

    def add_function(self, function: Function) -> None:
        if function.signature.is_unbound:
            raise TypeError(f"{function.name} is a method; add it from an instance")
        self.native.add_function(function.definition, _json.dumps(function.contract))
        self.functions[function.name] = function

    def add_server(self, server: str) -> None:
        _jobs.run(self.native.add_server(server))
        self._servers.append(server)

    def start_servers(self) -> None:
        """Starts those that the config names. One that fails leaves the others in use."""
        for problem in json.loads(_jobs.run(self.native.start_servers())):
            warnings.warn(f"toolsight: {problem}", RuntimeWarning, stacklevel=3)

    def close(self) -> None:
        # A forked child that has not used the toolbox still holds its parent's servers.
        if self._process == os.getpid():
            _jobs.run(self._native.close())
            self._servers.clear()

    def _open(self, run: str | None) -> None:
        self._process = os.getpid()
        self._native = _native.Toolbox(_json.dumps({"settings": self._settings, "store": self._store, "run": run}))

    def _leave_parent(self) -> None:
        """Connections do not survive `fork`. The store tells the child's rules of the run so far."""
        self._process = os.getpid()
        store = os.environ.get("TOOLSIGHT_STORE") if self._store is None else self._store
        if (store and store != "none") or self._servers or self._settings.get("servers"):
            self._open(self._native.run_id())
            for function in list(self.functions.values()):
                self.add_function(function)
            self.start_servers()
            for server in self._servers:
                _jobs.run(self._native.add_server(server))
