"""Instructions for the model, and checks of how it has read its observations."""

import dataclasses
import json
from collections.abc import Iterable
from typing import Literal

from . import _native
from ._json import encodable
from ._observation import Observation


@dataclasses.dataclass(frozen=True)
class Note:
    learned: str | None
    missing: str | None
    next: str | None


@dataclasses.dataclass(frozen=True)
class Finding:
    """Something that a text states and the observations do not bear out. `observation` is an id."""

    kind: Literal["unsupported_value", "total_from_partial", "unconfirmed_action"]
    value: str
    message: str
    observation: str | None

    def __str__(self) -> str:
        return self.message


@dataclasses.dataclass(frozen=True)
class LooseEnd:
    """Something that a run has left open. `error` has the tool's own words, and `observation` is an id."""

    kind: Literal["unrepaired_write", "write_in_doubt", "unread_rest", "repeated_failure", "ignored_argument"]
    tool: str
    message: str
    observation: str
    error: str | None = None

    def __str__(self) -> str:
        return self.message


def instructions(*, notes: bool = False) -> str:
    """The text for a system prompt. With `notes`, it asks for a note after each result."""
    return _native.instructions(notes)


def parse_note(text: str) -> Note | None:
    """The `Learned:` / `Missing:` / `Next:` note in a model's text, if there is one."""
    fields = json.loads(_native.parse_note(encodable(text)))
    return None if fields is None else Note(**fields)


def check(text: str, task: str, observations: Iterable[Observation]) -> list[Finding]:
    """Checks a note or an answer against the task and the observations, oldest first."""
    found = _native.check(encodable(text), encodable(task), [observation.to_json() for observation in observations])
    return [Finding(**fields) for fields in json.loads(found)]
