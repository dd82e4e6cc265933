"""A disk that is really full: a small tmpfs, in a mount namespace of the proxy's own."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from harness import MIB, status, stored_id, text, toolsight, wait_until

ON_SMALL_DISK = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=8m none disk && exec "$@"', "sh"]
LARGE = {"unit": "INFO a line of the log\n", "times": 4_000}


def fill(path):
    with contextlib.suppress(OSError), open(path, "wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def start(wrap):
    """A proxy, and the way into its disk from outside."""
    Path("disk").mkdir()
    proxy = wrap("--store", "disk/history.db", launcher=ON_SMALL_DISK)
    return proxy, proxy.proc("cwd") / "disk"


def is_offered(answer):
    assert status(answer) == "partial" and (stored_id(answer) in text(answer)) != ("not available" in text(answer))
    return stored_id(answer) in text(answer)


def reads_back(proxy, answer):
    return "a line of the log" in text(proxy.call("unruly_read_result", id=stored_id(answer), count=1))


def on_disk_of(proxy):
    return ["nsenter", f"--target={proxy.process.pid}", "--user", "--mount", "--wd", "--preserve-credentials"]


def exported_ids(proxy):
    done = toolsight("export", "--store", "disk/history.db", launcher=on_disk_of(proxy))
    assert done.returncode == 0, done.stderr
    return {json.loads(line)["id"] for line in done.stdout.splitlines()}


def test_calls_go_on_and_their_records_follow_when_space_returns(wrap):
    proxy, disk = start(wrap)
    answers = [proxy.call("text", **LARGE)]
    fill(disk / "filler")
    while is_offered(answers[-1]):
        answers.append(proxy.call("text", **LARGE))
    assert all(reads_back(proxy, answer) for answer in answers[:-1])
    small = [proxy.call(tool) for tool in ["text", "unlisted_write"] * 50]
    assert {status(answer) for answer in small} == {"ok"}

    (disk / "filler").unlink()
    wait_until(lambda: is_offered(proxy.call("text", **LARGE)))
    wait_until(lambda: exported_ids(proxy) >= {stored_id(answer) for answer in answers + small})
    proxy.finish()
    assert Path("stderr").read_text().count("warning") == 1


def test_records_that_waited_need_little_more_space_than_their_size(wrap):
    proxy, disk = start(wrap)
    answers = [proxy.call("unlisted_write")]
    fill(disk / "filler")
    answers.extend(proxy.call("unlisted_write") for _ in range(600))
    os.truncate(disk / "filler", (disk / "filler").stat().st_size - 2 * MIB)
    wait_until(lambda: exported_ids(proxy) >= {stored_id(answer) for answer in answers})
    assert is_offered(proxy.call("text", **LARGE))
    proxy.finish()


# Commits that change nothing, so that all the space which they take can be given back.
FILL_THE_LOG = """
import sqlite3
db = sqlite3.connect("disk/history.db", isolation_level=None)
db.execute("PRAGMA wal_autocheckpoint = 0")
(version,) = db.execute("PRAGMA user_version").fetchone()
db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
while True:
    db.execute(f"PRAGMA user_version = {version}")
"""


def test_a_history_whose_own_log_has_filled_the_disk_recovers_by_itself(wrap):
    proxy, _ = start(wrap)
    answers = [proxy.call("text", **LARGE)]
    proxy.wait_until_idle()
    filling = subprocess.run([*on_disk_of(proxy), sys.executable, "-c", FILL_THE_LOG], capture_output=True)
    assert b"disk is full" in filling.stderr
    wait_until(lambda: is_offered(proxy.call("text", **LARGE)))
    answers.extend(proxy.call("unlisted_write") for _ in range(600))
    wait_until(lambda: exported_ids(proxy) >= {stored_id(answer) for answer in answers})
    proxy.finish()


def test_a_history_that_could_not_be_made_is_made_when_space_returns(wrap):
    Path("disk").mkdir()
    launcher = [
        word.replace("&& exec", "&& { cat /dev/zero >disk/filler 2>&-; true; } && exec") for word in ON_SMALL_DISK
    ]
    proxy = wrap("--store", "disk/history.db", launcher=launcher)
    assert not is_offered(proxy.call("text", **LARGE))
    proxy.proc("cwd/disk/filler").unlink()
    wait_until(lambda: is_offered(proxy.call("text", **LARGE)))
    assert reads_back(proxy, proxy.call("text", **LARGE))
    proxy.finish()


def test_a_busy_proxy_outlives_a_disk_that_fills_and_empties(wrap):
    proxy, disk = start(wrap)
    answers = []
    for _ in range(3):
        answers.extend(proxy.call("unlisted_write") for _ in range(20))
        fill(disk / "filler")
        answers.extend(proxy.call("unlisted_write") for _ in range(400))
        (disk / "filler").unlink()
        wait_until(lambda: exported_ids(proxy) >= {stored_id(answer) for answer in answers})
    assert {status(answer) for answer in answers} == {"ok"}
    proxy.finish()
