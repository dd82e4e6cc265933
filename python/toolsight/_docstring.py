"""Reads what a docstring says of a function and of its parameters, in Google, NumPy or Sphinx style."""

import re
import textwrap

_NAMES = "Args|Arguments|Parameters|Params|Keyword Args|Keyword Arguments"
_GOOGLE = re.compile(rf"^(?:{_NAMES}):[ \t]*\n((?:[ \t]+.*(?:\n|$)|\n)*)", re.MULTILINE)
_NUMPY = re.compile(rf"^(?:{_NAMES})\n-{{3,}}\n((?:(?!.+\n-{{3,}}$).*(?:\n|\Z))*)", re.MULTILINE)
_SPHINX = re.compile(r"^:(param|type) (?:[^:\n]* )?(\w+):(.*(?:\n[ \t]+.*)*)\n?", re.MULTILINE)
_GOOGLE_ENTRY = re.compile(r"^\**(\w+)[ \t]*(?:\(.*?\))?[ \t]*:(.*(?:\n[ \t]+.*)*)", re.MULTILINE)
_NUMPY_ENTRY = re.compile(r"^\**(\w+).*((?:\n[ \t]+.*)*)", re.MULTILINE)


def parse(docstring: str) -> tuple[str, dict[str, str]]:
    """The text without its list of parameters, and each parameter's description."""
    entries = [(name, text) for field, name, text in _SPHINX.findall(docstring) if field == "param"]
    docstring = _SPHINX.sub("", docstring)
    for section, entry in ((_GOOGLE, _GOOGLE_ENTRY), (_NUMPY, _NUMPY_ENTRY)):
        for body in section.findall(docstring):
            entries += entry.findall(textwrap.dedent(body))
        docstring = section.sub("", docstring)
    return docstring.strip(), {name: " ".join(text.split()) for name, text in entries if text.strip()}
