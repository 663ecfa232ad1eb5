"""The one error that users are meant to see, and help in wording it."""

from collections.abc import Iterable


class InputError(ValueError):
    """The input was refused. The message names the cause and the fix.

    Examples
    --------
    >>> lm.open_layers("layers", use="snow")  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    likelymap.errors.InputError: There is no layer 'snow' in the layers. Choose from: ...
    """


class RowError(InputError):
    """A fault in one row of a table, which a reader may reword."""

    def __init__(self, file: object, row: int, problem: str) -> None:
        super().__init__(file, row, problem)  # so that it can be pickled
        self.file, self.row, self.problem = file, row, problem

    def __str__(self) -> str:
        return f"Row {self.row} of {self.file} {self.problem}."


def listing(items: Iterable[object], most: int = 12) -> str:
    """Items as a short run of text: ``a, b, c and 7 more``."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
