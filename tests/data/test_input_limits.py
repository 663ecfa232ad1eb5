"""Past each limit comes a refusal, in a process whose memory and time are capped."""

import subprocess
import sys
import zipfile

import openpyxl
import pytest

from tests.helpers.limits import CAPPED, claiming

GRID = "ncols 99999\nnrows 99999\nxllcorner 5\nyllcorner 5\ncellsize 2\n1 "
EXPECTED = {
    "rows.zip": "20,000,000 rows",
    "columns.csv": "20,000 columns",
    "cells.csv": "2,000,000,000 cells",
    "line.csv": "line of over 4 MB",
    "large.zip": "64 GB",
    "large.xlsx": "4 GB",
    "corner.xlsx": "100,000,000 cells",
    "bands.vrt": "2,000 layers",
    "many.zip": "2,000 layers",
    "grid.asc": "8 GB",
}


@pytest.mark.skipif(sys.platform != "linux", reason="the caps and the sparse file are Linux's")
def test_each_limit(tmp_path):
    with zipfile.ZipFile(tmp_path / "rows.zip", "w", zipfile.ZIP_DEFLATED, True, 1) as archive:
        archive.writestr("a.csv", b"x,y\n" + b"1,2\n" * 20_000_001)
    (tmp_path / "columns.csv").write_text("x,y" + ",a" * 20_000 + "\n1,2" + ",3" * 20_000)
    (tmp_path / "cells.csv").write_text("x,y" + ",a" * 10_000 + "\n1,2" * 300_000)
    (tmp_path / "line.csv").write_text("a" * (5 << 20))
    claiming(tmp_path / "large.zip", 22)
    claiming(tmp_path / "large.xlsx", 2)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(tmp_path / "corner.xlsx")
    bands = '<VRTRasterBand dataType="Byte"/>' * 2001
    (tmp_path / "bands.vrt").write_text(
        f'<VRTDataset rasterXSize="9999" rasterYSize="9999">{bands}</VRTDataset>'
    )
    with zipfile.ZipFile(tmp_path / "many.zip", "w") as archive:
        for number in range(2001):
            archive.writestr(f"{number}.tif", "")
    with (tmp_path / "grid.asc").open("w") as file:
        file.write(GRID)
        file.truncate(9 << 30)

    line = [sys.executable, "-c", CAPPED, *(tmp_path / name for name in EXPECTED)]
    messages = subprocess.check_output(line, text=True, timeout=300).splitlines()
    for (name, limit), message in zip(EXPECTED.items(), messages, strict=True):
        assert name in message
        assert f"{limit}, which is the limit" in message
