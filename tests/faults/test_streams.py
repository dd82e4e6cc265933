"""Our standard streams: a terminal would act on the controls in a result, and a pipe may be shared."""

import os
import pty
import subprocess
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
