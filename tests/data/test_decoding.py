"""Text is read in the encoding that it was saved in."""

import numpy as np
import pytest

import likelymap as lm
from likelymap.data import text_tables
from likelymap.exchange import dinamica
from likelymap.exchange.gms.lines import Input
from likelymap.recipes import read_recipe

MINUS = "\N{MINUS SIGN}"


@pytest.mark.parametrize("seed", range(10))
def test_typographic_signs_stay_what_they_are(tmp_path, seed):
    lon = np.random.default_rng(seed).uniform(-3, 2, 14).round(4).tolist()
    rows = "".join(f"{x},47.5,≥50%\n" for x in lon).replace("-", MINUS)
    (tmp_path / "a.csv").write_text(f"lon,lat,cover\n{rows}", "utf-8")
    records = lm.read_records(tmp_path / "a.csv")
    assert (list(records.x), set(records.column("cover"))) == (lon, {"≥50%"})


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("utf-8", "≥한🌲"), ("cp1252", "Peña €"), ("utf-16-le", "≥🌲"), ("utf-16-be", "≥🌲")],
)
def test_a_late_letter_anywhere_across_the_end_of_a_block(tmp_path, monkeypatch, encoding, word):
    monkeypatch.setattr(text_tables, "LONGEST_LINE", 64)
    mark = "\N{BYTE ORDER MARK}" if "16" in encoding else ""
    for length in range(18, 28):
        early = "" if mark else "1,2,ash\n" * 12
        text = f"{mark}x,y,tree\n{early}1,2,{'a' * (length - 8)}{word}\n3,4,elm\n"
        (tmp_path / "a.csv").write_text(text, encoding, newline="\n")
        assert lm.read_records(tmp_path / "a.csv").column("tree").iloc[-2].lstrip("a") == word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_other_readers_decode_alike(tmp_path, encoding):
    (tmp_path / "a.dcf").write_text(":río 0:5\n1,2 0.7\n", encoding, newline="\r\n")
    assert list(dinamica.read_weights(tmp_path / "a.dcf")["variable"]) == ["río"]
    (tmp_path / "a.toml").write_text('response = "río"\n', encoding)
    assert read_recipe(tmp_path / "a.toml") == {"response": "río"}
    assert [line.text for line in Input("a", "río\r1\r\n".encode(encoding)).lines()] == ["río", "1"]
