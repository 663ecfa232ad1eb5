"""GARP (CPU seconds, one core)"""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier

import likelymap as lm
from benchmarks.inputs import DATA, simulated_layers, simulated_records
from benchmarks.measuring import best_time, copy_time, header, map_time, row


def run(scratch):
    header("Work", "likelymap", "Beside", "Its time", "Ours / its")
    if DATA.exists():
        layers = lm.open_layers(sorted((DATA / "bradypus").glob("bio[0-9]*.tif")))
        values, cells = layers.read(), pd.read_csv(DATA / "bradypus" / "presence_cells.csv")
        parts = values[:, cells["row"], cells["col"]], values[:, np.isfinite(values).all(axis=0)]
        table = layers.table(np.concatenate(parts, axis=1))
        present = np.arange(len(table)) < len(cells)
        ours, forest = (
            best_time(lambda method=method: method.fit(table, present))
            for method in (lm.Garp(100), RandomForestClassifier(100))
        )
        row("100 runs on the sloth", ours, "a 100-tree scikit-learn forest", forest, ours / forest)
    for texture in ("smooth", "rough"):
        layers = lm.open_layers(simulated_layers(scratch / texture, texture, 2048, 8))
        records, _ = simulated_records(layers, 2000)
        presences, floor = records.nlargest(150, "response"), copy_time(layers, scratch)
        for runs in (10, 100):
            ours = map_time(
                lm.fit(presences, layers, method="garp", settings={"runs": runs}), layers, scratch
            )
            work = f"Map of {runs} lists, 4.2 million {texture} cells x 8 layers"
            row(work, ours, "reading and writing", floor, ours / floor)
