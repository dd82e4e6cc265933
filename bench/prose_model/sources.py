"""The texts that the model learns from, and their labels."""

from __future__ import annotations

import hashlib
import json
import random
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import polib

HERE = Path(__file__).resolve().parent


class Message(NamedTuple):
    text: str
    label: str
    """`failure`, `nothing` (a search or a list that is empty) or `fine`."""
    absent: bool | None
    """Whether it says that something is not there, if that is known."""
    source: str
    language: str


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(r"\b(?:" + "|".join(patterns) + r")\b", re.IGNORECASE)


# Catalogues have no labels. These patterns label the English original, and its translations take that label.
HYPOTHETICAL = re.compile(r"^(if|when|whether|are you sure|do you|would you|leave|designates)\b|\?$", re.IGNORECASE)
ALL_CLEAR = _any(r"(no|without|0) (\w+ )?(errors?|problems?|warnings?|conflicts?|failures?)")
EMPTY = re.compile(
    r"^(sorry, )?(there (are|is|were) (currently )?no|no|you have no) (\w+ ){0,2}(\w+s|data|history|activity)\b"
    r"(?!.* (specified|provided|given|selected|supplied|allowed)\b)|^nothing (found|to (show|display))",
    re.IGNORECASE,
)
ABSENT = _any(r"not (be )?found", r"(does|do)( not|n't) exist", "no such", r"(not|n't|unable to) (find|locate)")
FAILURE = _any(
    r"^(\w+ ){0,3}(error|exception) ?:.*",
    r"^(an? )?(\w+ )?error (\w+ing|while|during|in|on|has|occurr?ed|when)",
    r"there (was|were|has been) (an? |some )?(error|problem)s?",
    r"(could|can)( ?not|n't|'t)(?! be (undone|reversed|recovered))",
    r"failed(?= to|[.:!]|$| with| for| due| because)",
    r"(is|are|was) (not (a |an )?(valid|allowed|supported|permitted|available|enabled|configured|correct))",
    r"not (allowed|authorized|permitted|supported|enough|recognized)",
    r"(do|does)( not|n't) (have (the )?(\w+ )?(permissions?|access|rights)|match|support|allow)",
    r"^(invalid|unknown|unsupported|unexpected|missing|incorrect|insufficient|malformed|bad|unrecognized) .* ?\S",
    r"(is|are|was) (invalid|incorrect|missing|required|unavailable|forbidden|locked|inactive|in use|mandatory)",
    r"unable to|denied|timed out|exceeded|exceeds|went wrong|has expired|not saved|throttled|^sorry",
    r"already (exists?|in use|taken|registered|associated|been)",
    r"too (many|long|large|short|big|small|common)",
    r"^(\S+ ){1,4}must (be|have|not|contain|specify|provide|select)",
    r"^(please )?(enter|select|provide) a valid",
)
DOUBTFUL = _any(
    r"not?|\w+n't|cannot|never|none|nothing|only|must|should|needs?|please|already|too|try|ensure|but",
    r"\w*(error|fail|invalid|missing|requir|expir|unknown|problem|wrong|exception|conflict|refus|reject)\w*",
    r"\w*(limit|timeout|disabled|locked|forbid|unauth|unavail|incorrect|expected|duplicate|empty|abort|denied)\w*",
)
DONE = _any("successful(ly)?", r"(has|have) been \w+ed", r"^\S+( \S+)? \w+ed$")
NEGATED = _any(r"not?|\w+n't|cannot|but|already|fail\w*|errors?|unable|expired|reached|rejected")
CHINESE_TROUBLE = re.compile("失败|错误|出错|无法|不存在|未找到|无效|异常|不能|超时|没有找到")
PLACEHOLDER = re.compile(r"%(\(\w+\))?[-.\d]*[sdrif]|\{\{?[^{}]*\}\}?|__\w+__|\$\{\w+\}")
MARKUP = re.compile(r"</?\w[^<>]*>|&\w+;")
SLOT = "\x02"
CHOICE = re.compile(r"<(\w+)>|\{([^{}]*)\}")
# How many sentences a template gives for each of its choices.
DRAWS = 3


def label_of(english: str, is_all_errors: bool) -> str | None:
    """`None` for a text that the patterns cannot be sure of."""
    opening = english.replace(SLOT, "X")[:120]
    if HYPOTHETICAL.search(opening) or ALL_CLEAR.search(opening):
        return None if is_all_errors else "fine"
    if EMPTY.search(opening):
        return None if is_all_errors else "nothing"
    if ABSENT.search(opening) or FAILURE.search(opening):
        is_aside = len(english) > 160 or re.search(r"\b(if|will|success\w*)\b", opening, re.IGNORECASE)
        return None if is_aside else "failure"
    if is_all_errors:
        return "failure" if DOUBTFUL.search(opening) and opening.count(" ") > 3 else None
    is_done = DONE.search(opening) and not NEGATED.search(english)
    return "fine" if is_done or not DOUBTFUL.search(english) else None


def written() -> Iterator[Message]:
    for language, label, line in _sections("messages"):
        yield Message(line, label, _is_absent(line, label, language), "written", language)


