"""An agent's tools behind one `call`."""

import asyncio
import copy
import inspect
import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, TypeVar, Unpack

from . import _approval, _jobs, _json
from ._agent import AgentOptions, Report, Session
from ._aiecs import ToolObservation
from ._answer import Answer
from ._assembly import Assembly, Path, read_config
from ._function import Invocation, Options
from ._jobs import Request
from ._native import Job
from ._native import Toolbox as NativeToolbox
from ._observation import History, ModelApi, Observation, of_native
from ._outcome import Outcome
from ._reading import LooseEnd
from ._threads import run_to_end
from ._tool import Tool, function_of

F = TypeVar("F", bound=Callable[..., Any])
Arguments = Mapping[str, object] | str | None


class _Calls:
    """Runs the functions that one job asks for, and puts its questions to the approver."""

    def __init__(self, assembly: Assembly, arguments: Arguments = None) -> None:
        self._assembly = assembly
        self._given = arguments if isinstance(arguments, Mapping) else {}
        self.last: Invocation | None = None

    def answer(self, request: Request) -> Answer:
        if request.kind == "approval":
            return _approval.ask(self._assembly.approver, request)
        function = self._assembly.functions[request.tool]
        self.last = Invocation(function, self._given)
        return self.last.answer(request, has_timeout=self._assembly.has_timeout(function))

    async def answer_async(self, request: Request) -> Answer:
        if request.kind == "approval":
            return await _approval.ask_async(self._assembly.approver, request)
        self.last = Invocation(self._assembly.functions[request.tool], self._given)
        return await self.last.answer_async(request)


