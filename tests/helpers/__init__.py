"""Small files and commands for tests."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from typer.testing import CliRunner

from likelymap.cli import app
from likelymap.simulation.fields import random_field

UTM = "EPSG:32632"
TRANSFORM = Affine(100, 0, 500_000, 0, -100, 5_300_000)


def write_raster(path, values, transform=TRANSFORM, crs=UTM, names=None, **options):
    bands = np.asarray(values).reshape(-1, *np.shape(values)[-2:])
    profile = {"driver": "GTiff", "crs": crs, "transform": transform, "dtype": bands.dtype}
    profile |= dict(zip(("count", "height", "width"), bands.shape, strict=True)) | options
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(path, "w", **profile) as dataset:
        dataset.write(bands)
        if names:
            dataset.descriptions = names
    return path


def read_raster(path, band=1):
    with rasterio.open(path) as dataset:
        return dataset.read(band)


def read_summary(folder):
    return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


def likelymap(*arguments, status=0, input=None):
    """Run the command line in this process, and check its exit status: this, or one of these."""
    result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
    assert result.exit_code in np.atleast_1d(status), result.output
    return result


def refusal(*arguments):
    """The one message of a command that must be refused."""
    result = likelymap(*arguments, status=2)
    assert result.stdout == ""
    lines = [line for line in result.stderr.splitlines() if not line.startswith("Compiling")]
    assert len(lines) == 1
    return lines[0]


@dataclass(frozen=True)
class Site:
    layers: Path  # heat, rain and noise, and the class layer rock; the top left corner is sea
    records: Path  # x, y, and the responses zinc, found and cover
    presences: Path
    values: dict
    truth: np.ndarray  # zinc without measuring error


def make_site(folder, shape=(70, 90), count=200):
    random = np.random.default_rng(5)
    values = {name: random_field(shape, 5, random) for name in ("heat", "rain", "noise")}
    values["rock"] = np.array([30, 10, 20], np.float32)[
        np.digitize(random_field(shape, 4, random), [-0.5, 0.5])
    ]
    for name, layer in values.items():
        layer[:8, :12] = np.nan
        write_raster(folder / "layers" / f"{name}.tif", layer, nodata=np.nan)
    truth = 10 + 3 * values["heat"] - values["rain"] ** 2 + 3 * (values["rock"] == 20)
    land = np.flatnonzero(np.isfinite(truth))

    def table(cells):
        rows, columns = np.divmod(cells, shape[1])
        return pd.DataFrame({"x": 500_050 + 100 * columns, "y": 5_299_950 - 100 * rows})

    cells = random.choice(land, count, replace=False)
    zinc = truth.ravel()[cells] + random.normal(0, 0.5, count)
    cover = np.array(["bog", "heath", "wood"])[np.digitize(zinc, np.quantile(zinc, [0.3, 0.7]))]
    table(cells).assign(zinc=zinc.round(3), found=(zinc > np.median(zinc)) * 1, cover=cover).to_csv(
        folder / "records.csv", index=False
    )
    odds = np.exp(0.7 * truth.ravel()[land].astype(float))
    table(random.choice(land, 80, False, odds / odds.sum())).to_csv(
        folder / "presences.csv", index=False
    )
    return Site(folder / "layers", folder / "records.csv", folder / "presences.csv", values, truth)


def name_classes(path, names):
    """Give a raster a legend, from code 0 on, as a GIS saves one."""
    legend = "".join(f"<Category>{name}</Category>" for name in names)
    Path(f"{path}.aux.xml").write_text(
        f'<PAMDataset><PAMRasterBand band="1"><CategoryNames>{legend}</CategoryNames>'
        "</PAMRasterBand></PAMDataset>"
    )
    return path


def with_values(site, rows):
    cells = ((5_300_000 - rows["y"]) // 100).astype(int), ((rows["x"] - 500_000) // 100).astype(int)
    return rows.assign(**{name: values[cells] for name, values in site.values.items()})
