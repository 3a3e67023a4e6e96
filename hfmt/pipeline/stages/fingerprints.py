"""A hash of what a function would do: its code, less comments and layout, and all that the code can reach."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import regex
from datasets import Dataset
from datasets.fingerprint import Hasher

from hfmt.files import digest

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, type(...))
# hfmt's own transforms are followed as a user's are. The rest of it is a library.
_OWN_TRANSFORMS = "hfmt.augment."


class Fingerprints:
    """Each object is read once in a run. A function that changes its own state then keeps its key."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[Any, str]] = {}
        self._followed: set[str] = set()

    def of(self, function: Any, options: dict[str, Any]) -> str:
        if inspect.isfunction(function):
            self._followed.add(_module_of(function))
        return digest([self._hash(function), self._hash(options)])

    def _hash(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self._known:
            # Held, so that its id is not used again. The placeholder ends a cycle.
            self._known[id(value)] = value, "itself"
            self._known[id(value)] = value, digest([self._hash(part) for part in self._parts(value)])
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        match value:
            case list() | tuple():
                return [type(value).__name__, *value]
            case dict():
                return [part for item in value.items() for part in item]
            case set() | frozenset():
                return sorted(map(self._hash, value))
            case partial():
                return [value.func, value.args, value.keywords]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget]
            case cached_property():
                return [value.func]
            case CodeType():
                return list(_instructions(value))
            case ModuleType():
                return _by_name(value.__name__, "")
            case FunctionType():
                return self._function_parts(value)
            case type():
                return self._class_parts(value)
            case re.Pattern() | regex.Pattern():
                return [value.pattern, int(value.flags)]
            case Dataset():
                return [Hasher.hash(value.to_dict())]
        if inspect.ismethod(value):
            return [value.__func__, value.__self__]
        if hasattr(value, "__wrapped__"):
            return [value.__wrapped__]
        if self._is_library(type(value).__module__):
            return [_pickled(value)]
        return [type(value), vars(value) if hasattr(value, "__dict__") else _pickled(value)]

    def _function_parts(self, function: FunctionType) -> list[Any]:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        if self._is_library(_module_of(function)):
            # A library's decorator holds the user's function in its closure.
            return [*_by_name(_module_of(function), function.__qualname__), closure]
        names = _names(function.__code__)
        reached = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for module in [*reached.values(), *closure]:
            if inspect.ismodule(module) and not self._is_library(module.__name__):
                reached |= {f"{module.__name__}.{name}": vars(module)[name] for name in names if name in vars(module)}
        return [function.__code__, closure, function.__defaults__, function.__kwdefaults__, reached]

    def _class_parts(self, kind: type) -> list[Any]:
        if self._is_library(kind.__module__):
            return _by_name(kind.__module__, kind.__qualname__)
        members = {name: one for name, one in vars(kind).items() if inspect.isroutine(one) or not name.startswith("__")}
        return [kind.__bases__, members]

    def _is_library(self, module: str) -> bool:
        if module in self._followed or module.startswith(_OWN_TRANSFORMS):
            return False
        package, file = module.partition(".")[0], getattr(sys.modules.get(module), "__file__", None) or ""
        is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
        return is_installed or package == "hfmt" or package in sys.stdlib_module_names


def _module_of(function: Any) -> str:
    return str(function.__globals__.get("__name__"))


def _by_name(module: str, name: str) -> list[Any]:
    return [module, name, str(getattr(sys.modules.get(module.partition(".")[0]), "__version__", ""))]


def _pickled(value: Any) -> str:
    try:
        return Hasher.hash(value)
    except Exception:  # a lock, a connection or a generator refuses in its own way, and has no content to watch
        return type(value).__qualname__


def _instructions(code: CodeType) -> Iterator[Any]:
    yield code.co_varnames
    for step in dis.get_instructions(code):
        is_constant = step.opcode in dis.hasconst and step.arg is not None
        yield step.opname
        yield code.co_consts[step.arg or 0] if is_constant else repr(step.argval)


def _names(code: CodeType) -> list[str]:
    """The globals and attributes that the code names, with those of the functions inside it."""
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return sorted({*code.co_names, *inner})
