"""`observe` and `@tool`, which need no toolbox and remember nothing between calls."""

from __future__ import annotations

import copy
import functools
import types
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any, Generic, ParamSpec, Protocol, TypeVar, Unpack, overload

from . import _jobs, _json, _native
from ._answer import answer_of, drained
from ._function import Function, Invocation, Options, define
from ._observation import Observation, of_native

P = ParamSpec("P")
R_co = TypeVar("R_co", covariant=True)
_Pending = Coroutine[Any, Any, Observation]


def _alone(name: str, contract: Mapping[str, object]) -> _native.Toolbox:
    """A toolbox for one tool, which keeps nothing."""
    settings = {"tools": {name: contract}} if contract else {}
    return _native.Toolbox(_json.dumps({"settings": settings, "store": False})).forgetful()


_PLAIN = _alone("", {})


def observe(
    tool_name: str, result: object, arguments: Mapping[str, object] | None = None, **options: Unpack[Options]
) -> Observation:
    """Judges a value, an exception, an HTTP response or a finished process. It takes a contract as `tool` does."""
    definition = define(tool_name, options.pop("read_only", None), options.pop("idempotent", None))
    toolbox = _alone(tool_name, options) if options else _PLAIN
    try:
        result = drained(result)
    except Exception as error:
        result = error
    job = toolbox.observe(definition, _json.dumps(arguments or {}))
    return of_native(_jobs.run(job, lambda request: answer_of(result)))


class Tool(Generic[P, R_co]):
    """A function whose calls give an `Observation`, also for bad arguments. `function` is the original."""

    def __init__(self, function: Callable[P, Any], options: Options) -> None:
        self._function = Function(function, options)
        # A mistake in the options is reported where they are written.
        _alone(self.name, self._function.contract)
        functools.update_wrapper(self, function, updated=())

    @property
    def name(self) -> str:
        return self._function.name

    @property
    def description(self) -> str:
        return self._function.description

    @property
    def input_schema(self) -> dict[str, Any]:
        return copy.deepcopy(self._function.signature.schema)

    @property
    def function(self) -> Callable[P, Any]:
        return self._function.body

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> R_co:
        call: Callable[..., Any] = self._call_async if self._function.is_async else self._call
        result: R_co = call(*self._function.signature.name_arguments(args, kwargs))
        return result

    def _call(self, given: Mapping[str, object], problem: str) -> Observation:
        invocation = Invocation(self._function, given, problem)
        answer = functools.partial(invocation.answer, has_timeout="timeout" in self._function.contract)
        return self._function.enforce(of_native(_jobs.run(self._start(given), answer)))

    async def _call_async(self, given: Mapping[str, object], problem: str) -> Observation:
        invocation = Invocation(self._function, given, problem)
        return self._function.enforce(of_native(await _jobs.arun(self._start(given), invocation.answer_async)))

    def _start(self, given: Mapping[str, object]) -> _native.Job:
        return self._toolbox.call(self.name, _json.arguments(given), _jobs.traceparent())

    @functools.cached_property
    def _toolbox(self) -> _native.Toolbox:
        toolbox = _alone(self.name, self._function.contract)
        toolbox.add_function(self._function.definition, "{}")
        return toolbox

    def __get__(self, instance: object, owner: type | None = None) -> Tool[..., R_co]:
        if instance is None or not self._function.signature.is_unbound:
            return self
        return Tool(types.MethodType(self._function.body, instance), self._function.options)

    def __reduce__(self) -> str:
        """Pickled by name, as a function is."""
        return str(vars(self).get("__qualname__", self.name))

    def __repr__(self) -> str:
        return f"<tool {self.name}>"


def function_of(tool: Callable[..., Any], options: Options) -> Function:
    """What a toolbox runs for a tool or a plain function. `options` outrank the tool's own."""
    if isinstance(tool, Tool):
        return Function(tool.function, tool._function.options | options)
    return Function(tool, options)


class _Decorator(Protocol):
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, function: Callable[P, Coroutine[Any, Any, Any] | AsyncIterator[Any]], /
    ) -> Tool[P, _Pending]: ...
    @overload
    def __call__(self, function: Callable[P, object], /) -> Tool[P, Observation]: ...


@overload
def tool(  # type: ignore[overload-overlap]
    function: Callable[P, Coroutine[Any, Any, Any] | AsyncIterator[Any]], /, **options: Unpack[Options]
) -> Tool[P, _Pending]: ...
@overload
def tool(function: Callable[P, object], /, **options: Unpack[Options]) -> Tool[P, Observation]: ...
@overload
def tool(**options: Unpack[Options]) -> _Decorator: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> Any:
    """Makes a sync or async function a tool, with a schema from its signature and its docstring.

    `read_only` and `idempotent` say what is safe to repeat, and `strict` raises `ContractError` where a result
    breaks the return annotation or the contract. Other options are the keys of a tool's table in the config.
    """
    return functools.partial(tool, **options) if function is None else Tool(function, options)
