"""Asking a person about a call, for a rule with `ask`."""

import asyncio
import dataclasses
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

from ._answer import Answer
from ._jobs import Request
from ._threads import off_loop, run_to_end


@dataclasses.dataclass(frozen=True)
class Question:
    """A call that a rule allows only if a person does. `message` is the rule's, and `text` the whole question."""

    tool: str
    arguments: Any
    message: str
    text: str

    def __str__(self) -> str:
        return self.text


Approver = Callable[[Question], bool | Awaitable[bool]]


def ask(approver: Approver | None, request: Request) -> Answer:
    given = approver(_question(request)) if approver else None
    return run_to_end(_in_time(given, request)) if inspect.isawaitable(given) else _answer(given)


async def ask_async(approver: Approver | None, request: Request) -> Answer:
    async def decide() -> object:
        given = await off_loop(lambda: approver(_question(request))) if approver else None
        return await given if inspect.isawaitable(given) else given

    return await _in_time(decide(), request)


async def _in_time(given: Awaitable[object], request: Request) -> Answer:
    try:
        return _answer(await asyncio.wait_for(given, request.seconds))
    except TimeoutError:
        return Answer.of("paused")


def _question(request: Request) -> Question:
    return Question(request.tool, json.loads(request.arguments), request.message, request.text)


def _answer(given: object) -> Answer:
    """Only `True` approves, since the text "no" is true to Python too."""
    return Answer.of("approval", is_given=None if given is None else given is True)
