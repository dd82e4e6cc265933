"""The ways in which a function states its own status."""

import dataclasses
from typing import ClassVar

from ._observation import Effect, Observation, Status


@dataclasses.dataclass(frozen=True)
class Outcome:
    """A status for a function to return, with a sentence for the model and any data."""

    status: Status
    message: str = ""
    _: dataclasses.KW_ONLY
    data: object = None
    next: str | None = None
    effect: Effect | None = None
    retry_after_s: float | None = None


class ToolError(Exception):
    """Raise this, or a subclass, to state a failure. The message is for the model."""

    status: ClassVar[Status] = "error"

    def __init__(
        self,
        message: str = "",
        *,
        data: object = None,
        next: str | None = None,
        effect: Effect | None = None,
        retry_after_s: float | None = None,
    ) -> None:
        super().__init__(message)
        self.outcome = Outcome(self.status, message, data=data, next=next, effect=effect, retry_after_s=retry_after_s)


class NotFound(ToolError):
    """The thing named does not exist."""

    status = "not_found"


class InvalidInput(ToolError):
    """The arguments are refused."""

    status = "invalid_input"


class Unauthorized(ToolError):
    """The service refused access."""

    status = "unauthorized"


class RateLimited(ToolError):
    """The service asks for fewer calls. Give its wait as `retry_after_s`."""

    status = "rate_limited"


class Timeout(ToolError):
    """The service did not answer in time."""

    status = "timeout"


class Unavailable(ToolError):
    """The service is down or cannot be reached."""

    status = "unavailable"


class ContractError(Exception):
    """A tool with `strict=True` broke its contract. The call has been made, and `observation` tells of it."""

    def __init__(self, observation: Observation) -> None:
        super().__init__(observation)
        self.observation = observation
