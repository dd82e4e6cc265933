"""The model's view of a text. `classify/parse/prose_model.rs` does the same, and a test holds the two equal."""

from __future__ import annotations

import re
from array import array
from functools import cache
from pathlib import Path

CORE = Path(__file__).resolve().parents[2] / "crates/toolsight-core"
PHRASES = (CORE / "src/classify/data/messages.txt").read_text(encoding="utf-8")
NEGATORS = frozenset(re.split(r"\n\[|\n//", PHRASES.split("[words NEGATORS]")[1])[0].split())
NEGATED = 0x5BD1E995

SLOT_BITS = 19
LONGEST_TEXT = 240
MOST_WORDS = 40
PAIR_REACH = 4
STEM = 5

# Stands for a name: an echoed argument, a quotation, a path or an address.
NAME = "\x01"
QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "„": "“", "‘": "’", "«": "»", "「": "」", "『": "』"}  # noqa: RUF001
SIGNS = (
    dict.fromkeys(".!;\n。！；।", ".")  # noqa: RUF001
    | dict.fromkeys(",，、،", ",")  # noqa: RUF001
    | dict.fromkeys(":：", ":")  # noqa: RUF001
    | dict.fromkeys("?？؟", "?")  # noqa: RUF001
    | {NAME: "@"}
)
QUOTATION = re.compile(
    "|".join(
        f"(?<![A-Za-z0-9]){start}[^{end}\n]*{end}" + ("(?![A-Za-z0-9])" if start == "'" else "")
        for start, end in QUOTES.items()
    )
)
# A run of printable ASCII with a slash, an at sign, or a dot between letters.
ADDRESS = re.compile(r"(?<![!-~])[!-~]*?(?:[/\\@]|[a-z]\.[a-z])[!-~]*")
LETTER = "A-Za-z\u00c0-\u1fff"
# Han, kana, Hangul and pictures are each a word.
SINGLE = "\u2600-\u27bf\u3040-\ud7ff\U0001f300-\U0001faff"
WORD = re.compile(f"[{''.join(SIGNS)}{SINGLE}]|[0-9]+|(?:(?![।،؟])[{LETTER}])+")
HUMP = re.compile("(?<=[a-z])(?=[A-Z])")

GRAM, WHOLE, OPENING, ADJACENT, NEAR, FIRST = range(1, 7)
MASK = (1 << 32) - 1


def words(text: str) -> list[str]:
    """Lower-case words and signs. A number is `0`, `4` if it may be a failing HTTP status, or else `1`."""
    text = QUOTATION.sub(NAME, text[:LONGEST_TEXT])
    text = ADDRESS.sub(lambda found: NAME + (found[0][-1] if found[0][-1] in SIGNS else ""), text)
    text = text.replace("\u2019", "'").replace("n't", " not").replace("'", "")
    text = HUMP.sub(" ", text)
    found: list[str] = []
    for token in WORD.findall(text):
        word = _plain(token)
        if word not in ".,:?" or (found and found[-1] not in ".,:?"):
            found.append(word)
    del found[MOST_WORDS:]
    return found[:-1] if found[-1:] == ["."] else found


@cache
def _plain(token: str) -> str:
    if token[0] in "0123456789":
        return "0" if token == "0" else "4" if len(token) == 3 and token[0] in "45" else "1"
    return SIGNS.get(token) or "".join(letter.lower() for letter in token)


def _hash(text: str) -> int:
    """FNV-1a over code points."""
    value = 0x811C9DC5
    for letter in text:
        value = (value ^ ord(letter)) * 0x01000193 & MASK
    return value


def _slot(kind: int, first: int, second: int) -> int:
    return ((((first + kind) * 0x9E3779B1 & MASK) ^ second) * 0x85EBCA6B & MASK) >> (32 - SLOT_BITS)


@cache
def _of_word(word: str, polarity: int) -> tuple[array[int], int]:
    """The slots of a word and its character n-grams, and the hash of its stem."""
    padded = f" {word} "
    grams = [padded[at : at + size] for size in (3, 4, 5) for at in range(len(padded) - size + 1)]
    slots = [_slot(WHOLE, _hash(word), polarity), *(_slot(GRAM, _hash(gram), polarity) for gram in grams)]
    return array("i", slots), _hash(word[:STEM])


def slots(text: str) -> array[int]:
    """Where the weights of the text's features are."""
    found = array("i")
    stems = [_hash("^")]
    is_opening, is_negated = True, False
    for word in [*words(text), "$"]:
        is_negated = is_negated and word not in ".,:?$"
        polarity = NEGATED if is_negated else 0
        own, stem = _of_word(word, polarity)
        found += own
        is_opening = is_opening and word not in ".:"
        if is_opening:
            found.append(_slot(OPENING, stem, polarity))
        if len(stems) > 2:
            found.append(_slot(FIRST, stems[1], stem))
        found.append(_slot(ADJACENT, stems[-1], stem))
        found.extend([_slot(NEAR, earlier, stem) for earlier in stems[-PAIR_REACH:]])
        stems.append(stem)
        is_negated = is_negated or word in NEGATORS
    return found
