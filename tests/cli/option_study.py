"""The tiny inputs that the cases in ``option_cases.py`` name."""

import shutil
from contextlib import chdir
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely

from likelymap.exchange import dinamica
from tests.helpers import UTM, likelymap, make_site, with_values, write_raster
from tests.helpers.gms import gms, write

SHAPE = (24, 30)


def make_study():
    """In the working directory."""
    site = make_site(Path(), SHAPE, 48)
    random = np.random.default_rng(0)
    _make_tables(site, random)
    ordered = np.digitize(site.values["noise"], [-0.7, 0.7]).astype(np.float32)  # like a quantity
    for name, values in site.values.items():
        write_raster(
            f"masked/{name}.tif", values, nodata=values[14, 15] if name == "heat" else None
        )
        write_raster(f"ordered/{name}.tif", ordered if name == "rock" else values)
        write_raster(f"other_units/{name}.tif", values if name == "rock" else values + 1000)
    write_raster("effort.tif", random.uniform(0.1, 1, SHAPE))
    write_raster("masses.tif", random.dirichlet([1, 1, 1], SHAPE).transpose(2, 0, 1))
    pd.DataFrame({"value": [-1, 1], "no_site": [0, 0.8]}).to_csv("curve.csv", index=False)
    west = shapely.box(500_000, 5_297_600, 502_200, 5_300_000)
    geopandas.GeoSeries([west], crs=UTM).to_file("west.gpkg")
    fitting = ["--method", "bioclim", "--use", "heat,rock", "--buffer", 200]
    likelymap("run", "sites.csv", "layers", *fitting, "-o", "fitted")
    shutil.copy("fitted/model.likelymap", "alone.likelymap")
    _make_land_change(site, random)
    _make_gms(random)


def _make_tables(site, random):
    sites = with_values(site, pd.read_csv(site.records)).drop(columns="cover")
    rows = np.arange(len(sites))
    sites = sites.assign(
        zinc=sites["zinc"] + 20,
        lead=random.uniform(1, 2, len(sites)),
        guess=sites["zinc"] + 20 + random.normal(size=len(sites)),
        side=np.where(rows < 30, "west", "east"),
        word=np.where(rows < 36, "café", "tea"),
        plot=[f"plot {row % 6}" for row in rows],
        year=1900 + rows,
        day=random.permutation(rows),
        moved_x=sites["x"] + 100 * (rows % 2),
        moved_y=sites["y"] - 100 * (rows % 2),
        all="all",
    )
    sites.to_csv("sites.csv", index=False)
    doubts = {
        "coordinateUncertaintyInMeters": np.where(rows % 9, 10, 5000),
        "basisOfRecord": np.where(rows % 11 == 1, "FOSSIL_SPECIMEN", "HUMAN_OBSERVATION"),
    }
    sites.assign(**doubts).to_csv("doubtful.csv", index=False)
    sites.to_csv("dos.csv", index=False, encoding="cp850")
    sites.drop(index=9).to_csv("gaps.csv", index=False)
    with pd.ExcelWriter("sites.xlsx") as book:
        sites.to_excel(book, sheet_name="whole", index=False)
        sites.head(36).to_excel(book, sheet_name="part", index=False)
    with_values(site, pd.read_csv(site.presences)).to_csv("others.csv", index=False)


def _make_land_change(site, random):
    heat = site.values["heat"]
    score = heat + random.normal(0, 0.5, SHAPE)
    for date, cut in enumerate((1.2, 0.6, 0.2)):
        land = np.select([np.isnan(heat), score > cut, score < -cut], [np.nan, 2, 3], 1)
        write_raster(f"land_{date}.tif", land.astype(np.float32))
    fitting = ["change", "fit", "land_0.tif", "land_1.tif", "layers", "--use", "heat,rock"]
    likelymap(*fitting, "-o", "changing")
    likelymap(*fitting, "--set", "ranges.heat=[0]", "-o", "coarse")
    shutil.copy("coarse/weights.dcf", "coarse.dcf")
    pairs = pd.DataFrame({"from": [1, 1], "to": [2, 3]})
    dinamica.write_matrix(pairs.assign(rate=0.05), Path("rates.csv"))
    dinamica.write_expander_shares(pairs.assign(share=0.1), Path("shares.csv"))
    shapes = pairs.assign(mean_size=9.0, size_variance=1.0, isometry=1.5)
    dinamica.write_patches(shapes, Path("patches.csv"))


def _make_gms(random):
    def points():
        rows, columns = np.indices((12, 12)).reshape(2, -1)
        heat = random.uniform(0, 10, len(rows))
        found = heat + random.normal(0, 2, len(rows)) > 6
        table = np.column_stack([columns + 0.5, rows + 0.5, found, heat, random.random(len(rows))])
        return "\n".join(" ".join(map(str, row)) for row in table)

    def grid(most):
        cells = " ".join(map(str, random.integers(0, most + 1, 144)))
        return f"ncols 12\nnrows 12\nxllcorner 0\nyllcorner 0\ncellsize 1\n{cells}\n"

    for name in ("here", "empty", "samples"):
        Path("gms", name).mkdir(parents=True)
    with chdir("gms/here"):
        write(
            parameters="Columns 0 12 1\nRows 12 0 1\nResamples 200\nVariable 0 bird 0 1 s\n"
            "Variable 1 heat 0 10 r\nVariable 2 rain 0 1 r\n",
            points=points(),
            other_points=points(),
            grid=grid(1),
            other_grid=grid(2),
        )
        gms("rasteriz", "-all", "-file", "points")
        gms("presampl")
        gms("initial")
        gms("explain")
        for name in ("train", "prelim"):
            shutil.copy(name, "../samples")
    shutil.copytree("gms/here", "gms/elsewhere")
