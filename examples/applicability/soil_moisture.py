"""The area of applicability of a scikit-learn model. Example 2 of CAST's vignette.

As on the Cook farm, 42 loggers measure a moisture that the layers hardly explain. The area is large
all the same: inside it the held-out error applies, however poor that is.

python soil_moisture.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

import likelymap as lm
from likelymap.simulation.landscape import simulate_landscape

TERRAIN = ["elevation", "slope", "rainfall", "soil_depth"]


def main(folder):
    random = np.random.default_rng(1)
    farm = simulate_landscape((60, 80), random)
    layers = lm.open_layers(farm.write(folder), use=TERRAIN)
    cells = pd.DataFrame({name: farm.layers[name].ravel() for name in TERRAIN}).dropna()
    table = cells.sample(42, random_state=random)
    x, y = farm.grid.centres(table.index.to_numpy())
    moisture = 0.3 - 0.0005 * table["slope"] + random.normal(0, 0.04, len(table))

    forest, folds = RandomForestRegressor(20, random_state=0), lm.SpatialFolds(np.c_[x, y], "loo")
    held_out = cross_val_predict(forest, table, moisture, cv=folds)
    summary = lm.map_applicability(
        table.assign(x=x, y=y, moisture=moisture, held_out=held_out),
        layers,
        folder / "area",
        weights=forest.fit(table, moisture),
        folds="loo",
        observed="moisture",
        predicted="held_out",
        next_sites=5,
        overwrite=True,
    )
    return r2_score(moisture, held_out), summary["applicability"]["share_inside"]


if __name__ == "__main__":
    print("Held-out R2 {:.2f}; {:.0%} of the farm is inside.".format(*main(Path(sys.argv[1]))))
