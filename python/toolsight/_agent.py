"""What a run of the agent loop takes, shows and leaves."""

import dataclasses
import json
from collections.abc import Callable
from typing import Any, Literal, TypedDict

from . import _json
from ._observation import History, Observation, of_native
from ._reading import Finding, LooseEnd, Note


@dataclasses.dataclass(frozen=True)
class Step:
    """Something that has just happened in a run."""

    kind: Literal["thought", "note", "call", "observation", "failed_check", "notice"]
    text: str
    observation: Observation | None = None


@dataclasses.dataclass(frozen=True)
class Report:
    """How a run ended. `findings` are the checks that its answer still fails, and `loose_ends` what is left open."""

    run: str
    answer: str | None
    findings: list[Finding]
    loose_ends: list[LooseEnd]
    ending: Literal["answered", "step_limit", "token_limit", "context_full", "answer_cut", "refused", "model_failed"]
    reason: str | None
    steps: int
    tokens: int
    notes: list[Note]
    observations: History


class AgentOptions(TypedDict, total=False):
    base_url: str
    system: str
    notes: bool
    text_protocol: bool
    max_steps: int
    max_tokens: int
    context_tokens: int
    on_step: Callable[[Step], object]


class Session:
    """One run, as Python follows it."""

    def __init__(self, model: str, options: AgentOptions, remember: Callable[[Observation], None]) -> None:
        if unknown := options.keys() - AgentOptions.__optional_keys__:
            raise TypeError(f"{min(unknown)} is not an option; there are {', '.join(AgentOptions.__annotations__)}")
        self._on_step = options.pop("on_step", None)
        self._remember, self._observations = remember, History()
        self.settings = _json.dumps({"model": model, "system": "", "notes": False, "text_protocol": False, **options})

    def follow(self, kind: Any, text: str) -> None:
        step = Step(kind, text)
        if kind == "observation":
            observation = of_native(text)
            self._observations.append(observation)
            self._remember(observation)
            step = Step(kind, observation.text, observation)
        if self._on_step:
            self._on_step(step)

    def report(self, source: str) -> Report:
        fields: dict[str, Any] = {"reason": None, **json.loads(source), "observations": self._observations}
        fields["findings"] = [Finding(**finding) for finding in fields["findings"]]
        fields["loose_ends"] = [LooseEnd(**end) for end in fields["loose_ends"]]
        fields["notes"] = [Note(**note) for note in fields["notes"]]
        return Report(**fields)
