"""A terminal would act on the controls in a result, so only a program gets them as they are."""

import os
import pty
import subprocess
from pathlib import Path

from harness import toolsight


def test_a_terminal_gets_no_control_character_of_a_tools():
    Path("result").write_text("a\x1b]0;title\x07\x9b2Jb")
    for form in ["text", "json"]:
        ours, theirs = pty.openpty()
        subprocess.run(["toolsight", "observe", "result", "--format", form], stdout=theirs, check=True)
        assert "a\\u001b]0;title\\u0007\\u009b2Jb" in os.read(ours, 4096).decode()
    assert Path("result").read_bytes() in toolsight("observe", "result").stdout
