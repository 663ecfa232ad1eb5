"""A million-row GBIF download, matched to 20 layers (a process of its own, imports included)"""

import subprocess
import sys
import time
import zipfile

import numpy as np
import pandas as pd
import pyarrow
import pyarrow.csv
from affine import Affine

from benchmarks.inputs import write_layer
from benchmarks.measuring import header, row

ROWS, BATCH, SIDE, LAYERS = 1_000_000, 100_000, 2048, 20
# The columns of GBIF's simple download: a typical value's length, and how many different ones.
COLUMNS = """
gbifID 10 1000000, datasetKey 36 900, occurrenceID 55 1000000, kingdom 8 1, phylum 8 1, class 4 1,
order 13 20, family 11 70, genus 8 200, species 18 500, infraspecificEpithet 0 1, taxonRank 7 1,
scientificName 35 700, verbatimScientificName 22 2000, verbatimScientificNameAuthorship 0 1,
countryCode 2 30, locality 30 300000, stateProvince 10 400, occurrenceStatus 7 1,
individualCount 1 9, publishingOrgKey 36 200, decimalLatitude 0 1, decimalLongitude 0 1,
coordinateUncertaintyInMeters 4 3000, coordinatePrecision 0 1, elevation 4 2000,
elevationAccuracy 0 1, depth 0 1, depthAccuracy 0 1, eventDate 16 500000, day 2 31, month 2 12,
year 4 80, taxonKey 7 700, speciesKey 7 500, basisOfRecord 17 4, institutionCode 6 200,
collectionCode 8 400, catalogNumber 13 1000000, recordNumber 0 1, identifiedBy 10 20000,
dateIdentified 0 1, license 12 3, rightsHolder 12 20000, recordedBy 14 100000, typeStatus 0 1,
establishmentMeans 0 1, lastInterpreted 24 1000000, mediaType 0 1, issue 40 100
"""
MATCH = """
import sys
from pathlib import Path
import numpy as np
import likelymap as lm
from likelymap.data.placing import place_records
from likelymap.mapping.workers import Workers
from likelymap.mapping.survey import survey_layers

layers = lm.open_layers(sys.argv[2])
records = place_records(lm.read_records(sys.argv[1]), layers.grid)
cells = np.where(records.used, layers.grid.cells_at(records.x, records.y), -1)
values, _ = survey_layers(layers, cells, [], 0, Workers())
# Not getrusage, which starts from the peak of the process that started this one.
peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(np.isfinite(values).all(axis=0).sum(), records.table.shape[1], peak)
"""


def write_download(path):
    random = np.random.default_rng(5)
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    columns = [column.split() for column in COLUMNS.split(",")]
    with path.open("wb") as file:
        file.write("\t".join(name for name, _, _ in columns).encode() + b"\n")
        for start in range(0, ROWS, BATCH):
            batch = {}
            for name, length, count in columns:
                is_unique = int(count) == ROWS
                picks = random.integers(int(count), size=BATCH)
                picks = np.arange(start, start + BATCH) if is_unique else picks
                text = pd.Series(pyarrow.array(picks).cast("string"), dtype="string[pyarrow]")
                batch[name] = text.str.pad(int(length), fillchar="x") if int(length) else ""
            batch["locality"] = "Peña " + batch["locality"]
            batch["decimalLongitude"] = random.uniform(0, 20, BATCH).round(6)
            batch["decimalLatitude"] = random.uniform(40, 60, BATCH).round(6)
            pyarrow.csv.write_csv(pyarrow.table(pd.DataFrame(batch)), file, options)


def run(scratch):
    layers, text, zipped = scratch / "climate", scratch / "gbif.csv", scratch / "gbif.zip"
    layers.mkdir()
    place = {"crs": "EPSG:4326", "transform": Affine(0.01, 0, 0, 0, -0.01, 60)}
    for number in range(LAYERS):
        values = np.random.default_rng(number).random((SIDE, SIDE), np.float32)
        write_layer(layers / f"bio{number}.tif", values, **place)
    write_download(text)
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(text, text.name)

    header("File", "MB", "Seconds (target 15)", "Peak MB (target 1,000)")
    for path in (text, zipped):
        start = time.perf_counter()
        line = [sys.executable, "-c", MATCH, path, layers]
        matched, width, peak = map(int, subprocess.check_output(line).split())
        assert (matched, width) == (ROWS, 50)
        row(path.name, path.stat().st_size // 10**6, time.perf_counter() - start, peak // 1000)
