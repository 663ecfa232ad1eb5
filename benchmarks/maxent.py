"""Maxent and the ensemble, in memory (one core)"""

import warnings

import elapid
import numpy as np
from landschaft.sdm import MaxNet
from scipy.stats import spearmanr

import likelymap as lm
from benchmarks.inputs import layer_sets, simulated_records
from benchmarks.measuring import best_time, header, map_time, row
from benchmarks.nceas import FOLDER, all_species


def fitters(table, present):
    classes = list(table.select_dtypes("category"))
    numbers, places = table.astype(float), [list(table).index(name) for name in classes]
    return {
        "ours": lambda: lm.Maxent().fit(table, present),
        "landschaft": lambda: MaxNet(categorical=classes or None, n_threads=1).fit(
            numbers, present
        ),
        "elapid": lambda: elapid.MaxentModel(n_cpus=1).fit(
            numbers.to_numpy(), present, categorical=places or None
        ),
    }


def run(scratch):
    warnings.simplefilter("ignore")
    header("Work", "likelymap", "landschaft", "elapid", "Ratio")
    if FOLDER.exists():
        times, likeness = [], []
        for species in list(all_species())[::8]:
            table, present = species.training("random")
            ways = fitters(table, present)
            ours, theirs = (
                ways["ours"]().predict_proba(table),
                ways["landschaft"]().predict_proba(table.astype(float)),
            )
            likeness.append(spearmanr(ours[:, 1], theirs[:, 1])[0])
            times.append([best_time(way, 1) for way in ways.values()])
        ours, *peers = np.mean(times, axis=0)
        row(f"CPU seconds a fit, {len(times)} NCEAS species", ours, *peers, min(peers) / ours)
        row(
            "Rank correlation with maxnet's scores, median and least",
            "",
            f"{np.median(likeness):.4f}, {min(likeness):.4f}",
            "",
            "",
        )
    ensembles = []
    for name, layers in layer_sets(scratch, 1400):
        values = layers.read().reshape(len(layers), -1)
        cells = layers.table(np.ascontiguousarray(values[:, np.isfinite(values).all(axis=0)]))
        if len(cells) < 100_000:
            continue
        records, table = simulated_records(layers, 10_000)
        present = (records["response"] > records["response"][:1500].quantile(0.9)) & (
            records.index < 1500
        )
        ours, landschaft, other = (way() for way in fitters(table, present * 1).values())
        few = cells[:20_000].to_numpy()
        rates = [
            len(rows) / best_time(lambda model=model, rows=rows: model.predict_proba(rows)) / 1e6
            for model, rows in ((ours, cells), (landschaft, cells), (other, few))
        ]
        row(f"Million cells a CPU second, {name}", *rates, rates[0] / max(rates[1:]))
        ensembles.append(
            (name, len(cells) / map_time(lm.fit(records[present], layers), layers, scratch) / 1e6)
        )
    for name, rate in ensembles:
        row(f"The ensemble file to file, million cells a CPU second, {name}", rate, "", "", "")
