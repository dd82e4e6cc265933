"""A function's parameters: their schema, and the way from JSON arguments to a call."""

import decimal
import functools
import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any

from . import _docstring, _json, _types
from ._answer import describe

_Parameter = inspect.Parameter


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        parameters = list(inspect.signature(function).parameters.values())
        self._source = source_of(function)
        # A method is decorated before it is bound.
        self.is_unbound = bool(parameters) and parameters[0].name in ("self", "cls")
        parameters = parameters[self.is_unbound :]
        if any(it.kind is _Parameter.VAR_POSITIONAL for it in parameters):
            raise TypeError("a tool's arguments have names, so it cannot take *args; take a list instead")
        self._rest = next((it.name for it in parameters if it.kind is _Parameter.VAR_KEYWORD), None)
        self._parameters = {it.name: it for it in parameters if it.name != self._rest}
        self.description, self._descriptions = _docstring.parse(inspect.getdoc(self._source) or "")

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        """Read at first use, when the classes further down the module exist."""
        source = self._source
        if not (inspect.isroutine(source) or hasattr(source, "__wrapped__")):
            source = source.__init__ if inspect.isclass(source) else type(source).__call__
        return _types.hints_of(source)

    @functools.cached_property
    def schema(self) -> _types.Schema:
        properties = {name: self._property(parameter) for name, parameter in self._parameters.items()}
        required = [name for name, parameter in self._parameters.items() if _default(parameter) is _Parameter.empty]
        others = (_types.schema_of(self.hints.get(self._rest, Any)) or True) if self._rest else False
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": others}

    def _property(self, parameter: _Parameter) -> _types.Schema:
        hint, default = self.hints.get(parameter.name, Any), _default(parameter)
        schema = _types.schema_of(hint)
        # `limit: int = None` is common, and means that None is allowed.
        if default is None and schema and type(None) not in _types.options_of(hint):
            schema = {"anyOf": [schema, {"type": "null"}]}
        _types.annotate(schema, self._descriptions.get(parameter.name))
        if _is_field(parameter.default):
            _types.annotate(schema, parameter.default)
        if default is not _Parameter.empty and schema.keys() - {"description"}:
            schema["default"] = json.loads(_json.dumps(default))
        return schema

    def name_arguments(self, args: tuple[object, ...], kwargs: Mapping[str, object]) -> tuple[dict[str, object], str]:
        """The arguments by name, and what is wrong with them that a schema cannot see."""
        names = [name for name, it in self._parameters.items() if it.kind is not _Parameter.KEYWORD_ONLY]
        named = dict(zip(names, args, strict=False))
        problem = next((f"{name} is given twice" for name in named if name in kwargs), "")
        if len(args) > len(names):
            problem = f"{len(args)} arguments are given by position, and there are {len(names)} such parameters"
        return named | dict(kwargs), problem

    def bind(self, checked: str, given: Mapping[str, object]) -> tuple[list[object], dict[str, object]]:
        """Python's arguments for the checked ones. The caller's own objects are kept, unless they were repaired."""
        values: dict[str, Any] = json.loads(checked)
        if not self._rest and (unknown := values.keys() - self._parameters.keys()):
            raise ValueError(f"{min(unknown)} is not a parameter; there are: {', '.join(self._parameters) or 'none'}")
        for name, value in values.items():
            hint = self.hints.get(name if name in self._parameters else self._rest or "", Any)
            if name in given and json.dumps(json.loads(_json.dumps(given[name]))) == json.dumps(value):
                value = given[name]
            elif isinstance(value, float) and decimal.Decimal in _types.options_of(hint):
                value = json.loads(checked, parse_float=decimal.Decimal)[name]
            try:
                values[name] = _types.convert(value, hint)
            except Exception as error:
                raise ValueError(f"{name} is wrong. {describe(error)}") from error
        for name, parameter in self._parameters.items():
            if name not in values:
                values[name] = _default(parameter)
            if values[name] is _Parameter.empty:
                raise ValueError(f"{name} is missing")
        positional = [name for name, it in self._parameters.items() if it.kind is _Parameter.POSITIONAL_ONLY]
        return [values.pop(name) for name in positional], values


def source_of(function: Callable[..., Any]) -> Any:
    """What has the name, the docstring and the annotations."""
    while isinstance(function, functools.partial):
        function = function.func
    return function


def _is_field(default: object) -> bool:
    return type(default).__name__ == "FieldInfo"


def _default(parameter: _Parameter) -> object:
    default = parameter.default
    if not _is_field(default):
        return default
    return _Parameter.empty if default.is_required() else default.get_default(call_default_factory=True)
