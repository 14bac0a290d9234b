"""Describe cells and functions by their content, the same way in every process and every Python."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping, Set
from functools import partial
from pathlib import PurePath
from types import FunctionType, MethodType
from typing import Any

import joblib
import numpy as np

from rwp.montecarlo.source import instructions, syntax

FROM_SOURCE = "source:"
_LISTED_ARRAY_SIZE = 64


def describe(value: Any, *, bytecode: bool = False) -> Any:
    """Return the content of ``value`` as JSON data.

    Pickles and ``hash`` would not do: both can differ between two runs of one program. With
    ``bytecode``, functions are identified as in the checkpoints of rwp 0.1.0.

    >>> describe({"n": np.int64(100), "coef": np.ones(2)})
    {'coef': [1, 1], 'n': 100}
    """
    inner = partial(describe, bytecode=bytecode)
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
            return inner(value.tolist())
        content = hashlib.sha256(value.tobytes()).hexdigest()
        return {"shape": list(value.shape), "dtype": value.dtype.str, "content": content}
    if isinstance(value, Mapping):
        return {str(key): inner(value[key]) for key in sorted(value, key=str)}
    if isinstance(value, list | tuple | range):
        return [inner(item) for item in value]
    if isinstance(value, Set):
        return sorted(digest(item, bytecode=bytecode) for item in value)
    if isinstance(value, partial):
        return inner({"function": value.func, "args": value.args, **value.keywords})
    if isinstance(value, MethodType):
        return inner({"method": value.__name__, "of": value.__self__})
    if isinstance(value, FunctionType):
        return _describe_function(value, bytecode)
    if isinstance(value, type):
        return value.__qualname__
    if dataclasses.is_dataclass(value):
        fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
        return {type(value).__qualname__: inner(fields)}
    return {type(value).__qualname__: joblib.hash(value)}


def digest(value: Any, *, bytecode: bool = False) -> str:
    """Return 128 bits, in hexadecimal, that identify the content of ``value``."""
    return hashlib.sha256(json.dumps(describe(value, bytecode=bytecode)).encode()).hexdigest()[:32]


def code_digest(function: Any, *, bytecode: bool = False) -> str | None:
    """Identify a function's own code, whatever its layout, comments and docstring.

    A function without source, such as one typed at a prompt, is identified by its bytecode.
    """
    while isinstance(function, partial):
        function = function.func
    if not isinstance(function, FunctionType | MethodType):
        function = type(function).__call__
    code = getattr(function, "__code__", None)
    if code is None:
        return None
    has_docstring = function.__doc__ is not None
    if not bytecode and (tree := syntax(code, has_docstring)) is not None:
        return FROM_SOURCE + digest(tree)
    return digest(instructions(code, has_docstring))


def describe_study(name: str, seed: int, function: Any, *, bytecode: bool = False) -> Any:
    """Return what must be the same for a checkpoint's draws to be reused."""
    study = {"name": name, "seed": seed, "function": function}
    # This package's own functions keep their meaning from release to release, but not their text.
    if not str(getattr(getattr(function, "func", function), "__module__", "")).startswith("rwp."):
        study["code"] = code_digest(function, bytecode=bytecode)
    return describe(study, bytecode=bytecode)


def _describe_function(function: FunctionType, bytecode: bool) -> Any:
    name = function.__qualname__
    if "<" not in name and function.__module__ != "__main__":
        return f"{function.__module__}.{name}"
    # The name of a lambda, a closure or a script's function says little about what it does.
    captured = [cell.cell_contents for cell in function.__closure__ or ()]
    bound = [function.__defaults__, function.__kwdefaults__]
    bound += [value for value in captured if value is not function]
    code = code_digest(function, bytecode=bytecode)
    return {"name": name, "code": code, "bound": digest(bound, bytecode=bytecode)}
