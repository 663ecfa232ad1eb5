"""Options in messages, as the caller would type them. Importing this costs nothing."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any

# The few flags that are not their keyword with dashes.
FLAGS = {"folder": "-o", "settings": "--set", "distances": "--distance", "curves": "--curve"}
# In Python these belong to the functions that open files, unless a caller says that it has them.
OWNERS = dict.fromkeys(("x", "y", "crs", "where", "sheet", "encoding"), "read_records")
OWNERS |= dict.fromkeys(("use", "categorical", "continuous", "nodata", "area"), "open_layers")
OWNERS |= dict.fromkeys(("keep_uncertain", "keep_fossils"), "read_records")


@dataclass(frozen=True)
class Spelling:
    is_command_line: bool = False
    renamed: Mapping[str, str] = field(default_factory=dict)  # the Python function's own keywords


_spelling = ContextVar("spelling", default=Spelling())  # noqa: B039  it is frozen


def flag(keyword: str) -> str:
    return FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def spelled(keyword: str, value: object = None) -> str:
    """An option, given by its Python keyword, with or without a value.

    >>> print(spelled("fold_size"), spelled("task", "classes"), spelled("overwrite", True))
    fold_size= task='classes' overwrite=True
    >>> with spelling_as(is_command_line=True):
    ...     print(spelled("fold_size"), spelled("task", "classes"), spelled("overwrite", True))
    --fold-size --task classes --overwrite
    """
    spelling = _spelling.get()
    if not spelling.is_command_line:
        given = "" if value is None else repr(value)
        if keyword in OWNERS and keyword not in spelling.renamed:
            return f"{OWNERS[keyword]}({keyword}={given})"
        return f"{spelling.renamed.get(keyword, keyword)}={given}"
    if value is None or value is True:
        return flag(keyword)
    if isinstance(value, Mapping):
        value = " ".join(f"{name}={one}" for name, one in value.items())
    text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
    return f'{flag(keyword)} "{text}"' if " " in text else f"{flag(keyword)} {text}"


def spelled_together(first: str, second: str) -> str:
    """Two options of one function.

    >>> print(spelled_together("x", "y"))
    read_records(x=..., y=...)
    """
    if spelled(first).endswith(")"):
        return f"{OWNERS[first]}({first}=..., {second}=...)"
    return f"{spelled(first)} and {spelled(second)}"


def by_interface(command_line: str, python: str) -> str:
    """For advice that differs by more than an option's name."""
    return command_line if _spelling.get().is_command_line else python


@contextmanager
def spelling_as(**changes: Any) -> Iterator[None]:
    """Change fields of the ``Spelling`` for a while."""
    token = _spelling.set(replace(_spelling.get(), **changes))
    try:
        yield
    finally:
        _spelling.reset(token)


@dataclass(frozen=True)
class KeepingSpelling[Item, Result]:
    """Work that spells options as its maker does, on whichever thread or machine it runs."""

    work: Callable[[Item], Result]
    spelling: Spelling = field(default_factory=_spelling.get)

    def __call__(self, item: Item) -> Result:
        with spelling_as(**vars(self.spelling)):
            return self.work(item)
