"""Servers that start in unusual ways, and work without toolsight."""

import os
import pty
import shlex

from harness import SERVER, toolsight

CALL = ["call", "text", "--store", "none", "--timeout", "20", "--"]


def test_a_launcher_may_exit_and_leave_the_server_running():
    # As the leader of a process group, setsid forks, and its first process exits.
    assert b'status="ok"' in toolsight(*CALL, "setsid", *SERVER).stdout


def test_a_server_may_ask_for_a_password_on_the_terminal():
    script = f'read -r word </dev/tty && [ "$word" = sesame ] && exec {shlex.join(SERVER)}'
    child, terminal = pty.fork()
    if child == 0:
        os.execvp("toolsight", ["toolsight", *CALL, "sh", "-c", script])
    os.write(terminal, b"sesame\n")
    shown = b""
    while b"</observation>" not in shown:
        shown += os.read(terminal, 4096)
    assert os.waitpid(child, 0)[1] == 0, shown
    assert b"done" in shown
