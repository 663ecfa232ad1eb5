"""Charts that show whether the validation can be trusted."""

from typing import Any

import numpy as np
import pandas as pd

from likelymap.methods.contract import Chart, Exhibit
from likelymap.report import wording

DISTANCES = {
    "sites": "Record to record",
    "held_out": "Held-out record to training",
    "map": "Map to record",
}


def distance_exhibit(distances: dict[str, list[float]]) -> Exhibit:
    steps = np.unique(np.concatenate(list(distances.values())))
    shares = {
        label: np.interp(steps, distances[name], np.linspace(0, 1, len(distances[name])))
        for name, label in DISTANCES.items()
    }
    return Exhibit(
        "Do the folds resemble the task?",
        "The share of places within each distance of a record. Scores describe the map if the "
        "held-out curve follows the map's. If it lies to the left, they flatter.",
        chart=Chart(pd.DataFrame(shares, steps / 1000), "Distance to the nearest record, km"),
    )


def validation_exhibits(summary: dict[str, Any]) -> list[Exhibit]:
    validation = summary["validation"]
    exhibits = [distance_exhibit(validation["distances"])]
    if bands := validation["residual_correlogram"]:
        curves = {
            "Moran's I": bands["moran"],
            "Chance, lower": bands["low"],
            "Chance, upper": bands["high"],
        }
        exhibits.append(
            Exhibit(
                "Do near places err alike?",
                "The autocorrelation of held-out errors. Above the range of chance, the map is "
                "wrong over whole neighbourhoods, and a layer may be missing.",
                chart=Chart(
                    pd.DataFrame(curves, np.array(bands["distance"]) / 1000), "Distance, km"
                ),
            )
        )
    if test := summary.get("noise_test"):
        null, name = (
            np.sort([score for score in test["null"] if score is not None]),
            wording.SCORES[test["score"]][0],
        )
        real = validation["scores"][test["score"]]
        curves = {"Unrelated layers": null, "The real layers": np.full(len(null), real)}
        exhibits.append(
            Exhibit(
                "Noise test",
                f"The whole procedure on {len(test['null'])} sets of unrelated layers gives p = "
                f"{test['p']:.2g} for the real {name}.",
                chart=Chart(
                    pd.DataFrame(curves, 1 + np.arange(len(null))), f"Sets, by rising {name}"
                ),
            )
        )
    return exhibits
