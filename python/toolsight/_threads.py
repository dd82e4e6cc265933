"""Bridges between threads and event loops."""

import asyncio
import concurrent.futures
import contextvars
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


def in_thread(work: Callable[[], T]) -> concurrent.futures.Future[T]:
    """Each piece of work gets a daemon thread. A pool's would be used up by calls that hang, and delay the exit."""
    future: concurrent.futures.Future[T] = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="toolsight", daemon=True).start()
    return future


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.wrap_future(in_thread(work))


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine from sync code, also where a loop is running already, as in a notebook."""

    def run() -> T:
        # With a factory, the thread's current loop is left as it was.
        with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
            return runner.run(work)

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return in_thread(run).result()
    return run()
