"""Drives the native call path, and runs the Python functions that it asks for."""

import asyncio
import functools
import json
import sys
from collections.abc import Awaitable, Callable
from typing import Any, Literal, NamedTuple

from ._answer import Answer
from ._native import Job
from ._threads import off_loop

# Python sees Ctrl-C only between two waits.
_WAIT_MS = 50

OnStep = Callable[[Any, str], None]


class Request(NamedTuple):
    """A call that has been checked and allowed, or one that a person may allow."""

    kind: Literal["call", "approval"]
    id: int
    tool: str
    arguments: str
    seconds: float
    message: str = ""
    text: str = ""


def traceparent() -> str | None:
    """The application's active OpenTelemetry span, if it has one."""
    trace = sys.modules.get("opentelemetry.trace")
    span = trace.get_current_span().get_span_context() if trace else None
    return f"00-{span.trace_id:032x}-{span.span_id:016x}-{span.trace_flags:02x}" if span and span.is_valid else None


def run(job: Job, answer: Callable[[Request], Answer] | None = None, on_step: OnStep | None = None) -> str:
    """The job's result. Functions run on this thread, one after another. If `answer` raises, the call is taken back."""
    try:
        waiting: list[Request] = []
        while True:
            result, requests = _poll(job, on_step)
            if result is not None:
                return result
            waiting += requests
            if waiting and answer:
                request = waiting.pop(0)
                _reply(job, request, answer(request))
            else:
                _wait(job)
    except Exception:
        job.pause()
        raise
    finally:
        job.close()


async def arun(job: Job, answer: Callable[[Request], Awaitable[Answer]], on_step: OnStep | None = None) -> str:
    """The same. Functions that are asked for together run at once, and a lone one in this very task."""
    running: dict[asyncio.Future[Answer], Request] = {}
    try:
        while True:
            result, requests = _poll(job, on_step)
            if result is not None:
                return result
            if not (requests or running):
                await off_loop(functools.partial(_wait, job))
            elif len(requests) == 1 and not running:
                _reply(job, requests[0], await answer(requests[0]))
            else:
                running |= {asyncio.ensure_future(answer(request)): request for request in requests}
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    _reply(job, running.pop(task), task.result())
    except Exception:
        job.pause()
        raise
    finally:
        job.close()
        for task in running:
            task.cancel()


def _poll(job: Job, on_step: OnStep | None) -> tuple[str | None, list[Request]]:
    result, events = job.poll()
    requests = []
    for event in json.loads(events) if events else ():
        if event["kind"] != "step":
            requests.append(Request(**event))
        elif on_step:
            on_step(event["step"], event["text"])
    return result, requests


def _reply(job: Job, request: Request, answer: Answer) -> None:
    job.reply(request.id, answer.head, answer.data)


def _wait(job: Job) -> None:
    while not job.wait(_WAIT_MS):
        pass
