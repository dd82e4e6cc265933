"""How toolsight starts itself from inside an interpreter."""

import os
import sys
import sysconfig

from . import _native

_SCRIPT = "toolsight.exe" if os.name == "nt" else "toolsight"


def own_arguments() -> list[str]:
    """What makes `sys.executable` run this copy of toolsight, whatever the environment and the working folder."""
    folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    return ["-I", "-S", "-c", f"import sys; sys.path.append({folder!a}); from toolsight.__main__ import main; main()"]


def offer_jq() -> None:
    # In a frozen program, `sys.executable` would start that program again.
    if sys.executable and not getattr(sys, "frozen", False):
        _native.set_own_command(sys.executable, own_arguments())


def own_script() -> str | None:
    """The command that was installed with this package."""
    is_script = os.path.basename(sys.argv[0]) == _SCRIPT
    schemes = [sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user")]
    installed = [os.path.join(sysconfig.get_path("scripts", scheme), _SCRIPT) for scheme in schemes]
    candidates = [os.path.abspath(sys.argv[0])] if is_script else installed
    return next(filter(os.path.isfile, candidates), None)
