import collections
import dataclasses
import datetime
import enum
import json
import pickle
import socket
import sqlite3
import subprocess
import sys
import threading
import urllib.error
import urllib.request
import uuid
from decimal import Decimal
from pathlib import Path, PurePosixPath

import httpx
import pydantic
import pytest
import requests
import toolsight
from toolsight import Observation, Outcome, observe


class Colour(enum.Enum):
    RED = "red"


@dataclasses.dataclass
class Order:
    day: datetime.date
    price: Decimal


class Account(pydantic.BaseModel):
    name: str
    password: pydantic.SecretStr


class Mute:
    def __init__(self):
        self.token = "s3cret"


class MissingFile(FileNotFoundError):
    pass


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


def circular():
    value = {"name": "a"}
    value["self"] = value
    return value


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ({"id": 1}, "ok"),
        (0, "ok"),
        (False, "ok"),
        ({}, "empty"),
        ([], "empty"),
        (set(), "empty"),
        (None, "empty"),
        (b"", "empty"),
        ("Error: connection refused", "unavailable"),
        ({"items": [1, 2], "has_more": True}, "partial"),
        (KeyError("timeout"), "error"),
        (KeyError(429), "error"),
        (FileNotFoundError(2, "No such file or directory", "rate limit.txt"), "error"),
        (MissingFile("No such file"), "error"),
        (PermissionError(), "unauthorized"),
        (TimeoutError(), "timeout"),
        (ConnectionResetError(), "unavailable"),
        (socket.gaierror(-2, "Name or service not known"), "unavailable"),
        (ValueError("eleven"), "error"),
        (ValueError("No such user"), "not_found"),
        (json.JSONDecodeError("Expecting value", "", 0), "bad_output"),
        (ModuleNotFoundError("No module named 'crm'"), "error"),
        (RuntimeError("boom"), "error"),
        (Unprintable(), "error"),
        (sqlite3.OperationalError("database is locked"), "unavailable"),
        (ExceptionGroup("tasks", [TimeoutError()]), "timeout"),
        (requests.ReadTimeout(), "timeout"),
        (requests.ConnectionError(), "unavailable"),
        (httpx.ConnectError("x"), "unavailable"),
        (httpx.ReadTimeout(""), "timeout"),
        (httpx.Response(404), "not_found"),
        (toolsight.NotFound("No contact with id 7."), "not_found"),
        (Outcome("done"), "bad_output"),
    ],
    ids=lambda it: it if isinstance(it, str) else type(it).__name__,
)
def test_status(value, status):
    assert observe("get_thing", value).status == status


@pytest.mark.parametrize(
    ("value", "data"),
    [
        (Order(datetime.date(2026, 1, 2), Decimal("19.90")), {"day": "2026-01-02", "price": "19.90"}),
        (Account(name="a", password="s3cret"), {"name": "a", "password": "**********"}),
        (10**30, 10**30),
        ([float("nan"), float("-inf")], ["NaN", "-Infinity"]),
        ("a\udc80b", "a\\udc80b"),
        (["a\udc80b"], ["a\udc80b"]),
        ({3, 1, 2}, [1, 2, 3]),
        (Colour.RED, "red"),
        ([uuid.UUID(int=1), PurePosixPath("/a")], ["00000000-0000-0000-0000-000000000001", "/a"]),
        ({(1, 2): 1, Colour.RED: 2}, {"[1, 2]": 1, "red": 2}),
        ("é".encode(), "é"),
        (b"\xff\x00", {"bytes": 2, "base64": "/wA="}),
        (circular(), {"name": "a", "self": "[circular]"}),
        ([Mute()], ["<Mute object>"]),
        (collections.deque([1]), [1]),
        (iter([1, 2]), [1, 2]),
    ],
    ids=lambda it: type(it).__name__,
)
def test_data(value, data):
    observation = observe("get_thing", value)
    assert (observation.status, observation.data) == ("ok", data)


