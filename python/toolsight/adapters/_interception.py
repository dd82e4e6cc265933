"""What the adapters share: a call that a framework makes, between toolsight's checks and its observation."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from .. import _approval, _jobs, _json
from .._answer import Answer, answer_of, is_pause, raised
from .._function import define
from .._observation import Observation, of_native
from .._outcome import Outcome
from .._toolbox import Toolbox


class Interceptor:
    """A toolbox in front of a framework's tools. `own_tools` are the toolbox's, such as the one that reads back."""

    def __init__(self, toolbox: Toolbox | None) -> None:
        self.toolbox = toolbox or Toolbox(keep_history=False)
        self.own_tools = {tool["name"]: tool for tool in self.toolbox.tools("anthropic")}

    def conversation(self, key: object, *, is_lasting: bool) -> Toolbox:
        """`is_lasting` says that the key is the same in every turn. A toolbox with a run of its own stays in it."""
        if self.toolbox._choose_run:
            return self.toolbox
        return self.toolbox._view(lambda native: native.for_conversation(_json.to_text(key), is_lasting))


class FrameworkCall:
    """One call of a framework's tool. Each adapter says how to read its results, and which exceptions it needs."""

    def __init__(
        self,
        toolbox: Toolbox,
        name: str,
        arguments: object,
        schema: Mapping[str, Any] | None,
        *,
        read_only: bool | None = None,
        idempotent: bool | None = None,
        approver: _approval.Approver | None = None,
    ) -> None:
        definition = define(name, read_only, idempotent, inputSchema=schema)
        self._job = toolbox._native.intercept(definition, _json.arguments(arguments or {}), _jobs.traceparent())
        self._approver = toolbox._assembly.approver or approver
        self._passing: Exception | None = None
        self.result: Any = None
        """What the tool returned or raised, or `None` if the call was refused."""

    def read(self, result: Any) -> object:
        """What is judged of a value or an exception."""
        return result

    def pauses(self, error: Exception) -> bool:
        """Whether the framework will make this call again, so that it does not count."""
        return is_pause(error)

    def passes(self, error: Exception) -> bool:
        """Whether the framework acts on this failure itself. It is then recorded, and raised again."""
        return False

    def run(self, invoke: Callable[[], object]) -> Observation:
        def answer(request: _jobs.Request) -> Answer:
            if request.kind == "approval":
                return _approval.ask(self._approver, request)
            try:
                result = invoke()
            except Exception as error:
                return self._answer_error(error)
            return self._answer(result)

        return self._conclude(_jobs.run(self._job, answer))

    async def arun(self, invoke: Callable[[], Awaitable[object]]) -> Observation:
        async def answer(request: _jobs.Request) -> Answer:
            if request.kind == "approval":
                return await _approval.ask_async(self._approver, request)
            try:
                result = await invoke()
            except Exception as error:
                return self._answer_error(error)
            return self._answer(result)

        return self._conclude(await _jobs.arun(self._job, answer))

    def _answer(self, result: object) -> Answer:
        self.result = result
        try:
            return answer_of(self.read(result))
        except Exception:
            # The call has been made, so it must be answered even if the framework cannot write its value.
            return answer_of(result)

    def _answer_error(self, error: Exception) -> Answer:
        if self.pauses(error):
            raise error
        if self.passes(error):
            self._passing = error
            return raised(error, passes=True)
        return self._answer(error)

    def _conclude(self, observation: str) -> Observation:
        if self._passing:
            raise self._passing
        return of_native(observation)


def of_blocks(texts: list[str], attachments: int, *, has_failed: bool = False) -> object:
    """What is judged of content blocks. Images and the like follow the observation unchanged."""
    if has_failed:
        return Answer.of("failed", "\n".join(texts))
    return Outcome("ok", "The result is attached.") if attachments and not any(texts) else "\n".join(texts)
