#!/usr/bin/env python3
"""Trains the model that reads short prose, and writes its weights into the core crate. See README.md."""

from __future__ import annotations

import argparse
import json
import random
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import sources
from features import CORE, NAME, SLOT_BITS, slots
from numpy.typing import NDArray
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sources import SLOT, Message

SEED = 7
# A weight is stored in one byte, as a multiple of this.
STEP = 1 / 4
REGULARIZATION = 6.0
# Catalogues are mostly labels of a word or two, which teach little.
KEPT_LABELS, KEPT_SENTENCES = 0.08, 0.5
OWN = ("written", "templated")
VARIANTS = 6
WRITTEN_WEIGHT = 3.0
# Real output is nearly all English and healthy, which English failures must balance.
ENGLISH_WEIGHT = 2.0
FILLERS = [NAME, NAME, NAME, "7", "2041", "alpha", "Maria", "report", "main"]
SAMPLES = [
    "",
    'Error: can\'t open "a b" at /srv/kiln.log: 404, 0 of 12 read.\nTry HTTPRetry or ada@example.com?',
    "It's 'quoted', l'été «aussi», an open \" quote, and `code`...",
    "İSTANBUL ΟΔΟΣ Straße don\u2019t notFound NOT_FOUND v1.2 a\\b \x01 e.g. 5000",
    "未找到「报告」，请重试。❌ 찾을 수 없습니다 ありません 🚫",  # noqa: RUF001
    "ไม่พบข้อมูล नहीं मिला। غير موجود، لماذا؟",
    "word " * 45,
    "длинное-слово-без-конца" * 12,
]


def examples(messages: list[Message], rng: random.Random) -> Iterator[tuple[Message, float]]:
    """The messages as tools would send them, each with its weight."""
    pool: dict[tuple[str, str], list[str]] = defaultdict(list)
    filled = [it._replace(text=it.text.replace(SLOT, rng.choice(FILLERS))) for it in messages]
    for message in filled:
        if message.label == "fine" and message.source not in OWN:
            pool[message.language, "label" if _is_label(message.text) else "sentence"].append(message.text)
    for message in filled:
        if message.source == "written":
            yield message, WRITTEN_WEIGHT * 2
            for _ in range(VARIANTS):
                yield message._replace(text=_varied(message, pool, rng)), WRITTEN_WEIGHT / 2
        elif message.source == "templated":
            is_varied = rng.random() < 0.2
            yield message._replace(text=_varied(message, pool, rng)) if is_varied else message, 1.5
        elif message.label != "fine" or not message.language:
            yield message, ENGLISH_WEIGHT if message.language == "en" else 1.0
        elif rng.random() < (KEPT_LABELS if _is_label(message.text) else KEPT_SENTENCES) or message.language == "en":
            yield message, 1.0


def _is_label(text: str) -> bool:
    return text.count(" ") < 3 and len(text.encode()) < 30


def _varied(message: Message, pool: dict[tuple[str, str], list[str]], rng: random.Random) -> str:
    """The same message with a word lost, a name put in, a label before it or a sentence after it."""
    words = message.text.split(" ")
    labels, sentences = pool[message.language, "label"], pool[message.language, "sentence"]
    choice = rng.randrange(5)
    if choice == 0 and labels:
        return f"{rng.choice(labels)}: {message.text}"
    if choice == 1 and sentences:
        return f"{message.text}. {rng.choice(sentences)}"
    if choice == 2 and len(words) > 5:
        del words[rng.randrange(len(words))]
    else:
        words.insert(rng.randint(1, len(words)), rng.choice(FILLERS))
    return " ".join(words)


def matrix(texts: list[str]) -> csr_matrix:
    """A row for each text, in which a feature counts as one over the root of the number of features."""
    columns, ends = array("i"), [0]
    for text in texts:
        columns += slots(text)
        ends.append(len(columns))
    counts = np.diff(ends)
    rows = csr_matrix((np.repeat(counts**-0.5, counts), columns, ends), shape=(len(texts), 1 << SLOT_BITS))
    rows.sum_duplicates()
    return rows


def fit(rows: csr_matrix, targets: list[bool], weights: NDArray[np.float64]) -> NDArray[np.int8]:
    # The end of a text is a feature of every text, and does the work of an intercept.
    model = LogisticRegression(
        C=REGULARIZATION, solver="liblinear", dual=True, tol=0.3, fit_intercept=False, random_state=SEED
    )
    steps = np.round(model.fit(rows, targets, sample_weight=weights).coef_[0] / STEP)
    return np.asarray(steps.clip(-127, 127), dtype=np.int8)


def train(messages: list[Message]) -> NDArray[np.int8]:
    """For each slot, its weight for "this is a failure" and for "something is not there"."""
    chosen, weight_list = zip(*examples(messages, random.Random(SEED)), strict=True)
    rows, weights = matrix([it.text for it in chosen]), np.array(weight_list)
    known = [at for at, it in enumerate(chosen) if it.absent is not None and (it.label != "fine" or at % 3 == 0)]
    failure = fit(rows, [it.label == "failure" for it in chosen], weights)
    absence = fit(rows[known], [bool(chosen[at].absent) for at in known], weights[known])
    return np.stack([failure, absence], axis=1)


def log_odds(model: NDArray[np.int8], texts: list[str]) -> NDArray[np.float64]:
    return np.asarray(matrix(texts) @ model.astype(np.float64) * STEP)


def write_samples(model: NDArray[np.int8], path: Path) -> None:
    """Writes the features and the odds that the Rust code must arrive at too."""
    with path.open("w") as file:
        for text, odds in zip(SAMPLES, log_odds(model, SAMPLES).round(4).tolist(), strict=True):
            sample = {"text": text, "slots": sorted(slots(text)), "log_odds": odds}
            print(json.dumps(sample, separators=(",", ":")), file=file)


def write_cases(messages: list[Message], path: Path) -> None:
    """Writes messages as recorded calls, for a build to judge."""
    rng = random.Random(SEED)
    with path.open("w") as file:
        for it in messages:
            text = it.text.replace(SLOT, rng.choice(FILLERS[3:]))
            response = {"result": {"content": [{"type": "text", "text": text}]}}
            call = {"kind": "mcp", "tool": {"name": "desk"}, "arguments": {}, "response": response}
            print(json.dumps(call | {"label": it.label, "source": it.source, "language": it.language}), file=file)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traffic", nargs="+", type=Path, help="recorded calls, as `toolsight observe --jsonl` reads")
    parser.add_argument("--cache", type=Path, default=Path.home() / ".cache/toolsight-catalogues")
    parser.add_argument("--hold-out", nargs="+", default=[], help="packages, languages, or traffic:FILE_STEM")
    parser.add_argument("--cases", type=Path, help="where to write the messages that were held out")
    options = parser.parse_args()

    def is_held_out(message: Message) -> bool:
        return (message.language if message.source in OWN else message.source) in options.hold_out

    messages = [*sources.written(), *sources.templated(random.Random(SEED))]
    messages += [*sources.catalogues(options.cache), *sources.tool_output(options.traffic)]
    model = train([it for it in messages if not is_held_out(it)])
    (CORE / "src/classify/data/prose_model.bin").write_bytes(model.tobytes())
    write_samples(model, CORE / "tests/core/prose_model.jsonl")
    if options.cases:
        write_cases([it for it in messages if is_held_out(it)], options.cases)


if __name__ == "__main__":
    main()
