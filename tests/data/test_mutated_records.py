"""Mutated numbers, angles and tables are parsed or refused, and never misread or crashed on."""

import random
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import likelymap as lm
from likelymap.data.numbers import parse_coordinates, parse_numbers
from likelymap.errors import InputError

SEEDS = [
    "-12.5",
    "48,125",
    "1 234.5",
    "1.234,5",
    "4.2e+01",
    "0°30'W",
    "N 48 7 30.5",
    "3.25-",
    "007",
]
SIGNS = [*"0123456789.,+-eE '\"°NSW_\t\n\x00\xa0²٣５\N{MINUS SIGN}", "inf", "9" * 400]  # noqa: RUF001


def mutated(text, chance, signs=SIGNS):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(text) + 1)
        text = text[:at] + chance.choice([text[:0], *signs]) + text[at + chance.randint(0, 1) :]
    return text


@pytest.mark.parametrize("parse", [parse_numbers, parse_coordinates])
def test_numbers_and_angles(parse):
    chance, compared = random.Random(1), 0
    for _ in range(100):
        cells = [mutated(chance.choice(SEEDS), chance) for _ in range(chance.choice([1, 20]))]
        table = pd.DataFrame({"value": [*cells, "0.25"]})
        with suppress(InputError):
            numbers = parse(table["value"], table)
            assert numbers[-1] == 0.25
            assert not np.isinf(numbers).any()
            for cell, number in zip(cells, numbers[:-1], strict=True):
                if re.fullmatch(r"-?[0-9]{1,9}(\.[0-9]+)?", cell):
                    assert number == float(cell)
                    compared += 1
                elif not re.search(r"\d", cell):
                    assert np.isnan(number)
    assert compared > 20


@pytest.mark.parametrize("separator", [",", "\t"])
def test_tables(tmp_path, separator):
    chance, read = random.Random(2), 0
    clean = b"site,lon,lat\na,1.5,2.5\nb,3.5,4.5\nc,5.5,6.5\n".replace(b",", separator.encode())
    signs = [bytes([sign]) for sign in b',;\t"\n\r \x00\xff\xe9.']
    for _ in range(40):
        (tmp_path / "a.csv").write_bytes(mutated(clean, chance, signs))
        with suppress(InputError):
            records = lm.read_records(tmp_path / "a.csv")
            assert np.isfinite([records.x[records.used], records.y[records.used]]).all()
            read += 1
    assert read > 10
