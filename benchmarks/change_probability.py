"""The worked-out probability of land change, beside counted replicates (about five minutes)"""

import time
from collections import Counter
from functools import partial

import numpy as np
from affine import Affine
from scipy import ndimage
from sklearn.metrics import roc_auc_score

import likelymap as lm
from benchmarks.inputs import DATA
from benchmarks.measuring import best_time, header, row
from likelymap.data.grid import Grid, read_crs
from likelymap.data.layer import Layer
from likelymap.data.sources import ArraySource
from likelymap.simulation.fields import random_field

REPLICATES = 100
SEEDS = 10
# Bungo's classes as forest, agroforest, plantation and the rest.
BUNGO_BREAKS = [1, 10, 15, 19]


def layer(name, values, grid):
    return Layer(name, ArraySource(values.astype(np.float32)), grid)


def plum_island():
    folder = DATA / "plum_island"
    maps = [folder / f"landuse_{year}.tif" for year in (1985, 1991, 1999)]
    return maps, [folder / f"{name}.tif" for name in ("elevation", "slope", "dist_built_1985")]


def bungo():
    maps = []
    for year in (2000, 2005, 2010):
        cover = lm.open_layers(DATA / "bungo" / f"cover_{year}.tif")
        codes = cover.read()[0]
        maps.append(np.where(np.isnan(codes), np.nan, np.digitize(codes, BUNGO_BREAKS)))
    height = lm.open_layers(DATA / "bungo" / "dem.tif").read()[0]
    layers = {
        "height": height,
        "slope": np.hypot(*np.gradient(height, 100)),
        "distance": 100 * ndimage.distance_transform_edt(maps[0] != 3),
    }
    maps = [layer("land", values, cover.grid) for values in maps]
    return maps, [layer(name, values, cover.grid) for name, values in layers.items()]


def simulated_truth():
    """Clearings of about 50 cells, which favour one end of a layer."""
    random = np.random.default_rng(0)
    grid = Grid(Affine(100, 0, 500_000, 0, -100, 5e6), 300, 300, read_crs("EPSG:32633"))
    pressure = random_field((300, 300), 20, random)
    maps = [1 + (random_field((300, 300), 10, random) > 1.3)]
    for _ in range(2):
        luck = ndimage.gaussian_filter(random.normal(size=(300, 300)), 3)
        push = luck / luck.std() + 0.6 * pressure
        maps.append(np.where(push > np.quantile(push[maps[-1] == 1], 0.92), 2, maps[-1]))
    return [layer("land", values, grid) for values in maps], [layer("pressure", pressure, grid)]


def cases():
    """A name, the maps and layers, the steps to fit, and the options to simulate with."""
    yield "Simulated, 3 steps", simulated_truth(), 3, {}
    if DATA.exists():
        yield "Plum Island, 1 step", plum_island(), 1, {}
        renewed = {"steps": 8, "distances": {"dist_built_1985": 2}}
        yield "Plum Island, 8 steps", plum_island(), 6, renewed
        yield "Bungo, 1 step", bungo(), 1, {}
        yield "Bungo, 5 steps", bungo(), 5, {}


def worth(chances, shares):
    """How many replicates come as near the true probability. The shares' own noise is taken off."""
    variance = np.mean(shares * (1 - shares)) * REPLICATES / (REPLICATES - 1)
    return round(variance / (np.mean((chances - shares) ** 2) - variance / REPLICATES))


def run(scratch):
    header(
        "Case",
        "AUC",
        f"AUC of {REPLICATES}",
        "Worth in replicates",
        "Sum / counted",
        "Cost in replicates",
        f"Verdicts on {SEEDS} seeds",
    )
    for name, ((earlier, start, later), layers), steps, options in cases():
        model = lm.fit_change(earlier, start, layers, steps=steps, threads=1)
        simulate = partial(lm.simulate_change, model, start, layers, threads=1, **options)
        verdicts = Counter()
        for seed in range(SEEDS):
            simulate(scratch / "ahead", seed=seed, overwrite=True)
            comparison = lm.compare_change(start, later, scratch / "ahead", seed=seed)
            verdicts[comparison.summary["verdict"]] += 1
        one = best_time(simulate, 1)
        began = time.process_time()
        many = simulate(replicates=REPLICATES)
        each = (time.process_time() - began - one) / (REPLICATES - 1)

        before, after = (lm.open_layers(land).read()[0] for land in (start, later))
        scored = np.isin(before, model.starts) & ~np.isnan(after + many.change_probability)
        maps = [values[scored] for values in (many.change_probability, many.replicate_share)]
        aucs = [roc_auc_score((before != after)[scored], values) for values in maps]
        ratio = f"{maps[0].sum() / maps[1].sum():.3f}"
        told = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items())
        row(name, *aucs, worth(*maps), ratio, round(one / each), told)
