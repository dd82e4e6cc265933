"""A stand-in for aiecs's `ToolObservation`, without its dependency on pydantic."""

import copy
import dataclasses
import datetime
import json
from collections.abc import Mapping
from typing import Any, Self

from . import _json
from ._answer import Answer
from ._observation import Observation
from ._tool import observe

_TRUTHS = {
    **dict.fromkeys((True, "1", "true", "t", "yes", "y", "on"), True),
    **dict.fromkeys((False, "0", "false", "f", "no", "n", "off"), False),
}


@dataclasses.dataclass(init=False)
class ToolObservation:
    """A call as aiecs records it. Unknown keys are ignored, and a wrong value raises `ValueError`."""

    tool_name: str
    parameters: dict[str, Any]
    result: Any
    success: bool
    error: str | None
    execution_time_ms: float | None
    timestamp: str

    def __init__(self, /, **fields: Any) -> None:
        def checked(name: str, kind: Any, default: object = None) -> Any:
            if not isinstance(value := fields.get(name, default), kind):
                raise ValueError(f"{name} cannot be {value!r}" if name in fields else f"{name} is required")
            return value

        self.tool_name = checked("tool_name", str)
        self.parameters = dict(checked("parameters", Mapping, {}))
        self.result = fields.get("result")
        success = checked("success", int | float | str)
        if (truth := _TRUTHS.get(success.lower() if isinstance(success, str) else success)) is None:
            raise ValueError(f"success cannot be {success!r}")
        self.success = truth
        self.error = checked("error", str | None)
        elapsed = fields.get("execution_time_ms")
        self.execution_time_ms = None if elapsed is None else float(elapsed)
        if self.execution_time_ms is not None and not self.execution_time_ms >= 0:
            raise ValueError("execution_time_ms must be at least 0")
        self.timestamp = checked("timestamp", str, datetime.datetime.now(datetime.UTC).replace(tzinfo=None).isoformat())

    def to_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def to_text(self) -> str:
        status, outcome = ("SUCCESS", f"Result: {self.result}") if self.success else ("FAILURE", f"Error: {self.error}")
        elapsed = [] if self.execution_time_ms is None else [f"Execution time: {self.execution_time_ms:.2f}ms"]
        call = [f"Tool: {self.tool_name}", f"Parameters: {self.parameters}"]
        return "\n".join([*call, f"Status: {status}", outcome, *elapsed, f"Timestamp: {self.timestamp}"])

    def to_observation(self) -> Observation:
        """Judges the call. A result of `{}` is then `empty`, and an error inside a success is a failure."""
        result = self.result if self.success else Answer.of("raised", self.error or "", classes=[])
        observation = observe(self.tool_name, result, self.parameters)
        moment = _in_utc(self.timestamp)
        timestamp = f"{moment.isoformat()}Z" if moment else observation.timestamp
        return dataclasses.replace(observation, elapsed_ms=self.execution_time_ms, timestamp=timestamp)

    @classmethod
    def from_observation(cls, observation: Observation) -> Self:
        """`success` is the observation's `ok`, and `result` the data that it shows."""
        arguments, moment = observation.arguments, _in_utc(observation.timestamp)
        return cls(
            tool_name=observation.tool,
            parameters=arguments if isinstance(arguments, dict) else {"arguments": arguments},
            result=observation.data if observation.ok else None,
            success=observation.ok,
            error=observation.error["message"] if observation.error else None,
            execution_time_ms=observation.elapsed_ms,
            timestamp=moment.isoformat() if moment else observation.timestamp,
        )

    # The methods that the original has from pydantic.

    def model_dump(self, *, mode: str = "python", exclude_none: bool = False) -> dict[str, Any]:
        fields = json.loads(_json.dumps(self)) if mode == "json" else self.to_dict()
        return {name: value for name, value in fields.items() if value is not None or not exclude_none}

    def model_dump_json(self, *, indent: int | None = None, exclude_none: bool = False) -> str:
        fields = self.model_dump(mode="json", exclude_none=exclude_none)
        return json.dumps(fields, indent=indent, separators=None if indent else (",", ":"), ensure_ascii=False)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        return type(self)(**{**(copy.deepcopy(self) if deep else self).to_dict(), **(update or {})})

    @classmethod
    def model_validate(cls, fields: Mapping[str, Any] | Self) -> Self:
        return cls(**fields) if isinstance(fields, Mapping) else fields

    @classmethod
    def model_validate_json(cls, text: str | bytes) -> Self:
        return cls(**json.loads(text))


def _in_utc(timestamp: str) -> datetime.datetime | None:
    """The time in UTC, with no zone. aiecs allows any string, and means UTC where it names no zone."""
    try:
        moment = datetime.datetime.fromisoformat(timestamp)
        return moment.astimezone(datetime.UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
