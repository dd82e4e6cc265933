"""Memory and processor time stay bounded whatever the server and the client do."""

import os
import signal
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import MIB, configure, status, stored_id, text, wait_until

FLOODS = {
    "stderr": ("stderr", "y\n"),
    "stderr without a line end": ("stderr", "y"),
    "noise": ("stdout", "a line of a banner, " * 5 + "\n"),
    "blank lines": ("stdout", "\n"),
    "notifications": ("stdout", '{"jsonrpc":"2.0","method":"notifications/message"}\n'),
    "list changes": ("stdout", '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}\n'),
    "questions": ("stdout", '{"jsonrpc":"2.0","id":1,"method":"ping"}' + " " * 200 + "\n"),
    "stray answers": ("stdout", '{"jsonrpc":"2.0","id":999,"result":{}}\n'),
    "broken answers": ("stdout", '{"jsonrpc":"2.0","id":999,"result":{' + " " * 200 + "\n"),
}


@pytest.mark.parametrize("stream, line", FLOODS.values(), ids=FLOODS)
def test_calls_get_through_a_flood(wrap, stream, line):
    # Nobody reads the proxy's stderr either.
    proxy = wrap(stderr=subprocess.PIPE)
    before = proxy.peak_memory()
    proxy.call("flood", stream=stream, line=line)
    assert status(proxy.call("text")) == "ok"
    assert proxy.peak_memory() - before < 32 * MIB
    proxy.finish()


def test_answers_do_not_pile_up_for_a_client_that_stops_reading(wrap):
    proxy, size, count = wrap(), 200_000, 150
    before, first = proxy.peak_memory(), proxy.last_id + 1
    proxy.write(b"".join(proxy.line("resources/read", {"size": size}) for _ in range(count)))
    proxy.wait_until_idle()
    assert proxy.peak_memory() - before < size * count / 2
    answers = [proxy.next() for _ in range(count)]
    assert sorted(answer["id"] for answer in answers) == list(range(first, first + count))
    assert all(len(str(answer)) > size for answer in answers)
    proxy.finish()


def test_a_proxy_that_waits_for_its_client_still_obeys_a_signal(wrap):
    proxy = wrap()
    proxy.write(b"".join(proxy.line("resources/read", {"size": MIB}) for _ in range(20)))
    proxy.wait_until_idle()
    proxy.process.send_signal(signal.SIGTERM)
    assert proxy.process.wait() == 0


def test_requests_for_a_server_that_does_not_read_are_refused_at_the_limit(wrap):
    proxy = wrap("--store", "none", "--timeout", "3600")
    proxy.call("stop_reading")
    # The first is in the pipe, and the next 64 wait.
    proxy.write(b"".join(proxy.line("unread", {"padding": "x" * MIB}) for _ in range(65)))
    refusal = proxy.call("text")
    assert status(refusal) == "unavailable" and "the limit of 64 MiB" in text(refusal)
    notification = b'{"jsonrpc":"2.0","method":"notifications/traced","params":{"name":"%s"}}\n'
    proxy.write(notification % b"dropped")
    assert status(proxy.call("text")) == "unavailable"
    assert proxy.peak_memory() < 160 * MIB
    Path("resume").touch()
    assert all("result" in proxy.next() for _ in range(65))
    proxy.write(notification % b"passed")
    assert status(proxy.call("text")) == "ok"
    assert (Path("dropped").exists(), Path("passed").exists()) == (False, True)


def test_thousands_of_calls_may_reach_their_deadline_in_the_queue(wrap):
    proxy, count = wrap("--store", "none", "--timeout", "1", seconds=30), 6_000
    proxy.call("stop_reading")
    proxy.write_meanwhile(b"".join(proxy.call_line("text") for _ in range(count)))
    assert len({proxy.next()["id"] for _ in range(count)}) == count


def test_a_client_that_floods_is_slowed_down(wrap):
    proxy = wrap("--store", "none", "--timeout", "3600")
    proxy.call("stop_reading")
    before = proxy.peak_memory()
    proxy.write_meanwhile(b"".join(proxy.call_line("text") for _ in range(50_000)))
    proxy.wait_until_idle()
    assert proxy.peak_memory() - before < 100 * MIB


def test_many_read_backs_at_once_take_turns(wrap):
    proxy, count = wrap("--timeout", "3600"), 60
    result = stored_id(proxy.call("text", unit="x" * 999 + "\n", times=1_000))
    before = proxy.peak_memory()
    proxy.write(b"".join(proxy.call_line("unruly_read_result", id=result) for _ in range(count)))
    assert Counter(status(proxy.next()) for _ in range(count)) == {"partial": count}
    assert proxy.peak_memory() - before < 50 * MIB


def test_a_read_back_that_gets_no_turn_is_refused(wrap):
    configure("[tools.unruly_read_result]\ntimeout = 1")
    proxy = wrap()
    slow = {"id": stored_id(proxy.call("text")), "jq": "last(repeat(1))"}
    # The first four take their turns for longer than the others wait.
    proxy.write(b"".join(proxy.call_line("unruly_read_result", **slow) for _ in range(12)))
    answers = [proxy.next() for _ in range(12)]
    assert {status(answer) for answer in answers} == {"timeout", "unavailable"}
    assert all("Too many results" in text(answer) for answer in answers if status(answer) == "unavailable")


def test_restarts_leak_no_descriptors_or_processes(wrap):
    proxy = wrap()

    def after_restarts(count):
        for _ in range(count):
            assert [status(proxy.call("die")), status(proxy.call("text"))] == ["unavailable", "ok"]
        children = proxy.proc(f"task/{proxy.process.pid}/children").read_text().split()
        return len(os.listdir(proxy.proc("fd"))) + len(children)

    before = after_restarts(2)
    assert after_restarts(15) < before + 10


def test_a_dying_servers_last_answer_arrives_although_the_client_is_behind(wrap):
    proxy = wrap()
    sizes = [MIB, 4 * MIB + 1, 10]
    proxy.write(b"".join(proxy.line("resources/read", {"size": size}) for size in sizes) + proxy.call_line("die"))
    wait_until(lambda: "exited with code 1" in Path("stderr").read_text())
    assert [len(proxy.next()["result"]["contents"][0]["text"]) for _ in sizes] == sizes
