"""Honest tool results for agents: any function becomes a tool that says what really happened."""

import atexit

from . import _launcher, _native
from ._agent import Report, Step
from ._aiecs import ToolObservation
from ._approval import Question
from ._observation import Counts, ErrorInfo, History, ModelApi, Observation, Status
from ._outcome import (
    ContractError,
    InvalidInput,
    NotFound,
    Outcome,
    RateLimited,
    Timeout,
    ToolError,
    Unauthorized,
    Unavailable,
)
from ._reading import Finding, LooseEnd, Note, check, instructions, parse_note
from ._tool import Tool, observe, tool
from ._toolbox import Toolbox

__all__ = [
    "ContractError",
    "Counts",
    "ErrorInfo",
    "Finding",
    "History",
    "InvalidInput",
    "LooseEnd",
    "ModelApi",
    "NotFound",
    "Note",
    "Observation",
    "Outcome",
    "Question",
    "RateLimited",
    "Report",
    "Status",
    "Step",
    "Timeout",
    "Tool",
    "ToolError",
    "ToolObservation",
    "Toolbox",
    "Unauthorized",
    "Unavailable",
    "check",
    "instructions",
    "observe",
    "parse_note",
    "tool",
]
__version__ = _native.version()

_launcher.offer_jq()

atexit.register(_native.flush)
