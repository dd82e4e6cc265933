"""Our standard streams: a terminal would act on the controls in a result, and a pipe may be shared."""

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

from harness import SERVER, toolsight


def test_a_terminal_gets_no_control_character_of_a_tools():
    Path("result").write_text("a\x1b]0;title\x07\x9b2Jb")
    for form in ["text", "json"]:
        ours, theirs = pty.openpty()
        subprocess.run(["toolsight", "observe", "result", "--format", form], stdout=theirs, check=True)
        assert "a\\u001b]0;title\\u0007\\u009b2Jb" in os.read(ours, 4096).decode()
    assert Path("result").read_bytes() in toolsight("observe", "result").stdout


def test_a_pipe_is_left_in_the_mode_in_which_it_was_found():
    for is_blocking in [True, False]:
        (source, feed), (_, sink) = os.pipe(), os.pipe()
        os.close(feed)
        for end in [source, sink]:
            os.set_blocking(end, is_blocking)
        subprocess.run(["toolsight", "wrap", "--store", "none", "--", *SERVER], stdin=source, stdout=sink, check=True)
        assert os.get_blocking(source) == os.get_blocking(sink) == is_blocking


def read_until(terminal, word):
    seen = b""
    while word not in seen:
        seen += os.read(terminal, 4096)
    return seen


def test_under_run_a_command_has_the_terminal_and_gets_each_signal_once():
    Path("ask.py").write_text(
        "import signal, time\n"
        "got = []\n"
        "signal.signal(signal.SIGINT, lambda *_: got.append(1))\n"
        "print('Name?', file=open('/dev/tty', 'w'), flush=True)\n"
        "name = input()\n"
        "print('Waiting', file=open('/dev/tty', 'w'), flush=True)\n"
        "while not got: time.sleep(0.01)\n"
        "time.sleep(1)\n"
        "print('hello', name, len(got))\n"
        "raise SystemExit(5)\n"
    )
    for is_typed in [True, False]:
        child, terminal = pty.fork()
        if child == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execvp("toolsight", ["toolsight", "run", "--", sys.executable, "ask.py"])
        read_until(terminal, b"Name?")
        os.write(terminal, b"Ada\n")
        read_until(terminal, b"Waiting")
        if is_typed:
            os.write(terminal, b"\x03")
        else:
            os.kill(child, signal.SIGINT)
        assert b"hello Ada 1" in read_until(terminal, b"</observation>")
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 5
