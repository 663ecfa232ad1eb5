"""Studies that a test against unrelated layers can get wrong. Each says whether they are proven."""

import numpy as np
from scipy.spatial import KDTree

import likelymap as lm
from benchmarks.inputs import write_layer
from benchmarks.studies import SIZE, landscape, study
from likelymap.simulation.fields import random_field

# The test does not use the method, so a quick one serves.
QUICK = {"method": "forest", "settings": {"n_estimators": 10}, "threads": 1}
UNITS, DEPOSITS = 41, 40


def _is_proven(model):
    return model.summary["validation"]["layers_verdict"] == "proven"


def unrelated_land_change(folder, random):
    (folder / "layers").mkdir()
    place = landscape(folder / "layers", random)
    cause = place.hidden.reshape(SIZE, SIZE)
    has_changed = cause + random.normal(0, 0.3, cause.shape) > np.quantile(cause, 0.85)
    dates = [folder / "before.tif", folder / "after.tif"]
    for path, classes in zip(dates, (np.ones_like(has_changed), 1 + has_changed), strict=True):
        write_layer(path, classes.astype(np.uint8), nodata=0)
    return _is_proven(lm.fit_change(*dates, place.layers, threads=1))


def unrelated_beside_a_bias_layer(folder, random):
    """Sites are found wherever people looked, and the bias layer says where they did not."""
    place = landscape(folder, random)
    effort = 1 / (1 + np.exp(2 - 3 * place.hidden))
    write_layer(folder / "unsurveyed.tif", np.float32(1 - effort).reshape(SIZE, SIZE))
    sites = place.records(place.survey(80, random, effort, 80))
    settings = {"no_site_bias": "unsurveyed"}
    return _is_proven(lm.fit(sites, folder, method="belief", settings=settings, threads=1))


def rare_rock_unit(folder, random):
    """One unit of many hosts every deposit. It is the rarest, and crops out in a few places."""
    place = landscape(folder, random)
    cells = np.indices((SIZE, SIZE)).reshape(2, -1).T
    outcrop_of = KDTree(random.uniform(0, SIZE, (400, 2))).query(cells)[1]
    units = np.append(np.zeros(5, int), 1 + np.arange(395) % (UNITS - 1))[outcrop_of]
    write_layer(folder / "rock.tif", np.float32(units).reshape(SIZE, SIZE))
    deposits = place.records(place.survey(DEPOSITS, random, units == 0, DEPOSITS))
    return _is_proven(lm.fit(deposits, folder, categorical="rock", **QUICK))


def pure_interaction(folder, random):
    place = landscape(folder, random)
    first, second = (field - field.mean() for field in place.fields[:2])
    product = first * second + 0.2 * random_field((SIZE, SIZE), 12, random).ravel()
    task = random.choice(["quantity", "presence-absence"])
    return _is_proven(study(place, str(task), 200, product / product.std(), random).fit(**QUICK))


CASES = {
    "Unrelated layers, land change": unrelated_land_change,
    "Unrelated layers beside a bias layer": unrelated_beside_a_bias_layer,
    f"{DEPOSITS} deposits on the rarest of {UNITS} rock units": rare_rock_unit,
    "A pure interaction": pure_interaction,
}
