"""Users' bytes as text. ftfy alone decides what the encoding is."""

import io
import re

from likelymap.errors import InputError

BYTE_ORDER_MARK = "\N{BYTE ORDER MARK}"


def guess_encoding(sample: bytes) -> str:
    import ftfy  # slow to import, and --help needs none of it

    return ftfy.guess_bytes(sample)[1]


def decode(content: bytes, name: object) -> str:
    """The text, with every kind of line end as a line feed."""
    try:
        text = io.TextIOWrapper(io.BytesIO(content), guess_encoding(content)).read()
    except UnicodeError as error:  # UTF-16 that is cut short
        raise InputError(f"{name} cannot be read ({error}). Save it as UTF-8.") from None
    return text.removeprefix(BYTE_ORDER_MARK)


def is_binary(text: str) -> bool:
    """Text can hold the odd control character. A tenth of random bytes are such."""
    return len(re.findall(r"[\x00-\x08\x0e-\x19\x1c-\x1f]", text)) > max(2, len(text) / 50)
