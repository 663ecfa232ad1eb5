"""A small GMS study in the working folder."""

from pathlib import Path

import numpy as np

from tests.helpers import likelymap


def gms(*arguments, **options):
    return likelymap("gms", *arguments, **options)


def write(**files):
    for name, text in files.items():
        Path(name).write_text(text, encoding="utf-8")


def survey(response, variable="bird 0 1 s"):
    """A 30 x 20 map whose heat is ten times the column. The top row has no data."""
    write(
        parameters=f"Columns 0 30 1\nRows 20 0 1\nMissingval -9\nVariable 0 {variable}\n"
        "Variable 1 h%s{0} 0 300 r \\1%d %.1f\nVariable 2 soil 1 3 c type %n%s\n"
    )
    rows = [
        f"{x + 0.5} {y + 0.5} {response(x, y)} {10 * x} {1 + y % 3}"
        for x in range(30)
        for y in range(19)
    ]
    gms("rasteriz", "-all", input="\n".join(rows))


def fit(*flags):
    notes = gms("presampl", *flags).stderr + gms("initial").stderr + gms("explain").stderr
    return np.frombuffer(gms("predict").stdout_bytes, np.uint8).reshape(20, 30), notes
