"""A Python function as a tool: its definition, and one run of it."""

import asyncio
import concurrent.futures
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Mapping
from typing import Any, TypedDict

from . import _json, _types
from ._answer import MOST_ITEMS, Answer, answer_of, drained, is_pause, listed
from ._jobs import Request
from ._observation import Observation, Status
from ._outcome import ContractError, Outcome
from ._signature import Signature, source_of
from ._threads import in_thread, off_loop, run_to_end


class Options(TypedDict, total=False):
    """All but the first five are the keys of a tool's table in `toolsight.toml`, and mean the same."""

    name: str
    description: str
    read_only: bool
    idempotent: bool
    strict: bool
    timeout: float
    retries: int
    budget: int | str
    keep: str
    reminder: str
    disabled_rules: list[str]
    validate_arguments: bool
    required: list[str]
    input_schema: dict[str, Any]
    output_schema: dict[str, Any]
    empty_means: Status
    conditions: list[dict[str, str]]
    status_field: str
    status_values: dict[str, Status]
    items: str
    total: str
    cursor: str
    cursor_argument: str
    messages: dict[Status, str]
    next: dict[Status, str]
    fields: list[str]
    label: str
    units: dict[str, str]


def define(name: str, read_only: bool | None, idempotent: bool | None, **more: object) -> str:
    """A tool as an entry of an MCP `tools/list`."""
    if not isinstance(name, str):
        raise TypeError(f"a tool's name is a str, not {type(name).__name__}")
    return _json.dumps({"name": name, "annotations": {"readOnlyHint": read_only, "idempotentHint": idempotent}, **more})


class Function:
    def __init__(self, body: Callable[..., Any], options: Options) -> None:
        if not callable(body):
            raise TypeError(f"a tool is a function, not {type(body).__name__}; give a name as name=…")
        source = source_of(body)
        self.body, self.options, self.signature = body, options, Signature(body)
        self.name: str = options.get("name", getattr(source, "__name__", type(source).__name__))
        self.description = options.get("description", self.signature.description)
        own = ("name", "description", "read_only", "idempotent", "strict")
        self.contract = {key: value for key, value in options.items() if key not in own and value is not None}
        self.is_async = any(
            inspect.iscoroutinefunction(it) or inspect.isasyncgenfunction(it) for it in (source, type(source).__call__)
        )

    @functools.cached_property
    def definition(self) -> str:
        return define(
            self.name,
            self.options.get("read_only"),
            self.options.get("idempotent"),
            description=self.description,
            inputSchema=self.signature.schema,
            outputSchema=self._output_schema(),
        )

    def _output_schema(self) -> _types.Schema | None:
        """Annotations are often loose, so only a strict tool is held to its own."""
        if not self.options.get("strict") or self._returns is type(None):
            return None
        schema = _types.schema_of(self._returns)
        # Text is passed on without quotes, so "42" could not be told from 42.
        may_be_text = any("string" in option.get("type", "string") for option in schema.get("anyOf", [schema]))
        return None if may_be_text else schema

    @property
    def _returns(self) -> Any:
        return _types.bare(self.signature.hints.get("return", Any))

    def answer_for(self, value: object) -> Answer:
        if value is None and self._returns is type(None):
            return answer_of(Outcome("ok", "Done."))
        if self.options.get("strict") and self._returns is str and not isinstance(value, str | Exception | Outcome):
            return Answer.of("unreadable", f"The result must be a str, but is a {type(value).__name__}.")
        return answer_of(value)

    def enforce(self, observation: Observation) -> Observation:
        if self.options.get("strict") and observation.status == "bad_output" and observation.basis != "inferred":
            raise ContractError(observation)
        return observation


class Invocation:
    """One call of a function. `given` has the caller's own objects, and `problem` what is wrong with them."""

    def __init__(self, function: Function, given: Mapping[str, object], problem: str = "") -> None:
        self._function, self._given, self._problem = function, given, problem
        self.value: object = None

    def answer(self, request: Request, *, has_timeout: bool) -> Answer:
        if self._function.is_async:
            return run_to_end(self.answer_async(request))
        if isinstance(call := self._bind(request), Answer):
            return call
        if has_timeout:
            future = in_thread(functools.partial(_attempt, call))
            if not concurrent.futures.wait([future], request.seconds).done:
                return Answer.of("timeout", seconds=request.seconds)
            value = future.result()
        else:
            value = _attempt(call)
        if _is_pending(value):
            return run_to_end(self._finish(lambda: value, request.seconds, blocks=False))
        return self._conclude(value)

    async def answer_async(self, request: Request) -> Answer:
        if isinstance(call := self._bind(request), Answer):
            return call
        return await self._finish(call, request.seconds, blocks=not self._function.is_async)

    async def _finish(self, call: Callable[[], object], seconds: float, *, blocks: bool) -> Answer:
        try:
            async with asyncio.timeout(seconds):
                value = await off_loop(functools.partial(_attempt, call)) if blocks else _attempt(call)
                value = await _settle(value)
        except TimeoutError:
            return Answer.of("timeout", seconds=seconds)
        return self._conclude(value)

    def _bind(self, request: Request) -> Callable[[], object] | Answer:
        if self._problem:
            return Answer.of("mistyped", self._problem)
        try:
            args, kwargs = self._function.signature.bind(request.arguments, self._given)
        except (ValueError, RecursionError) as error:
            return Answer.of("mistyped", str(error))
        return functools.partial(self._function.body, *args, **kwargs)

    def _conclude(self, value: object) -> Answer:
        if isinstance(value, Exception) and is_pause(value):
            raise value
        self.value = value
        return self._function.answer_for(value)


def _attempt(call: Callable[[], object]) -> object:
    """The value or the exception. Ctrl-C, `SystemExit` and cancellation are no `Exception`, and pass."""
    try:
        return drained(call())
    except Exception as error:
        return error


def _is_pending(value: object) -> bool:
    return inspect.isawaitable(value) or isinstance(value, AsyncIterator)


async def _settle(value: object) -> object:
    try:
        if inspect.isawaitable(value):
            value = await value
        if not isinstance(value, AsyncIterator):
            return drained(value)
        items: list[object] = []
        async for item in value:
            items.append(item)
            if len(items) > MOST_ITEMS:
                break
        return listed(items)
    except Exception as error:
        return error