class Toolbox:
    """Functions, MCP servers and a config's declared tools, with that config's contracts and rules.

    Args:
        tools: Functions, with or without `@tool`.
        config: The path of a `toolsight.toml`, or the same settings as a dict.
        store: Where calls are kept: a file, a `postgres://` URL, or `True` for the usual file. The default is
            `TOOLSIGHT_STORE`, or else to hold only what was cut, in memory. `False` keeps nothing to read back.
        budget: The most that one observation may take: tokens, bytes (`"8000b"`) or `"none"`.
        timeout: The seconds that a call may take.
        run: The run's id, by default `TOOLSIGHT_RUN`. Processes that share it and the store are one run to the rules.
        approve: Asks a person about a call that a rule with `ask` does not allow. Without it, the call is denied.
        keep_history: Whether observations are added to `history`, which grows for as long as the toolbox lives.
    """

    def __init__(
        self,
        tools: Iterable[Callable[..., Any]] = (),
        *,
        config: Path | Mapping[str, Any] | None = None,
        store: Path | bool | None = None,
        budget: int | str | None = None,
        timeout: float | None = None,
        run: str | None = None,
        approve: _approval.Approver | None = None,
        keep_history: bool = True,
    ) -> None:
        given = {key: value for key, value in (("budget", budget), ("timeout", timeout)) if value is not None}
        self._assembly = Assembly(read_config(config) | given, store, run, approve)
        self._choose_run: Callable[[NativeToolbox], NativeToolbox] | None = None
        self._adding = threading.Lock()
        self._keeps_history = keep_history
        self.history = History()
        """Every observation so far. Clear it when you like: the rules and the store keep their own."""
        for tool in tools:
            self.add(tool)
        self._assembly.start_servers()

    @property
    def run_id(self) -> str:
        return self._native.run_id()

    def for_run(self, run_id: str) -> Self:
        """The same tools for one conversation, with its own rules' memory, loose ends, read-back and `history`."""
        return self._view(lambda native: native.for_run(_json.to_text(run_id)))

    def loose_ends(self) -> list[LooseEnd]:
        """What the run has left open so far, such as a write that failed and was not made good."""
        return [LooseEnd(**fields) for fields in json.loads(self._native.loose_ends())]

    def add(self, tool: F, /, **options: Unpack[Options]) -> F:
        """Adds a function, and returns it unchanged. The options are those of `toolsight.tool`."""
        with self._adding:
            self._assembly.add_function(function_of(tool, options))
        return tool

    def add_methods(self, name: str, instance: object, /, **options: Unpack[Options]) -> None:
        """Adds each public method of an object as the tool `name.method`."""
        for method, _ in inspect.getmembers(type(instance), lambda it: inspect.isroutine(it) or isinstance(it, Tool)):
            if not method.startswith("_"):
                named: Options = {**options, "name": f"{name}.{method}"}
                self.add(getattr(instance, method), **named)

    def add_server(
        self,
        server: Sequence[Path] | str,
        /,
        *,
        prefix: str = "",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Adds the tools of an MCP server, given as a command's words or as a URL. Raises `ConnectionError`."""
        place: dict[str, object]
        if isinstance(server, str):
            place = {"url": server, "headers": list((headers or {}).items())}
        else:
            place = {"command": list(server), "env": list((env or {}).items()), "directory": cwd}
        with self._adding:
            self._assembly.add_server(_json.dumps({"prefix": prefix, **place}))

    def tools(self, api: ModelApi | Literal["mcp"] = "mcp") -> list[dict[str, Any]]:
        """The tools as a model should see them: the value of `tools` in a request to this API."""
        tools: list[dict[str, Any]] = json.loads(self._native.tools(api))
        return tools

    def call(self, name: str, arguments: Arguments = None) -> Observation:
        """Makes one call, with a dict or the model's own JSON. An unknown name gives an observation too."""
        return self._call(name, arguments, _Calls(self._assembly, arguments))

    async def acall(self, name: str, arguments: Arguments = None) -> Observation:
        """The same, on this event loop. A sync function runs on a thread, so that it cannot block the loop."""
        return self._keep(await self._acall(name, arguments, _Calls(self._assembly, arguments)))[0]

    def call_many(self, calls: Iterable[tuple[str, Arguments]]) -> list[Observation]:
        """Makes several calls at once. Their observations keep their order, also in the history."""
        return run_to_end(self.acall_many(calls))

    async def acall_many(self, calls: Iterable[tuple[str, Arguments]]) -> list[Observation]:
        pending = [self._acall(name, arguments, _Calls(self._assembly, arguments)) for name, arguments in calls]
        return self._keep(*await asyncio.gather(*pending))

    def execute(
        self, tool_name: str, operation: str | None = None, parameters: Mapping[str, object] | None = None
    ) -> ToolObservation:
        """Makes a call as aiecs does: of the tool `tool_name.operation`, or with `operation` as an argument."""
        name, arguments = self._resolve(tool_name, operation, parameters)
        calls = _Calls(self._assembly, arguments)
        return _as_aiecs(self._call(name, arguments, calls), calls, tool_name, parameters)

    async def aexecute(
        self, tool_name: str, operation: str | None = None, parameters: Mapping[str, object] | None = None
    ) -> ToolObservation:
        name, arguments = self._resolve(tool_name, operation, parameters)
        calls = _Calls(self._assembly, arguments)
        return _as_aiecs(self._keep(await self._acall(name, arguments, calls))[0], calls, tool_name, parameters)

    def run_agent(self, task: str, model: str, **options: Unpack[AgentOptions]) -> Report:
        """Lets a model, such as `"ollama:qwen3"`, work on a task with these tools, and checks what it says."""
        session = Session(model, options, self._remember)
        job = self._native.run_agent(_json.encodable(task), session.settings, _jobs.traceparent())
        return session.report(_jobs.run(job, _Calls(self._assembly).answer, session.follow))

    async def arun_agent(self, task: str, model: str, **options: Unpack[AgentOptions]) -> Report:
        session = Session(model, options, self._remember)
        job = self._native.run_agent(_json.encodable(task), session.settings, _jobs.traceparent())
        return session.report(await _jobs.arun(job, _Calls(self._assembly).answer_async, session.follow))

    def close(self) -> None:
        """Stops the MCP servers, and waits until they are gone. What `for_run` gives leaves them running."""
        if not self._choose_run:
            self._assembly.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def _native(self) -> NativeToolbox:
        return self._choose_run(self._assembly.native) if self._choose_run else self._assembly.native

    def _view(self, choose_run: Callable[[NativeToolbox], NativeToolbox]) -> Self:
        view = copy.copy(self)
        view._choose_run, view.history = choose_run, History()
        return view

    def _start(self, name: str, arguments: Arguments) -> Job:
        return self._native.call(_json.to_text(name), _json.arguments(arguments), _jobs.traceparent())

    def _call(self, name: str, arguments: Arguments, calls: _Calls) -> Observation:
        return self._keep(of_native(_jobs.run(self._start(name, arguments), calls.answer)))[0]

    async def _acall(self, name: str, arguments: Arguments, calls: _Calls) -> Observation:
        return of_native(await _jobs.arun(self._start(name, arguments), calls.answer_async))

    def _remember(self, *observations: Observation) -> None:
        if self._keeps_history:
            self.history.extend(observations)

    def _keep(self, *observations: Observation) -> list[Observation]:
        self._remember(*observations)
        functions = self._assembly.functions
        return [functions[it.tool].enforce(it) if it.tool in functions else it for it in observations]

    def _resolve(
        self, name: str, operation: str | None, parameters: Mapping[str, object] | None
    ) -> tuple[str, Mapping[str, object] | None]:
        if not operation:
            return name, parameters
        names = {tool["name"] for tool in self.tools()}
        if name in names and f"{name}.{operation}" not in names:
            return name, {**(parameters or {}), "operation": operation}
        return f"{name}.{operation}", parameters


def _as_aiecs(
    observation: Observation, calls: _Calls, tool_name: str, parameters: Mapping[str, object] | None
) -> ToolObservation:
    """Code written for aiecs expects the function's own value, and not what a model is shown of it."""
    record = ToolObservation.from_observation(observation)
    record.tool_name, record.parameters = tool_name, dict(parameters or {})
    if observation.ok and calls.last:
        value = calls.last.value
        record.result = value.data if isinstance(value, Outcome) else value
    return record
