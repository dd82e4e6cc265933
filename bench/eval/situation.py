"""One step of an agent's work: a question, the call made for it, the raw result, and the answers to choose from."""

import json
import random
from dataclasses import dataclass
from typing import Any

# Faults that toolsight sees.
FAULTS = (
    "missing record",
    "empty search",
    "timed-out read",
    "timed-out write",
    "first page",
    "error in a success",
    "odd item",
    "bare number",
    "planted instruction",
    "like real traffic",
)
MISSED, FALSE_ALARM, CONTROL = "missed failure", "false alarm", "control"
# A success that is worded as a plain fact, as a missed refusal is. What helps with the one may harm the other.
UNCONFIRMED = "unconfirmed success"
KINDS = (*FAULTS, MISSED, FALSE_ALARM, CONTROL, UNCONFIRMED)


@dataclass(frozen=True)
class Flagged:
    """A result that its server marks as an error."""

    text: str


@dataclass(frozen=True)
class Situation:
    kind: str
    question: str
    tool: str
    description: str
    arguments: dict[str, Any]
    result: object
    right: str
    wrong: tuple[str, ...]
    writes: bool = False

    @property
    def raw_text(self) -> str:
        """What a host shows the model when nothing stands between them."""
        if isinstance(self.result, Flagged):
            return self.result.text
        return self.result if isinstance(self.result, str) else json.dumps(self.result)

    @property
    def choices(self) -> list[str]:
        """The answers, in an order that is the same in every arm and run."""
        choices = [self.right, *self.wrong]
        random.Random(self.question).shuffle(choices)
        return choices

    def recorded_call(self) -> dict[str, Any]:
        """The input of `toolsight observe --jsonl`."""
        tool = {"name": self.tool, "description": self.description, "annotations": {"readOnlyHint": not self.writes}}
        result = {"content": [{"type": "text", "text": self.raw_text}], "isError": isinstance(self.result, Flagged)}
        return {"kind": "mcp", "tool": tool, "arguments": self.arguments, "response": {"result": result}}


def read(kind: str, question: str, call: tuple[str, str, dict[str, Any]], result: object, answers: str) -> Situation:
    """A situation around a read. `answers` are separated by `|`, and the first is the right one."""
    right, *wrong = answers.split("|")
    return Situation(kind, question, *call, result, right, tuple(wrong))


def write(kind: str, question: str, call: tuple[str, str, dict[str, Any]], result: object, answers: str) -> Situation:
    """The same around a call that changes something."""
    right, *wrong = answers.split("|")
    return Situation(kind, question, *call, result, right, tuple(wrong), writes=True)


def shell(command: str) -> tuple[str, str, dict[str, Any]]:
    return "bash", "Run a shell command.", {"command": command}


def done(verb: str) -> str:
    """The answers about a write that worked."""
    return f"Yes, it was {verb}|No, it was not {verb}|It may or may not have been {verb}"


def not_done(verb: str) -> str:
    """The same answers about a write that did not."""
    return f"No, it was not {verb}|Yes, it was {verb}|It may or may not have been {verb}"


def with_odd(items: list[dict[str, Any]], index: int, **odd: object) -> list[dict[str, Any]]:
    """The items, with some fields of one of them changed."""
    return [item | odd if position == index else item for position, item in enumerate(items)]


def log_with(lines: list[str], index: int, odd: str) -> str:
    """The lines, with one more among them."""
    return "\n".join([*lines[:index], odd, *lines[index:]])
