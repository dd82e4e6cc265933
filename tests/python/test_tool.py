import asyncio
import contextvars
import dataclasses
import datetime
import enum
import functools
import sqlite3
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest
from toolsight import ContractError, Outcome, Toolbox, tool

user = contextvars.ContextVar("user")


class Size(enum.Enum):
    SMALL = "small"


@dataclasses.dataclass
class Line:
    sku: str
    size: Size = Size.SMALL
    parts: list["Line"] = dataclasses.field(default_factory=list)


class Address(pydantic.BaseModel):
    city: str


class Customer(pydantic.BaseModel):
    address: Address


class Filter(TypedDict):
    since: datetime.date
    tag: NotRequired[str]


@tool
def add(a: int, b: int = 1) -> int:
    return a + b


def test_the_schema_comes_from_the_signature():
    @tool
    def search(query: Annotated[str, "Words"], order: Literal["new", "old"], limit: int = pydantic.Field(5, ge=1)): ...

    assert search.input_schema == {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Words"},
            "order": {"type": "string", "enum": ["new", "old"]},
            "limit": {"type": "integer", "minimum": 1, "default": 5},
        },
        "required": ["query", "order"],
        "additionalProperties": False,
    }


@pytest.mark.parametrize(
    "section",
    [
        "Args:\n    query (str): Words to\n        look for.\n    limit: How many.",
        "Parameters\n----------\nquery : str\n    Words to\n    look for.\nlimit : int\n    How many.",
        ":param query: Words to\n    look for.\n:type query: str\n:param int limit: How many.",
    ],
)
def test_descriptions_come_from_the_docstring(section):
    def search(query, limit): ...

    search.__doc__ = f"Finds pages.\n\n{section}\n"
    assert tool(search).description == "Finds pages."
    assert tool(search).input_schema["properties"] == {
        "query": {"description": "Words to look for."},
        "limit": {"description": "How many."},
    }


def test_a_models_arguments_become_the_annotated_types():
    got = []

    def order(lines: list[Line], customer: Customer | None, price: Decimal, where: Filter, tags: set[str], /):
        got.extend([lines, customer, str(price), where, tags])

    Toolbox([order]).call(
        "order",
        """{"lines": [{"sku": "a", "size": "small", "parts": [{"sku": "b"}]}], "price": 19.90, "tags": ["x"],
            "customer": {"address": {"city": "Oslo"}}, "where": {"since": "2026-01-02"}}""",
    )
    customer, where = Customer(address=Address(city="Oslo")), {"since": datetime.date(2026, 1, 2)}
    assert got == [[Line("a", Size.SMALL, [Line("b")])], customer, "19.90", where, {"x"}]


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), (("x",), {}), ((1, 2, 3), {}), ((1,), {"a": 1}), ((1,), {"c": 1}), ((None,), {})]
)
def test_bad_arguments_are_an_observation(args, kwargs):
    observation = add(*args, **kwargs)
    assert (observation.status, observation.effect) == ("invalid_input", "none")


def test_a_value_that_cannot_be_converted_is_named():
    @tool
    def book(day: datetime.date): ...

    observation = book("soon")
    assert (observation.status, observation.effect) == ("invalid_input", "none")
    assert "day" in observation.text


def test_a_number_sent_as_text_is_repaired():
    assert add("2", b=3).data == 5


def test_it_runs_on_the_callers_thread_with_the_callers_objects():
    @tool
    def query(db: sqlite3.Connection, rows: list[int], unknown: "Absent" = None) -> None:  # noqa: F821
        rows.append(db.execute("select 7").fetchone()[0])

    rows = []
    assert query(sqlite3.connect(":memory:"), rows).status == "ok"
    assert rows == [7]


def test_a_timeout_keeps_the_context_and_leaves_the_effect_open():
    release = threading.Event()
    user.set("ada")
    assert tool(lambda: user.get(), name="whoami", timeout=60)().data == "ada"
    observation = tool(lambda: release.wait(), name="issue_refund", timeout=0.05)()
    release.set()
    assert (observation.status, observation.effect, observation.retryable) == ("timeout", "unknown", False)


def test_an_async_function_runs_in_the_callers_task_and_is_cancelled_at_its_deadline():
    tasks = []

    @tool(timeout=0.05)
    async def hang():
        try:
            await asyncio.Event().wait()
        finally:
            tasks.append(asyncio.current_task())

    async def main():
        assert (await hang()).status == "timeout"
        assert tasks == [asyncio.current_task()]

    asyncio.run(main())


def test_cancellation_passes_through():
    async def main():
        started = asyncio.Event()

        @tool
        async def hang():
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(hang())
        await started.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("options", [{}, {"timeout": 60}])
def test_interruptions_pass_through(interruption, options):
    @tool(**options)
    def stop():
        raise interruption

    with pytest.raises(interruption):
        stop()


def test_only_what_is_safe_is_retried():
    attempts = []

    def flaky():
        attempts.append(1)
        if len(attempts) % 2:
            raise ConnectionResetError
        return "fine"

    assert (tool(flaky, read_only=True, retries=1)().status, len(attempts)) == ("ok", 2)
    assert (tool(flaky, retries=1)().status, len(attempts)) == ("unavailable", 3)


def test_strict_raises_on_a_broken_contract_alone():
    def get_line(result) -> Line:
        return result

    def get_name() -> str:
        return None

    assert tool(get_line)({"id": 1}).status == "ok"
    assert tool(get_line, strict=True)(Line("a", parts=[Line("b")])).status == "ok"
    assert tool(get_line, strict=True)(KeyError("a")).status == "error"
    for broken in ({"id": 1}, Outcome("finished")):
        with pytest.raises(ContractError) as raised:
            tool(get_line, strict=True)(broken)
        assert raised.value.observation.status == "bad_output"
    with pytest.raises(ContractError):
        tool(get_name, strict=True)()


def test_a_wrong_option_is_refused_at_once():
    with pytest.raises(ValueError, match="empty_means"):
        tool(empty_mean="not_found")(lambda: 1)


def test_methods_partials_and_generators():
    class Shop:
        stock = 3

        @tool
        def count(self, extra: int):
            return self.stock + extra

    async def pages():
        yield 1

    def rows():
        yield 1
        raise TimeoutError

    assert Shop().count(1).data == Toolbox([Shop().count]).call("count", {"extra": 1}).data == 4
    assert tool(functools.partial(add.function, 2))().data == 3
    assert asyncio.run(tool(pages)()).data == [1]
    assert tool(rows)().status == "timeout"


def test_many_threads():
    toolbox = Toolbox([add])
    with ThreadPoolExecutor(16) as pool:
        results = pool.map(lambda a: (add(a).data, toolbox.call("add", {"a": a}).data), range(200))
    assert list(results) == [(a + 1, a + 1) for a in range(200)]
    assert len(toolbox.history) == 200


def test_a_value_that_one_member_of_a_union_takes_is_not_refused_by_another():
    @dataclasses.dataclass
    class Point:
        x: int

    @tool
    def plan(when: Literal["auto"] | datetime.date, size: float | Size = 1.0, where: Point | Mapping[str, int] = None):
        return {"types": [type(value).__name__ for value in (when, size, where)]}

    assert plan("auto", 3, {"y": 1}).data == {"types": ["str", "int", "dict"]}
    assert plan("2026-01-02", 1.5, {"x": 1}).data == {"types": ["date", "float", "Point"]}
    assert plan("soon").status == "invalid_input"
