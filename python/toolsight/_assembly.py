"""A toolbox's parts, and the native toolbox that is made of them."""

import dataclasses
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from . import _jobs, _json, _native
from ._function import Function

Path = str | os.PathLike[str]


def read_config(config: Path | Mapping[str, Any] | None) -> dict[str, Any]:
    if config is None or isinstance(config, Mapping):
        return dict(config or {})
    with open(config, "rb") as file:
        settings: dict[str, Any] = json.loads(_native.read_config(os.fspath(config), file.read()))
    return settings


@dataclasses.dataclass
class Server:
    connect: Callable[[_native.Server], _native.Job]
    prefix: str

    def open(self) -> None:
        self.native = _native.Server()
        _jobs.run(self.connect(self.native))

    def close(self) -> None:
        _jobs.run(self.native.close())


class Assembly:
    """The native config is fixed, so a function that brings a contract takes a new native toolbox."""

    def __init__(self, settings: dict[str, Any], store: Path | bool, run: str | None) -> None:
        self.functions: dict[str, Function] = {}
        self._settings, self._location, self._is_named = settings, store, run is not None
        self._servers: list[Server] = []
        self._has_calls = False
        self._process = os.getpid()
        self._store = self._open_store()
        self._native = self._build({}, run)

    @property
    def native(self) -> _native.Toolbox:
        if self._process != os.getpid():
            self._leave_parent()
        return self._native

    def for_call(self) -> _native.Toolbox:
        self._has_calls = True
        return self.native

    def has_timeout(self, function: Function) -> bool:
        table = self._settings.get("tools", {}).get(function.name, {})
        return any("timeout" in settings for settings in (function.contract, table, self._settings))

    def add_function(self, function: Function) -> None:
        if function.signature.is_unbound:
            raise TypeError(f"{function.name} is a method; add it from an instance")
        if not function.contract or function.name in self.functions:
            self.native.add_function(function.definition)
        elif self._has_calls and self._settings.get("rules"):
            raise ValueError(f"{function.name} has a contract, so add it before the first call: rules would forget")
        else:
            self._native = self._build({**self.functions, function.name: function}, self._kept_run())
        self.functions[function.name] = function

    def add_server(self, server: Server) -> None:
        server.open()
        try:
            self.native.add_server(server.native, server.prefix)
        except ValueError:
            server.close()
            raise
        self._servers.append(server)

    def close(self) -> None:
        # A forked child that has not used the toolbox still holds its parent's servers.
        while self._servers and self._process == os.getpid():
            self._servers.pop().close()

    def _leave_parent(self) -> None:
        """Connections do not survive `fork`. The store tells the child's rules of the run so far."""
        self._process = os.getpid()
        if self._store or self._servers:
            self._store, self._is_named = self._open_store(), True
            for server in self._servers:
                server.open()
            self._native = self._build(self.functions, self._kept_run())

    def _kept_run(self) -> str | None:
        return self._native.run_id() if self._is_named or self._has_calls else None

    def _open_store(self) -> _native.Store | None:
        if self._location is False:
            return None
        return _native.Store(None if self._location is True else os.fspath(self._location), _json.dumps(self._settings))

    def _build(self, functions: Mapping[str, Function], run: str | None) -> _native.Toolbox:
        tables = dict(self._settings.get("tools", {}))
        tables |= {name: it.contract | tables.get(name, {}) for name, it in functions.items() if it.contract}
        native = _native.Toolbox(_json.dumps({**self._settings, "tools": tables}), self._store, run)
        for function in functions.values():
            native.add_function(function.definition)
        for server in self._servers:
            native.add_server(server.native, server.prefix)
        return native
