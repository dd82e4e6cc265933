"""Takes values and exceptions apart for the classifier. Other libraries' types are known by their shape."""

import dataclasses
import datetime
import itertools
import math
import os
import subprocess
from collections.abc import Iterator
from typing import Any

from ._json import dumps, encodable, to_text
from ._outcome import Outcome, ToolError

MOST_ITEMS = 1_000_000
_MOST_CAUSES = 3
# The exceptions by which LangGraph and pydantic-ai stop a call that they will make again.
_PAUSES = {"GraphBubbleUp", "ApprovalRequired", "CallDeferred"}


@dataclasses.dataclass(slots=True)
class Answer:
    """What the native side is told: a JSON object that says what kind of answer it is, and the data."""

    head: str
    data: bytes

    @staticmethod
    def of(kind: str, data: str | bytes = b"", **details: object) -> "Answer":
        return Answer(dumps({"kind": kind, **details}) if details else f'{{"kind":"{kind}"}}', _bytes(data))


def is_pause(error: BaseException) -> bool:
    return any(base.__name__ in _PAUSES for base in type(error).__mro__)


def drained(value: object) -> object:
    """The items of an iterator, and any other value as it is. This runs the tool's code, which may raise."""
    if not isinstance(value, Iterator) or hasattr(value, "read"):
        return value
    return listed(list(itertools.islice(value, MOST_ITEMS + 1)))


def listed(items: list[object]) -> object:
    if len(items) <= MOST_ITEMS:
        return items
    return Outcome("partial", f"Only the first {MOST_ITEMS:,} items were read.", data=items[:MOST_ITEMS])


def answer_of(value: object) -> Answer:
    try:
        if isinstance(value, Answer):
            return value
        if isinstance(value, Exception):
            return _of_exception(value)
        if isinstance(value, BaseException):
            raise value
        if isinstance(value, Outcome):
            return _of_outcome(value)
        if isinstance(value, subprocess.CompletedProcess):
            return _of_process(value.args, value.returncode, None, value)
        return _of_response(value) or Answer.of("text", to_text(value))
    except Exception as error:
        return Answer.of("unreadable", f"The {type(value).__name__} cannot be written as JSON: {describe(error)}")


def describe(error: BaseException) -> str:
    try:
        message = encodable(str(error))
    except Exception:
        message = ""
    return f"{type(error).__name__}: {message}" if message else type(error).__name__


def _of_outcome(outcome: Outcome) -> Answer:
    wait: object = outcome.retry_after_s
    if isinstance(wait, datetime.timedelta):
        wait = wait.total_seconds()
    try:
        # Often a Retry-After header, passed on as it came.
        seconds = float(str(wait))
    except ValueError:
        seconds = math.nan
    return Answer.of(
        "stated",
        "" if outcome.data is None else to_text(outcome.data),
        has_data=outcome.data is not None,
        status=to_text(outcome.status),
        message=to_text(outcome.message),
        next=None if outcome.next is None else to_text(outcome.next),
        effect=None if outcome.effect is None else to_text(outcome.effect),
        retry_after_s=seconds if math.isfinite(seconds) else None,
    )


def _of_exception(error: Exception) -> Answer:
    while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    if isinstance(error, ToolError):
        # A subclass may have skipped our `__init__`.
        return _of_outcome(vars(error).get("outcome") or Outcome(error.status, str(error)))
    if isinstance(error, subprocess.CalledProcessError):
        return _of_process(error.cmd, error.returncode, None, error)
    if isinstance(error, subprocess.TimeoutExpired):
        return _of_process(error.cmd, None, error.timeout, error)
    response = _attribute(error, "response", None)
    # An exception beside a healthy response is about something else, such as its body.
    if _status_code(response) >= 400 and (answer := _of_response(response)):
        return answer
    if hasattr(error, "hdrs") and isinstance(code := _attribute(error, "code", None), int):  # urllib
        return _of_http("", _attribute(error, "url", ""), code, error.hdrs, _attribute(error, "read", bytes)())
    return raised(error)


def raised(error: BaseException, *, passes: bool = False) -> Answer:
    """An exception by its class and its words. `passes` says that it goes on to a framework, which may retry."""
    text = "\nCaused by ".join(map(describe, _with_causes(error)))
    return Answer.of("raised", text, classes=[base.__name__ for base in type(error).__mro__], passes=passes)


def _with_causes(error: BaseException) -> list[BaseException]:
    chain = [error]
    while (cause := chain[-1].__cause__) and len(chain) <= _MOST_CAUSES:
        chain.append(cause)
    if isinstance(error, BaseExceptionGroup):
        chain.extend(error.exceptions[:_MOST_CAUSES])
    return chain


def _of_process(command: Any, code: int | None, timed_out_after_s: float | None, streams: Any) -> Answer:
    is_line = isinstance(command, str | bytes | os.PathLike)
    words = [encodable(os.fsdecode(word)) for word in ([command] if is_line else command)]
    # One string with spaces in it can only have been run by a shell.
    argv = ["sh", "-c", *words] if is_line and " " in words[0] else words
    # A negative code stands for a signal.
    ending = {"signal": -code} if code and code < 0 else {"exit_code": code}
    stdout = _bytes(streams.stdout)
    output = stdout + _bytes(streams.stderr)
    return Answer.of(
        "command", output, argv=argv, timed_out_after_s=timed_out_after_s, stderr_from=len(stdout), **ending
    )


def _of_response(response: Any) -> Answer | None:
    """A response of `requests`, `httpx` or a library that follows them."""
    status = _status_code(response)
    if not (status and hasattr(response, "headers") and hasattr(type(response), "raise_for_status")):
        return None
    body = _attribute(response, "content", None)
    if body is None and hasattr(response, "read"):
        try:
            body = response.read()
        except Exception:
            # A stream that is closed or async cannot be read here, but a failure's status still stands.
            if status < 400:
                raise
    method = _attribute(_attribute(response, "request", None), "method", "")
    return _of_http(method, _attribute(response, "url", ""), status, response.headers, body)


def _of_http(method: object, url: object, status: int, headers: Any, body: Any) -> Answer:
    pairs = [(to_text(name), to_text(value)) for name, value in (headers or {}).items()]
    address = encodable(str(url or ""))
    return Answer.of("http", _bytes(body), method=to_text(method or ""), url=address, status=status, headers=pairs)


def _status_code(response: object) -> int:
    status = _attribute(response, "status_code", None)
    return status if isinstance(status, int) and 100 <= status < 1000 else 0


def _attribute(value: object, name: str, default: object) -> Any:
    """Properties of HTTP libraries raise errors of their own for what is not set."""
    try:
        return getattr(value, name)
    except Exception:
        return default


def _bytes(data: str | bytes | None) -> bytes:
    return data.encode("utf-8", "backslashreplace") if isinstance(data, str) else bytes(data or b"")
