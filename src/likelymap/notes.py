"""What was assumed or set aside, for people and for programs. Importing this costs nothing."""

from typing import Self


class Note(str):
    """A note, or the reason why a record was dropped. Code asks for its ``code``, not its text.

    >>> note = Note("thinned", "thinned, within 400 m of another")
    >>> note, note.code
    ('thinned, within 400 m of another', 'thinned')
    """

    code: str

    def __new__(cls, code: str, text: str) -> Self:
        note = super().__new__(cls, text)
        note.code = code
        return note

    def __reduce__(self) -> tuple[type[Self], tuple[str, str]]:
        return type(self), (self.code, str(self))
