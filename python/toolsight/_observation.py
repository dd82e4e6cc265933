"""What a call gives, and a list of those."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict

from . import _json, _native

Status = Literal[
    "ok",
    "partial",
    "empty",
    "not_found",
    "invalid_input",
    "unauthorized",
    "denied",
    "rate_limited",
    "timeout",
    "unavailable",
    "bad_output",
    "error",
]
Effect = Literal["none", "applied", "unknown"]
ModelApi = Literal["anthropic", "openai_chat", "openai_responses", "gemini"]


class ErrorInfo(TypedDict):
    code: str
    message: str
    details: Any


class Counts(TypedDict):
    unit: str
    total: int | None
    returned: int | None
    shown: int | None


@dataclasses.dataclass(frozen=True, repr=False)
class Observation:
    """What happened in one call. The fields are those of the JSON form, and `str()` gives the text form."""

    version: int
    id: str
    tool: str
    arguments: Any
    status: Status
    ok: bool
    message: str | None
    next: str | None
    retryable: bool
    retry_after_s: float | None
    effect: Effect
    basis: Literal["protocol", "contract", "inferred"]
    rule: str | None
    error: ErrorInfo | None
    counts: Counts | None
    cursor: str | None
    warnings: list[str]
    data: Any
    text: str
    elapsed_ms: float | None
    timestamp: str

    def to_text(self) -> str:
        """What the model reads."""
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, with every key."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def to_json(self) -> str:
        """The JSON form on one line, with the tool's numbers as it wrote them."""
        return vars(self).get("_source") or _json.dumps(self.to_dict())

    def to_message(self, api: ModelApi, call_id: str = "") -> dict[str, Any]:
        """The answer to the model's call `call_id`, in the shape that this API takes."""
        message: dict[str, Any] = json.loads(_native.tool_result(self.to_json(), api, call_id))
        return message

    @staticmethod
    def from_json(text: str) -> Observation:
        """Loads the JSON form, or raises `ValueError`."""
        return of_native(_native.load(_json.encodable(text)))

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> Observation:
        return Observation.from_json(_json.dumps(fields))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"Observation(tool={self.tool!r}, status={self.status!r}, id={self.id!r})"

    def __hash__(self) -> int:
        return hash(self.id)


def of_native(source: str) -> Observation:
    try:
        fields = json.loads(source)
    except (RecursionError, ValueError):
        fields = json.loads(_native.flattened(source))
    observation = Observation(**fields)
    # Not a field, so that `dataclasses.replace` leaves it behind.
    vars(observation)["_source"] = source
    return observation


class History(list[Observation]):
    """Observations, oldest first."""

    def filter(self, keeps: Callable[[Observation], object]) -> History:
        return History(observation for observation in self if keeps(observation))

    def successful(self) -> History:
        return self.filter(lambda observation: observation.ok)

    def failed(self) -> History:
        return self.filter(lambda observation: not observation.ok)

    def slower_than(self, seconds: float) -> History:
        return self.filter(lambda observation: (observation.elapsed_ms or 0) > seconds * 1000)

    def render(self, budget: int | str = 6000) -> str:
        """One text within a budget of tokens, bytes (`"8000b"`) or `"none"`. The oldest data goes first."""
        return _native.render([observation.to_json() for observation in self], str(budget))