def test_numbers_and_depths_that_python_will_not_read_are_text():
    assert observe("count", [10**5000]).data == ["1" + "0" * 5000]
    assert observe("count", 10**5000).data == "1" + "0" * 5000
    deep = []
    for _ in range(100_000):
        deep = [deep]
    assert observe("get_tree", deep).status == "bad_output"


@pytest.mark.parametrize("library", [requests, httpx])
def test_http_responses_and_their_errors(library, site):
    site.replies += [(429, {"Retry-After": "7"}, "Slow down"), (200, {}, '{"id": 1}')]
    limited = library.get(site.url)
    with pytest.raises((requests.HTTPError, httpx.HTTPStatusError)) as raised:
        limited.raise_for_status()
    for observation in (observe("fetch", limited), observe("fetch", raised.value)):
        assert (observation.status, observation.retry_after_s, observation.basis) == ("rate_limited", 7, "protocol")
    assert observe("fetch", library.get(site.url)).data == {"id": 1}


def test_an_error_of_urllib(site):
    site.replies.append((403, {}, "No entry"))
    with pytest.raises(urllib.error.HTTPError) as raised:
        urllib.request.urlopen(site.url)
    observation = observe("fetch", raised.value)
    assert (observation.status, observation.data) == ("unauthorized", "No entry")


def test_processes():
    failing = [sys.executable, "-c", "import sys; sys.exit('permission denied')"]
    assert observe("run", subprocess.run(failing, capture_output=True)).status == "unauthorized"
    assert observe("run", subprocess.run("echo hi", shell=True, capture_output=True, text=True)).data.strip() == "hi"
    assert observe("run", subprocess.CalledProcessError(-9, ["build"])).ok is False
    assert observe("run", subprocess.TimeoutExpired(["build"], 2)).status == "timeout"


def test_a_stated_wait():
    observation = observe("search", toolsight.RateLimited("Too many searches.", retry_after_s=30))
    assert (observation.status, observation.retry_after_s, observation.basis) == ("rate_limited", 30, "contract")


def test_an_exception_is_an_answer_only_about_what_was_asked_for():
    assert observe("read_file", MissingFile("a.txt"), {"path": "a.txt"}).status == "not_found"
    assert observe("repeat", ValueError("eleven"), {"times": "eleven"}).status == "invalid_input"


def test_a_write_that_raised_may_have_happened():
    assert observe("issue_refund", KeyError("id")).effect == "unknown"
    assert observe("issue_refund", ConnectionRefusedError(111, "Connection refused")).effect == "unknown"
    assert observe("lookup", TimeoutError(), read_only=True).retryable


def test_the_json_form_is_whole_and_loads_again():
    observation = observe("get_price", '{"price": 19.90}', {"sku": "a"})
    schema = json.loads((Path(__file__).parents[2] / "schemas/observation.schema.json").read_text())
    assert observation.to_dict().keys() == schema["properties"].keys()
    assert '"price":19.90' in observation.to_json()
    assert Observation.from_json(observation.to_json()) == Observation.from_dict(observation.to_dict()) == observation
    assert pickle.loads(pickle.dumps(observation)) == observation
    with pytest.raises(ValueError, match="not an observation"):
        Observation.from_json("{}")


def test_other_threads_run_during_large_work():
    text = "a line of a log\n" * 200_000
    is_done, progress = False, []
    gate = threading.Event()

    def bystander():
        gate.wait()
        progress.append(is_done)

    interval = sys.getswitchinterval()
    thread = threading.Thread(target=bystander)
    thread.start()
    # The GIL now changes hands only where it is given up.
    sys.setswitchinterval(1000)
    try:
        gate.set()
        observation = observe("read_log", text)
        is_done = True
    finally:
        sys.setswitchinterval(interval)
    thread.join()
    assert (progress, observation.status) == ([False], "partial")


def test_nothing_is_written(home):
    observe("list_rows", list(range(50_000)))
    toolsight.tool(lambda: 1, name="one")()
    toolsight.Toolbox().call("absent")
    assert list(home.iterdir()) == []