def templated(rng: random.Random) -> Iterator[Message]:
    """Sentences drawn from the templates, in which `<name>` is one of a list and `{a|b}` is a choice."""
    lists: dict[str, list[str]] = {}

    def draw(found: re.Match[str]) -> str:
        return rng.choice(lists[found[1]] if found[1] else found[2].split("|"))

    for language, label, line in _sections("templates"):
        if label == "lists":
            name, choices = line.split(" = ")
            lists[name] = choices.split("|")
            continue
        size = line.count("|") + sum(min(len(lists[name]), 50) for name in re.findall(r"<(\w+)>", line))
        texts = []
        for _ in range(DRAWS * size):
            text = line
            while CHOICE.search(text):
                text = CHOICE.sub(draw, text)
            texts.append(text)
        for text in dict.fromkeys(texts):
            yield Message(text, label, _is_absent(text, label, language), "templated", language)


def _sections(folder: str) -> Iterator[tuple[str, str, str]]:
    """Each line of a folder's files, after its language and the heading that it stands under."""
    for path in sorted((HERE / folder).glob("*.txt")):
        heading = ""
        for line in filter(None, path.read_text(encoding="utf-8").splitlines()):
            if line in ("[lists]", "[failure]", "[nothing]", "[fine]"):
                heading = line[1:-1]
            else:
                yield path.stem, heading, line


def _is_absent(text: str, label: str, language: str) -> bool | None:
    if label != "failure":
        return label == "nothing"
    return True if language == "en" and ABSENT.search(text) else None


def catalogues(cache: Path) -> Iterator[Message]:
    """The messages of the packages in `catalogues.txt`, which are downloaded but never installed or run."""
    rows = (HERE / "catalogues.txt").read_text().splitlines()
    for registry, package, holds, *_ in (row.split() for row in rows if row and not row.startswith("#")):
        archive = _download(registry, package, cache)
        seen: set[str] = set()
        labels: dict[str, str | None] = {}
        for language, english, translation in _gettext(archive) if registry == "pypi" else _json_locales(archive):
            english = _cleaned(english)
            if english not in labels:
                labels[english] = label_of(english, holds == "errors")
            if label := labels[english]:
                absent = label == "nothing" or (label == "failure" and bool(ABSENT.search(english)))
                for text, code in (english, "en"), (_cleaned(translation), language):
                    if text and text not in seen:
                        seen.add(text)
                        yield Message(text, label, absent, re.split("==|(?<=.)@", package)[0], code)


def _cleaned(text: str) -> str:
    return " ".join(PLACEHOLDER.sub(SLOT, MARKUP.sub("", text)).split())


def _download(registry: str, package: str, cache: Path) -> Path:
    folder = cache / hashlib.sha256(package.encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder.iterdir()):
        pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--only-binary=:all:"]
        command = [*pip, "--python-version=3.13"] if registry == "pypi" else ["npm", "pack", "--silent"]
        subprocess.run([*command, package], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return next(folder.iterdir())


def _gettext(wheel: Path) -> Iterator[tuple[str, str, str]]:
    with zipfile.ZipFile(wheel) as archive, tempfile.TemporaryDirectory() as folder:
        names = sorted(name for name in archive.namelist() if "/LC_MESSAGES/" in name)
        compiled = [name for name in names if name.endswith(".mo")]
        for name in compiled or [name for name in names if name.endswith(".po")]:
            language = re.split("[_@-]", name.split("/")[-3])[0]
            path = archive.extract(name, folder)
            for entry in polib.mofile(path) if compiled else polib.pofile(path).translated_entries():
                yield language, entry.msgid, entry.msgstr or entry.msgstr_plural.get(0, "")


def _json_locales(tarball: Path) -> Iterator[tuple[str, str, str]]:
    """Reads `locales/LANGUAGE/NAME.json` and `resource/package.nls.LANGUAGE.json`."""
    locale = re.compile(r"package/(?:locales/([\w-]+)/(\w+)|resource/package\.nls\.?([\w-]*))\.json")
    texts: dict[str, dict[str, str]] = {}
    with tarfile.open(tarball) as archive:
        for member in archive:
            if (found := locale.fullmatch(member.name)) and (file := archive.extractfile(member)):
                language = found[1] or found[3] or "en"
                strings = _strings(json.loads(file.read().decode("utf-8-sig")), found[2] or "")
                texts.setdefault("en" if language == "en-US" else language, {}).update(strings)
    for language, strings_by_key in sorted(texts.items()):
        for key, text in strings_by_key.items():
            if key in texts["en"] and not key.endswith(".comment"):
                yield language.split("-")[0], texts["en"][key], text


def _strings(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from _strings(inner, f"{key}.{name}")


def tool_output(paths: list[Path]) -> Iterator[Message]:
    """The openings, and a few later lines, of recorded results that neither the wire nor the patterns call failed."""
    seen: set[str] = set()
    for path in sorted(paths):
        for call in map(json.loads, path.read_bytes().splitlines()):
            response = call["response"]
            result = response.get("result") or {}
            if result.get("isError") or response.get("exit_code"):
                continue
            text = response.get("stdout") or "\n".join(block.get("text", "") for block in result.get("content", []))
            lines = [line.strip() for line in text[:6000].splitlines()[1:] if len(line.strip()) > 30]
            for sample in [text.strip()[:240], *(line[:240] for line in lines[:: len(lines) // 3 + 1])]:
                shape = re.sub(r"\W|\d", "", sample)[:40]
                if shape in seen or sample.startswith(("{", "[", '"')) or _may_be_trouble(sample):
                    continue
                seen.add(shape)
                yield Message(sample, "fine", False, f"traffic:{path.stem}", "")


def _may_be_trouble(text: str) -> bool:
    is_marked = re.search(r"(?i)error|fail|fatal|panic|traceback|❌|^no\b", text[:60])
    return bool(is_marked or FAILURE.search(text) or ABSENT.search(text) or CHINESE_TROUBLE.search(text))
