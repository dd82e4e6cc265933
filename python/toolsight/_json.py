"""Any Python value as JSON text."""

import base64
import dataclasses
import datetime
import decimal
import enum
import json
import math
import os
import types
from collections.abc import Collection, Mapping, Set
from typing import Any

# Python refuses to write an integer of more than 4,300 digits.
_LONGEST_INTEGER_BITS = 14_000


def encodable(text: str) -> str:
    """Lone surrogates become escapes, which inside a JSON string stand for the same thing."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def dumps(value: object) -> str:
    try:
        return _write(value)
    except (TypeError, ValueError):
        return _write(_repaired(value, set()))


def arguments(given: object) -> str:
    """A call's arguments. Text is the model's own JSON. What has no JSON form at all is for the toolbox to refuse."""
    try:
        return encodable(given) if isinstance(given, str) else dumps(given)
    except Exception as error:
        return dumps(f"[{type(error).__name__}]")


def to_text(value: object) -> str:
    """A result as a tool would print it: text as it is, and anything else as JSON."""
    if isinstance(value, bytes | bytearray | memoryview):
        value = _simpler(value)
    if isinstance(value, str):
        return encodable(str.__str__(value))
    if isinstance(value, decimal.Decimal) or type(value) is int:
        return str(decimal.Decimal(value))
    text = dumps(value)
    return encodable(json.loads(text)) if text.startswith('"') else text


def _write(value: object) -> str:
    return encodable(json.dumps(value, default=_simpler, ensure_ascii=False, allow_nan=False))


def _repaired(value: object, enclosing: set[int]) -> object:
    """The slow way, for what `json` refuses: NaN, huge integers, keys that are not text, and cycles."""
    if isinstance(value, float):
        return value if math.isfinite(value) else json.dumps(value)
    if isinstance(value, int):
        return value if value.bit_length() <= _LONGEST_INTEGER_BITS else str(decimal.Decimal(value))
    if value is None or isinstance(value, str):
        return value
    if id(value) in enclosing:
        return "[circular]"
    enclosing.add(id(value))
    if isinstance(value, dict):
        repaired: object = {to_text(key): _repaired(item, enclosing) for key, item in value.items()}
    elif isinstance(value, list | tuple):
        repaired = [_repaired(item, enclosing) for item in value]
    else:
        repaired = _repaired(_simpler(value), enclosing)
    enclosing.remove(id(value))
    return repaired


def _simpler(value: Any) -> object:
    """One step towards JSON, for a value that has no form of its own there."""
    kind = type(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bytes | bytearray | memoryview):
        return _of_bytes(bytes(value))
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, BaseException):
        return f"{kind.__name__}: {value}"
    if hasattr(kind, "__pydantic_fields__") and hasattr(kind, "model_dump"):
        return _of_model(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(kind, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in kind.__attrs_attrs__}
    if isinstance(value, types.SimpleNamespace):
        return vars(value)
    if hasattr(kind, "to_dict"):
        return value.to_dict(orient="records") if hasattr(kind, "columns") else value.to_dict()
    if hasattr(kind, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping) or (hasattr(kind, "keys") and hasattr(kind, "__getitem__")):
        return dict(value)
    if isinstance(value, Set):
        return _in_order(value)
    if isinstance(value, Collection):
        return list(value)
    # An object's attributes may hold credentials, so it shows only what its class chooses to.
    is_mute = all(getattr(kind, name) is getattr(object, name) for name in ("__str__", "__repr__"))
    return f"<{kind.__name__} object>" if is_mute else str(value)


def _of_bytes(data: bytes) -> object:
    try:
        if b"\0" not in data:
            return data.decode()
    except UnicodeDecodeError:
        pass
    return {"bytes": len(data), "base64": base64.b64encode(data).decode()}


def _of_model(model: Any) -> object:
    try:
        return model.model_dump(mode="json", by_alias=True)
    except ValueError:
        return dict(model)


def _in_order(items: Set[Any]) -> list[object]:
    try:
        return sorted(items)
    except TypeError:
        return sorted(items, key=repr)
