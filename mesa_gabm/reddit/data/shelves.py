"""Sorted lists by name, which are cheap to copy."""

from bisect import insort
from typing import Any, TypeVar

T = TypeVar("T")


class Shelves(dict[str, list[T]]):
    """A copy shares each list with its original until it adds to that list. The original must not change any more."""

    def __init__(self, key: Any = None) -> None:
        self._key = key
        self._original: dict[str, list[T]] = {}

    def __copy__(self) -> "Shelves[T]":
        other: Shelves[T] = Shelves(self._key)
        other.update(self)
        other._original = self
        return other

    def put(self, name: str, value: T) -> None:
        if (shelf := self.get(name)) is None:
            self[name] = [value]
            return
        if shelf is self._original.get(name):
            shelf = self[name] = shelf.copy()
        if self._key and self._key(shelf[-1]) <= self._key(value):
            shelf.append(value)
        else:
            insort(shelf, value, key=self._key)
