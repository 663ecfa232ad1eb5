"""Charts that show whether the validation can be trusted."""

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart, Exhibit
from likelymap.report import wording
from likelymap.report.charts import GUIDE, Axis, Drawing, Series, plot
from likelymap.summary import Summary

MOST_CONFUSED = 20
MOST_GROUPS = 20
FEWEST_IN_A_GROUP = 5
DISTANCES = {
    "sites": "Record to record",
    "held_out": "Held-out record to training",
    "map": "Map to record",
}


def held_out_plot(summary: Summary, held_out: pd.DataFrame) -> Drawing:
    """Observed against predicted for a quantity, and otherwise the ROC curve."""
    observed, predicted = held_out["observed"], held_out["predicted"]
    if "binary" not in summary:
        both = Axis.around(observed, predicted)
        ends = [both.low, both.high]
        drawn = Series("", predicted, observed, style="points")
        labels = "Predicted while held out", "Observed"
    else:
        others, presences = (np.sort(predicted[observed == label]) for label in (0, 1))
        steps = [np.quantile(scores, np.linspace(0, 1, 200)) for scores in (others, presences)]
        cuts = np.unique([*np.concatenate(steps), np.inf])
        x, y = (1 - np.searchsorted(scores, cuts) / len(scores) for scores in (others, presences))
        ends = [0, 1]
        drawn = Series("", x, y)
        flagged = wording.rules_of(summary).others
        labels = f"Share of the {flagged} flagged", "Share of the presences found"
    return plot([Series("", ends, ends, GUIDE, "dashed"), drawn], *labels, is_square=True)


def grouped_errors(held_out: pd.DataFrame) -> Exhibit:
    """Observed against predicted for a quantity, with no record's own value."""
    rows = held_out.sort_values("predicted", kind="stable")
    count = int(np.clip(len(rows) // FEWEST_IN_A_GROUP, 1, MOST_GROUPS))
    groups = np.arange(len(rows)) * count // len(rows)
    means = rows[["predicted", "observed"]].groupby(groups).mean()
    curves = {"Mean observed": means["observed"], "A perfect map": means["predicted"]}
    table = pd.DataFrame(curves).set_axis(means["predicted"])
    return Exhibit(
        "Held-out predictions",
        f"The records in order of their predictions, in groups of about {len(rows) // count:,}.",
        chart=Chart(table, "Mean predicted while held out"),
    )


def confusion_table(held_out: pd.DataFrame) -> pd.DataFrame:
    """For the commonest classes."""
    names = held_out["observed"].value_counts().index[:MOST_CONFUSED].sort_values()
    counts = held_out.groupby(["observed", "predicted"], observed=True).size()
    return counts.unstack(fill_value=0).reindex(index=names, columns=names, fill_value=0)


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


def validation_exhibits(summary: Summary) -> list[Exhibit]:
    validation = summary["validation"]
    exhibits = [distance_exhibit(validation["distances"])]
    if bands := validation["residual_correlogram"]:
        curves = {
            "Moran's I": bands["moran"],
            "Chance, lower": bands["low"],
            "Chance, upper": bands["high"],
        }
        chart = Chart(pd.DataFrame(curves, np.array(bands["distance"]) / 1000), "Distance, km")
        text = (
            "The autocorrelation of held-out errors. Above the range of chance, the map is wrong "
            "over whole neighbourhoods, and a layer may be missing."
        )
        exhibits.append(Exhibit("Do near places err alike?", text, chart=chart))
    if test := summary.get("noise_test"):
        null = np.sort([score for score in test["null"] if score is not None])
        name = wording.SCORES[test["score"]][0]
        real = validation["scores"][test["score"]]
        scores = {"Unrelated layers": null, "The real layers": np.full(len(null), real)}
        chart = Chart(pd.DataFrame(scores, 1 + np.arange(len(null))), f"Sets, by rising {name}")
        text = (
            f"The whole procedure on {len(test['null'])} sets of unrelated layers gives p = "
            f"{test['p']:.2g} for the real {name}."
        )
        exhibits.append(Exhibit("Noise test", text, chart=chart))
    return exhibits
