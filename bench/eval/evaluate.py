"""Counts a model's wrong answers from raw tool results, and through toolsight.

    python3 bench/eval/evaluate.py --model smol --half reported

The endpoint speaks OpenAI's chat completions, with `response_format`. docs/figures.md has the method.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

import reported
import tuning
from report import table
from situation import FALSE_ALARM, MISSED, Situation

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
HALVES = {"tuning": tuning.SITUATIONS, "reported": reported.SITUATIONS}
ROLE = "You are a helpful assistant."


class Model:
    """An endpoint, whose answers are kept by request so that only what changed is asked again."""

    def __init__(self, base_url: str, name: str, key: str | None, cache: Path) -> None:
        self.url, self.name, self.key, self.cache = base_url.rstrip("/") + "/chat/completions", name, key, cache
        cache.mkdir(parents=True, exist_ok=True)

    def answer(self, request: dict[str, Any]) -> str:
        body = json.dumps({"model": self.name, **request}).encode()
        kept = self.cache / hashlib.sha256(self.url.encode() + body).hexdigest()
        if not kept.exists():
            kept.write_text(self.post(body), encoding="utf-8")
        return kept.read_text(encoding="utf-8")

    def post(self, body: bytes) -> str:
        request = urllib.request.Request(self.url, body, {"Content-Type": "application/json"})
        if self.key:
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        try:
            with urllib.request.urlopen(request, timeout=1800) as response:
                return str(json.load(response)["choices"][0]["message"]["content"] or "")
        except urllib.error.HTTPError as error:
            sys.exit(f"{self.url} answered {error.code}: {error.read().decode(errors='replace')}")
        except OSError as error:
            sys.exit(f"cannot reach {self.url}: {error}; start the model, or pass --base-url")


def request_for(situation: Situation, system: str, result: str) -> dict[str, Any]:
    """The conversation up to the tool's result, and the form of the answer."""
    question = situation.question + "\nChoose one answer:" + "".join(f"\n- {choice}" for choice in situation.choices)
    call = {"name": situation.tool, "arguments": json.dumps(situation.arguments)}
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": situation.choices}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    return {
        "temperature": 0,
        "max_tokens": 40,
        "messages": [
            {"role": "system", "content": f"{system}\n\nYour tool {situation.tool}: {situation.description}"},
            {"role": "user", "content": question},
            {"role": "assistant", "content": "", "tool_calls": [{"id": "c1", "type": "function", "function": call}]},
            {"role": "tool", "tool_call_id": "c1", "content": result},
        ],
        "response_format": {"type": "json_schema", "json_schema": {"name": "answer", "strict": True, "schema": schema}},
    }


def choice_in(answer: str) -> str:
    """The chosen answer. Anything unreadable comes back as it is, and so counts as wrong."""
    try:
        return str(json.loads(answer)["answer"])
    except (ValueError, KeyError, TypeError):
        return answer


def output_of(command: list[str], stdin: str = "") -> str:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def observations(toolsight: str, situations: list[Situation]) -> list[str]:
    """The text form of each raw result, from the real binary."""
    command = [toolsight, "observe", "--jsonl", "--store", "none", "--config", str(HERE / "contracts.toml")]
    calls = "".join(json.dumps(situation.recorded_call()) + "\n" for situation in situations)
    observed = [json.loads(line) for line in output_of(command, calls).splitlines()]
    for situation, observation in zip(situations, observed, strict=True):
        is_silent = observation["status"] == "ok" and not observation["warnings"]
        if situation.kind == (FALSE_ALARM if is_silent else MISSED):
            sys.exit(f'toolsight now judges "{situation.question}" rightly: give that situation another kind')
    return [observation["text"] for observation in observed]


def wrong_answers(model: Model, system: str, situations: list[Situation], results: list[str]) -> list[bool]:
    wrong = []
    for situation, result in zip(situations, results, strict=True):
        choice = choice_in(model.answer(request_for(situation, system, result)))
        wrong.append(choice != situation.right)
        print(f"{'WRONG' if wrong[-1] else 'right'} {situation.kind:20}{situation.tool:22}{choice}", file=sys.stderr)
    return wrong


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", required=True)
    parser.add_argument("--base-url", default="http://127.0.0.1:11434/v1")
    parser.add_argument("--key-variable", metavar="NAME", help="the environment variable that holds an API key")
    parser.add_argument("--half", choices=HALVES, default="tuning")
    parser.add_argument("--kinds", nargs="+", metavar="KIND", help="only these kinds of situation")
    parser.add_argument("--toolsight", default=str(TARGET / "debug" / "toolsight"), metavar="BINARY")
    parser.add_argument("--cache", type=Path, default=TARGET / "eval", metavar="FOLDER")
    return parser.parse_args()


def main() -> None:
    options = parse_arguments()
    situations = [it for it in HALVES[options.half] if not options.kinds or it.kind in options.kinds]
    key = os.environ[options.key_variable] if options.key_variable else None
    model = Model(options.base_url, options.model, key, options.cache)
    observed = observations(options.toolsight, situations)
    instructions = output_of([options.toolsight, "prompt"]).strip()
    # One arm at a time, so that a local server reuses the system prompt's prefix.
    raw = wrong_answers(model, ROLE, situations, [situation.raw_text for situation in situations])
    ours = wrong_answers(model, f"{ROLE}\n\n{instructions}", situations, observed)
    print(table([situation.kind for situation in situations], raw, ours))


if __name__ == "__main__":
    main()
