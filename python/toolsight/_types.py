"""Annotations: the JSON Schema of each, and how a JSON value becomes one."""

import collections.abc as abc
import dataclasses
import datetime
import decimal
import enum
import inspect
import json
import pathlib
import types
import typing
import uuid
from typing import Annotated, Any, Literal, get_args, get_origin

from . import _json

Schema = dict[str, Any]

# Subclasses come before their bases.
_SCALARS: dict[type, Schema] = {
    type(None): {"type": "null"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    bytes: {"type": "string"},
    decimal.Decimal: {"type": ["string", "number"]},
    datetime.datetime: {"type": "string", "format": "date-time"},
    datetime.date: {"type": "string", "format": "date"},
    datetime.time: {"type": "string", "format": "time"},
    uuid.UUID: {"type": "string", "format": "uuid"},
    pathlib.PurePath: {"type": "string"},
}
# The attributes of `annotated_types` and of pydantic's `Field`.
_LIMITS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum", "pattern": "pattern"}
_LENGTHS = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}


def hints_of(owner: Any) -> dict[str, Any]:
    """The annotations of a function or a class. One that names something unknown allows anything."""
    unknown: dict[str, Any] = {}
    while True:
        try:
            return typing.get_type_hints(owner, localns=unknown or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in unknown:
                return {}
            unknown[error.name] = _Unknown
        except (TypeError, AttributeError, SyntaxError):
            return {}


class _Unknown:
    def __class_getitem__(cls, _: object) -> type:
        return cls


def bare(hint: Any) -> Any:
    """The type behind `Annotated`, `NotRequired`, `NewType` and aliases."""
    while True:
        if get_origin(hint) in (Annotated, typing.Required, typing.NotRequired):
            hint = get_args(hint)[0]
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return type(None) if hint is None else hint


def options_of(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or else the type alone."""
    hint = bare(hint)
    return tuple(map(bare, get_args(hint))) if get_origin(hint) in (typing.Union, types.UnionType) else (hint,)


def schema_of(hint: Any, enclosing: tuple[Any, ...] = ()) -> Schema:
    """A schema with no references, which small models do not follow. A type inside itself allows anything."""
    if bare(hint) in enclosing:
        return {}
    schema = _plain_schema(bare(hint), (*enclosing, bare(hint)))
    for remark in getattr(hint, "__metadata__", ()):
        annotate(schema, remark)
    return schema


def annotate(schema: Schema, remark: Any) -> None:
    """Adds a description or limits: a string, a constraint of `annotated_types`, or pydantic's `Field`."""
    description = remark if isinstance(remark, str) else getattr(remark, "description", None)
    if description:
        schema["description"] = description
    lengths = dict(zip(("min_length", "max_length"), _LENGTHS.get(str(schema.get("type")), ()), strict=False))
    for attribute, keyword in (_LIMITS | lengths).items():
        if isinstance(limit := getattr(remark, attribute, None), int | float | str):
            schema[keyword] = limit
    for inner in getattr(remark, "metadata", ()):
        annotate(schema, inner)


def _plain_schema(hint: Any, enclosing: tuple[Any, ...]) -> Schema:
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if len(options_of(hint)) > 1:
        options = [schema_of(part, enclosing) for part in parts]
        return {"anyOf": options} if all(options) else {}
    if kind is Literal:
        return _choice(parts)
    if not isinstance(kind, type):
        return {}
    if issubclass(kind, enum.Enum):
        return _choice(tuple(kind))
    if hasattr(kind, "model_json_schema"):
        schema = kind.model_json_schema()
        return dict(_inlined(schema, schema.pop("$defs", {}), ()))
    if (fields := _fields(kind)) is not None:
        hints = hints_of(kind)
        properties = {name: schema_of(hints.get(name, Any), enclosing) for name in fields}
        return {"type": "object", "properties": properties, "required": [name for name in fields if fields[name]]}
    for scalar, schema in _SCALARS.items():
        if issubclass(kind, scalar):
            return dict(schema)
    inner = [schema_of(part, enclosing) for part in parts if part is not ...]
    if issubclass(kind, abc.Mapping):
        return {"type": "object", "additionalProperties": inner[1]} if inner[1:] and inner[1] else {"type": "object"}
    if kind is tuple and parts and parts[-1] is not ...:
        items = inner[0] if all(item == inner[0] for item in inner) else {}
        return {"type": "array", "prefixItems": inner, "items": items, "minItems": len(inner), "maxItems": len(inner)}
    if issubclass(kind, abc.Sequence | abc.Set) or kind in (abc.Iterable, abc.Iterator, abc.Collection):
        return {"type": "array", "items": inner[0] if inner else {}}
    return {}


def _choice(members: tuple[Any, ...]) -> Schema:
    values = json.loads(_json.dumps(members))
    kinds = {type(value) for value in values}
    return (_SCALARS.get(kinds.pop(), {}) if len(kinds) == 1 else {}) | {"enum": values}


def _fields(kind: Any) -> dict[str, bool] | None:
    """The fields of a dataclass or a `TypedDict`, and whether each is required."""
    if dataclasses.is_dataclass(kind):
        parameters = inspect.signature(kind).parameters  # type: ignore[arg-type]
        return {name: parameter.default is parameter.empty for name, parameter in parameters.items()}
    if hasattr(kind, "__required_keys__"):
        # Under `from __future__ import annotations`, the class itself overlooks `NotRequired`.
        return {
            name: get_origin(hint) is typing.Required
            or (name in kind.__required_keys__ and get_origin(hint) is not typing.NotRequired)
            for name, hint in hints_of(kind).items()
        }
    return None


def _inlined(part: Any, definitions: Schema, enclosing: tuple[str, ...]) -> Any:
    if isinstance(part, list):
        return [_inlined(item, definitions, enclosing) for item in part]
    if not isinstance(part, dict):
        return part
    if isinstance(reference := part.get("$ref"), str):
        name = reference.rpartition("/")[2]
        target = {} if name in enclosing else _inlined(definitions.get(name, {}), definitions, (*enclosing, name))
        return target | {key: value for key, value in part.items() if key != "$ref"}
    return {key: _inlined(value, definitions, enclosing) for key, value in part.items()}


def convert(value: Any, hint: Any) -> Any:
    """`value` as the annotated type. Whatever is of that type already comes back as the same object."""
    hint = bare(hint)
    kind, parts = get_origin(hint) or hint, get_args(hint)
    if len(options := options_of(hint)) > 1:
        return _convert_to_any(value, options)
    if kind is Literal:
        return next((part for part in parts if getattr(part, "value", part) == value), value)
    if not isinstance(kind, type) or kind is Any or not isinstance(value, str | int | float | list | dict):
        return value
    if issubclass(kind, enum.Enum):
        return kind(value)
    if hasattr(kind, "model_validate"):
        return kind.model_validate_json(_json.dumps(value))  # type: ignore[attr-defined]
    if isinstance(value, dict):
        return _convert_mapping(value, kind, parts)
    if isinstance(value, list):
        is_fixed = kind is tuple and bool(parts) and parts[-1] is not ...
        hints = parts if is_fixed else [parts[0] if parts else Any] * len(value)
        items = [convert(item, part) for item, part in zip(value, hints, strict=True)]
        if kind in (tuple, set, frozenset):
            return kind(items)
        return value if all(new is old for new, old in zip(items, value, strict=True)) else items
    return _convert_scalar(value, kind)


def _convert_to_any(value: Any, options: tuple[Any, ...]) -> Any:
    if value is None or type(value) in options:
        return value
    failure, is_taken = None, False
    for option in options:
        try:
            converted = convert(value, option)
        except (TypeError, ValueError, ArithmeticError) as error:
            failure = failure or error
            continue
        if converted is not value:
            return converted
        if isinstance(value, list | dict) and get_origin(option) is type(value):
            return value
        is_taken = is_taken or _takes_as_it_is(option, value)
    if failure and not is_taken:
        raise failure
    return value


def _takes_as_it_is(hint: Any, value: object) -> bool:
    kind = get_origin(hint) or hint
    if kind is Literal:
        return value in get_args(hint)
    if kind in (abc.Mapping, abc.MutableMapping, abc.Sequence, abc.MutableSequence, abc.Collection, abc.Iterable):
        return isinstance(value, dict if issubclass(kind, abc.Mapping) else list)
    return kind in (Any, object, _Unknown) or (kind is float and type(value) is int)


def _convert_mapping(value: dict[Any, Any], kind: type, parts: tuple[Any, ...]) -> Any:
    if _fields(kind) is not None:
        hints = hints_of(kind)
        return kind(**{name: convert(item, hints.get(name, Any)) for name, item in value.items()})
    if len(parts) != 2 or not issubclass(kind, abc.Mapping):
        return value
    # JSON has only text for keys.
    key_of = int if parts[0] is int else lambda key: convert(key, parts[0])
    converted = {key_of(key): convert(item, parts[1]) for key, item in value.items()}
    return value if all(key in value and value[key] is item for key, item in converted.items()) else converted


def _convert_scalar(value: str | float, kind: type) -> Any:
    if kind is decimal.Decimal:
        try:
            return decimal.Decimal(str(value))
        except decimal.InvalidOperation:
            raise ValueError(f"{value!r} is not a number") from None
    if kind is int and isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str):
        return value
    if issubclass(kind, datetime.date | datetime.time):
        return kind.fromisoformat(value)
    if issubclass(kind, uuid.UUID | pathlib.PurePath):
        return kind(value)
    return value.encode() if kind is bytes else value
