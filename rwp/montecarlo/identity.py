"""Describe cells and functions by their content, the same way in every process."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Set
from functools import partial
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType
from typing import Any

import joblib
import numpy as np

_LISTED_ARRAY_SIZE = 64


def describe(value: Any) -> Any:
    """Return the content of ``value`` as JSON data.

    Pickles and ``hash`` would not do: both can differ between two runs of one program.

    >>> describe({"n": np.int64(100), "coef": np.ones(2)})
    {'coef': [1, 1], 'n': 100}
    """
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        # 2 and 2.0 are one setting. JSON has no infinity, and NaN would not equal itself.
        return int(value) if value.is_integer() else value if np.isfinite(value) else str(value)
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, np.ndarray):
        if value.size <= _LISTED_ARRAY_SIZE or value.dtype.hasobject:
            return describe(value.tolist())
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return {"shape": list(value.shape), "dtype": value.dtype.str, "content": content}
    if isinstance(value, Mapping):
        return {str(key): describe(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple | range):
        return [describe(item) for item in value]
    if isinstance(value, Set):
        return sorted(digest(item) for item in value)
    if isinstance(value, partial):
        return describe({"function": value.func, "args": value.args, **value.keywords})
    if isinstance(value, MethodType):
        return describe({"method": value.__name__, "of": value.__self__})
    if isinstance(value, FunctionType):
        return _describe_function(value)
    if isinstance(value, type):
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {type(value).__qualname__: describe(fields)}
    return {type(value).__qualname__: joblib.hash(value)}


def digest(value: Any) -> str:
    """Return 128 bits, in hexadecimal, that identify the content of ``value``."""
    return hashlib.sha256(json.dumps(describe(value)).encode()).hexdigest()[:32]


def code_digest(function: Any) -> str | None:
    """Identify a function's own instructions, whatever its layout, comments and docstring."""
    while isinstance(function, partial):
        function = function.func
    if not isinstance(function, FunctionType | MethodType):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    return digest(_instructions(code, function.__doc__)) if code else None


def _describe_function(function: FunctionType) -> Any:
    name = function.__qualname__
    if "<" not in name and function.__module__ != "__main__":
        return f"{function.__module__}.{name}"
    # The name of a lambda, a closure or a script's function says little about what it does.
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    bound = [function.__defaults__, function.__kwdefaults__]
    bound += [value for value in captured if value is not function]
    return {"name": name, "code": code_digest(function), "bound": digest(bound)}


def _instructions(code: CodeType, docstring: str | None = None) -> list[Any]:
    constants = list(code.co_consts)
    if docstring is not None:
        constants[0] = None
    nested = [_instructions(item) if isinstance(item, CodeType) else item for item in constants]
    return [code.co_code.hex(), code.co_names, nested]
