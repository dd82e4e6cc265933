"""Drives the native call path, and runs the Python functions that it asks for."""

import asyncio
import functools
from collections.abc import Awaitable, Callable

from ._native import Answer, Job, Request
from ._threads import off_loop

# Python sees Ctrl-C only between two waits.
_WAIT_MS = 50


def _ignore(step: str) -> None:
    pass


def _wait(job: Job) -> None:
    while not job.wait(_WAIT_MS):
        pass


def run(job: Job, answer: Callable[[Request], Answer] | None = None, on_step: Callable[[str], None] = _ignore) -> str:
    """The job's result. Functions run on this thread, one after another."""
    try:
        waiting: list[Request] = []
        while True:
            result, requests, steps = job.poll()
            for step in steps:
                on_step(step)
            if result is not None:
                return result
            waiting += requests
            if waiting and answer:
                request = waiting.pop(0)
                request.reply(answer(request))
            else:
                _wait(job)
    finally:
        job.close()


async def arun(
    job: Job,
    answer: Callable[[Request], Awaitable[Answer]] | None = None,
    on_step: Callable[[str], None] = _ignore,
) -> str:
    """The job's result. Functions that are asked for together run at once, and a lone one in this very task."""
    running: dict[asyncio.Future[Answer], Request] = {}
    try:
        while True:
            result, requests, steps = job.poll()
            for step in steps:
                on_step(step)
            if result is not None:
                return result
            if not answer or not (requests or running):
                await off_loop(functools.partial(_wait, job))
            elif len(requests) == 1 and not running:
                requests[0].reply(await answer(requests[0]))
            else:
                running |= {asyncio.ensure_future(answer(request)): request for request in requests}
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                for task in done:
                    running.pop(task).reply(task.result())
    finally:
        job.close()
        for task in running:
            task.cancel()
