"""Immutable objects, and values that are worked out once.

Every run defines some eighty such classes, and every call makes dozens of their objects. A frozen dataclass takes
four times as long to define and three times as long to make.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")
K = TypeVar("K")

_MOST_REMEMBERED = 4096


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def struct(cls: type[T]) -> type[T]:
    """A dataclass that is compared and hashed by value. The type checker, and not the interpreter, keeps it frozen."""
    return dataclass(eq=False, repr=False)(_with_methods(cls))


@dataclass_transform(frozen_default=True, kw_only_default=True, field_specifiers=(field,))
def keyword_struct(cls: type[T]) -> type[T]:
    """A struct whose fields are given by name."""
    return dataclass(eq=False, repr=False, kw_only=True)(_with_methods(cls))


def _with_methods(cls: type[T]) -> type[T]:
    for name, method in (("__eq__", _equals), ("__hash__", _hash), ("__repr__", _repr)):
        setattr(cls, name, method)
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` inspects the signature to write one
    return cls


def _compared(instance: Any) -> tuple[object, ...]:
    return tuple(getattr(instance, each.name) for each in fields(instance) if each.compare)


def _equals(instance: object, other: object) -> bool:
    return type(instance) is type(other) and _compared(instance) == _compared(other)


def _hash(instance: object) -> int:
    return hash(_compared(instance))


def _repr(instance: object) -> str:
    return f"{type(instance).__name__}{_compared(instance)!r}"


class Memo(dict[K, T]):
    """A function's results, each worked out when it is first looked up. Callers choose names, so there is a limit."""

    def __init__(self, work: Callable[[K], T]) -> None:
        self._work = work

    def __missing__(self, key: K) -> T:
        value = self._work(key)
        if len(self) < _MOST_REMEMBERED:
            self[key] = value
        return value
