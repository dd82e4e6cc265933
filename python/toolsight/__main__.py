"""The `toolsight` command."""

import signal
import sys
from typing import NoReturn

from . import _launcher, _native


def main() -> NoReturn:
    # Python's own handler only sets a flag, which nothing reads while the command runs.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = ["toolsight", *sys.argv[1:]]
    sys.exit(_native.run_command_line(sys.executable, _launcher.own_arguments(), _launcher.own_script(), words))


if __name__ == "__main__":
    main()
