"""Oversized models are refused, in a process whose memory and time are capped."""

import struct
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.helpers import write_raster
from tests.helpers.limits import CAPPED, claiming
from tests.helpers.model_files import STORED, rewritten

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")


def test_each_limit(tmp_path):
    claiming(tmp_path / "large", 3)
    with zipfile.ZipFile(tmp_path / "wordy", "w") as archive:
        archive.writestr("model.json", "{}")
    head, mark, entry = (tmp_path / "wordy").read_bytes().partition(b"PK\x01\x02")
    (tmp_path / "wordy").write_bytes(
        head + mark + entry[:20] + struct.pack("<I", 1 << 30) + entry[24:]
    )
    with zipfile.ZipFile(tmp_path / "packed", "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("model.json", "{}")
    rewritten(
        STORED / "format1_forest_classes.likelymap",
        tmp_path / "repeating",
        lambda _, content: content.replace(b"arrays/1.npy", b"arrays/0.npy"),
    )
    write_raster(tmp_path / "plot.tif", np.arange(90_000, dtype=np.float32).reshape(300, 300))
    rows, columns = np.divmod(np.arange(0, 90_000, 3), 300)
    records = {"x": 500_050 + 100 * columns, "y": 5_299_950 - 100 * rows, "zinc": rows / 7}
    pd.DataFrame(records).to_csv(tmp_path / "records.csv", index=False)

    expected = {
        "large": "8 GB, which is the limit",
        "wordy": "256 MB, which is the limit",
        "packed": "unusual way",
        "repeating": "arrays/0.npy",
        "plot.tif": "1,000 classes, which is the limit",
    }
    use = (
        "lm.fit('records.csv', name, 'zinc', categorical='plot') if '.' in name else lm.load(name)"
    )
    line = [sys.executable, "-c", CAPPED.replace("lm.inspect(name)", use), *expected]
    messages = subprocess.check_output(line, cwd=tmp_path, text=True, timeout=300).splitlines()
    for words, message in zip(expected.values(), messages, strict=True):
        assert words in message
