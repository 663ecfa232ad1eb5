"""Text that may be too large to hold, checked against the limits before it is parsed."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from likelymap.data.archives import unreadable
from likelymap.data.limits import LARGEST_ZIP, LONGEST_LINE, check_bytes, check_table
from likelymap.decoding import guess_encoding
from likelymap.errors import InputError


def is_binary(text: str) -> bool:
    """Text can hold the odd control character. A tenth of random bytes are such."""
    return len(re.findall(r"[\x00-\x08\x0e-\x19\x1c-\x1f]", text)) > max(2, len(text) / 50)


def open_text(file: IO[bytes], path: Path, encoding: str | None) -> tuple[IO[str], int]:
    """The text, and its number of lines."""
    line_count = 0
    sample = b""
    for block in _blocks(file):
        ends = block.count(b"\n") or block.count(b"\r")
        if not ends and len(block) >= LONGEST_LINE:
            raise InputError(
                f"{path} has a line of over {LONGEST_LINE >> 20} MB, which is the limit. "
                "Check that it is a table."
            )
        line_count += ends
        check_table(path, line_count - 1, 1)
        check_bytes(path, file.tell(), LARGEST_ZIP, "Keep only the rows that you need.")
        if sample.isascii():  # which is the same in every encoding
            sample = block
    file.seek(0)
    try:
        return io.TextIOWrapper(file, encoding or guess_encoding(sample)), line_count
    except LookupError as error:
        raise unreadable(path, error) from None


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    """Each ends after two ASCII bytes, and so between characters in both UTF-8 and UTF-16."""
    while block := file.read(LONGEST_LINE):
        end = block[-2:]
        while not end[-2:].isascii() and len(end) < 100_000 and (more := file.read(2)):
            end += more
        yield block + end[2:]
