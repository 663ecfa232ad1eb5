"""Options in messages, as the caller would type them. Importing this costs nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# The few flags that are not their keyword with dashes.
FLAGS = {"folder": "-o", "settings": "--set", "distances": "--distance", "curves": "--curve"}

_is_command_line = ContextVar("is_command_line", default=False)


def flag(keyword: str) -> str:
    return FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def spelled(keyword: str, value: object = None) -> str:
    """An option, given by its Python keyword, with or without a value.

    >>> print(spelled("fold_size"), spelled("task", "classes"), spelled("overwrite", True))
    fold_size= task='classes' overwrite=True
    >>> with command_line_spelling():
    ...     print(spelled("fold_size"), spelled("task", "classes"), spelled("overwrite", True))
    --fold-size --task classes --overwrite
    """
    if not _is_command_line.get():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    if value is None or value is True:
        return flag(keyword)
    if isinstance(value, Mapping):
        value = " ".join(f"{name}={one}" for name, one in value.items())
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f'{flag(keyword)} "{text}"' if " " in text else f"{flag(keyword)} {text}"


def by_interface(command_line: str, python: str) -> str:
    """For advice that differs by more than an option's name."""
    return command_line if _is_command_line.get() else python


@contextmanager
def command_line_spelling(is_on: bool = True) -> Iterator[None]:
    token = _is_command_line.set(is_on)
    try:
        yield
    finally:
        _is_command_line.reset(token)


@dataclass(frozen=True)
class KeepingSpelling(Generic[Item, Result]):
    """Work that spells options as its maker does, on whichever thread or machine it runs."""

    work: Callable[[Item], Result]
    is_command_line: bool = field(default_factory=_is_command_line.get)

    def __call__(self, item: Item) -> Result:
        with command_line_spelling(self.is_command_line):
            return self.work(item)
