"""Fields that are worked out only if somebody reads them."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_REQUIRED: Any = object()


class Lazy(Generic[T]):
    """A dataclass field that takes a value, or a function that gives the value when it is first read."""

    def __init__(self, default: T = _REQUIRED) -> None:
        self._default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            # This is how a dataclass asks for the default.
            if self._default is _REQUIRED:
                raise AttributeError(self._name)
            return self._default
        fields = vars(instance)
        if callable(fields[self._name]):
            fields[self._name] = fields[self._name]()
        return fields[self._name]

    def __set__(self, instance: object, value: T | Callable[[], T]) -> None:
        vars(instance)[self._name] = value
