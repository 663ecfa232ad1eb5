"""The results folder of a map comparison, and its wording."""

from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.grid import Grid
from likelymap.mapping.palettes import DISTINCT_COLOURS, NOTHING
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.writer import PREVIEW_SIZE
from likelymap.report import wording
from likelymap.report.atlas import Atlas
from likelymap.report.charts import GUIDE, Drawing, Series, plot
from likelymap.report.methods_text import Methods
from likelymap.report.page import write_page
from likelymap.report.previews import View
from likelymap.report.tables import write_summary, write_table

TABLES = ("figure_of_merit", "fuzzy_similarity", "toc", "transitions")
FILES = (REPORT, SUMMARY, *(f"{name}.csv" for name in TABLES))
RIVALS = {"simulated": "Simulation", "distance": "Distance alone", "random": "Random"}
# In the order of agreement.OUTCOMES.
LEGEND = {
    "No change on either map": NOTHING,
    "Hit": "#0072b2",
    "Miss": "#e69f00",
    "Wrong hit": "#333333",
    "False alarm": "#cc79a7",
}
CAPTION = (
    "A hit is change simulated correctly, and a miss is change that was not simulated. A wrong hit "
    "is change simulated as change to another class. A false alarm is simulated change that did "
    "not happen."
)
MOST_CURVES = 12
# Each verdict's style on the page, and how it reads.
VERDICTS = {
    "better than both": ("skill", "places change better than chance and than distance alone"),
    "no better than distance": (
        "unproven",
        "beats chance, but is not clearly better than distance alone",
    ),
    "no better than random": ("no-skill", "does not place change clearly better than chance"),
    "no change": ("unproven", "cannot be scored, because neither later map shows any change"),
}


def verdict_sentence(summary: dict[str, Any]) -> str:
    sentence = f"The simulation {VERDICTS[summary['verdict']][1]}."
    if summary["verdict"] == "no change":
        return sentence
    ours, distance, chance = (
        wording.number(summary["scores"][name]["figure_of_merit"]) for name in RIVALS
    )
    return (
        f"{sentence} Its figure of merit is {ours}, against {distance} for distance alone and "
        f"{chance} at random."
    )


def write_comparison(
    destination: Destination,
    summary: dict[str, Any],
    tables: dict[str, pd.DataFrame],
    outcomes: np.ndarray,
    grid: Grid,
) -> None:
    step = -(-max(outcomes.shape) // PREVIEW_SIZE)
    curves = tables["toc"].groupby("map")
    view = View(
        "outcomes",
        "Hits and misses",
        outcomes[::step, ::step],
        CAPTION,
        dict(enumerate(LEGEND)),
        list(LEGEND.values()),
    )
    with destination.staged() as stage:
        for name in TABLES:
            write_table(tables[name], stage / f"{name}.csv")
        write_page(
            stage / REPORT,
            "Simulated and observed change",
            verdict_sentence(summary),
            summary,
            Atlas(grid, [view]),
            template="change_compare.html",
            style=VERDICTS[summary["verdict"]][0],
            rivals=RIVALS,
            curves=[
                (area, _toc_plot(area, curves.get_group(area["map"])))
                for area in summary["toc"][:MOST_CURVES]
            ],
            similarity=_similarity_plot(tables["fuzzy_similarity"]),
            transitions=tables["transitions"].to_dict("records"),
            methods=change_comparison_methods(summary),
        )
        write_summary(summary, stage / SUMMARY)


def _toc_plot(area: dict[str, Any], curves: pd.DataFrame) -> Drawing:
    cells, changed = area["cells"], area["changed"]
    series = [
        Series("", [0, changed, cells, cells - changed], [0, changed, changed, 0], style="shaded")
    ]
    rankings = {"model": "Model", "distance": RIVALS["distance"]}
    for (ranking, name), colour in zip(rankings.items(), DISTINCT_COLOURS, strict=False):
        curve = curves[curves["by"] == ranking]
        series.append(Series(name, [0, *curve["flagged"]], [0, *curve["hits"]], colour))
    series.append(Series(RIVALS["random"], [0, cells], [0, changed], GUIDE, "dashed"))
    return plot(series, "Hits + false alarms (cells)", "Hits (cells)", is_square=True)


def _similarity_plot(table: pd.DataFrame) -> Drawing:
    series = []
    for (name, label), colour in zip(RIVALS.items(), DISTINCT_COLOURS, strict=False):
        rows = table[table["map"] == name]
        series.append(Series(label, rows["window"], rows["exponential"], colour))
        series.append(Series("", rows["window"], rows["constant"], colour, "dashed"))
    return plot(series, "Window (cells wide)", "Similarity")


def change_comparison_methods(summary: dict[str, Any]) -> Methods:
    ours, distance, chance = (
        wording.number(summary["scores"][name]["figure_of_merit"])
        for name in ("simulated", "distance", "random")
    )
    return Methods(
        [
            f"We compared simulated with observed change on {summary['cells']:,} cells with "
            f"likelymap {summary['version']}.",
            "The figure of merit (hits over the sum of hits, misses, wrong hits and false alarms) "
            f"was {ours}, against {distance} for the same amount of change placed nearest to each "
            f"new class, and {chance} for random placing.",
            "Near misses were measured by reciprocal fuzzy similarity in windows of rising size.",
            "Probability maps were assessed by the total operating characteristic (Pontius and Si "
            "2014)." * bool(summary["toc"]),
        ]
    )
