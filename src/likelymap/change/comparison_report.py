"""The results folder of a map comparison, and its wording."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap

from likelymap.data.grid import Grid
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.writer import PREVIEW_SIZE
from likelymap.report import figures, wording
from likelymap.report.page import TEMPLATES
from likelymap.report.tables import write_summary, write_table

TABLES = ("figure_of_merit", "fuzzy_similarity", "toc", "transitions")
FILES = (REPORT, SUMMARY, *(f"{name}.csv" for name in TABLES))
RIVALS = {"simulated": "Simulation", "distance": "Distance alone", "random": "Random"}
# In the order of agreement.OUTCOMES.
LEGEND = {
    "No change on either map": "#e4e4e0",
    "Hit": "#0072b2",
    "Miss": "#e69f00",
    "Wrong hit": "#333333",
    "False alarm": "#cc79a7",
}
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
    page = TEMPLATES.get_template("change_compare.html").render(
        summary=summary,
        verdict=verdict_sentence(summary),
        style=VERDICTS[summary["verdict"]][0],
        rivals=RIVALS,
        legend=LEGEND,
        map=_outcome_figure(grid, outcomes[::step, ::step]),
        curves=[
            (area, _toc_figure(area, curves.get_group(area["map"]))) for area in summary["toc"]
        ],
        similarity=_similarity_figure(tables["fuzzy_similarity"]),
        transitions=tables["transitions"].to_dict("records"),
    )
    with destination.staged() as stage:
        for name in TABLES:
            write_table(tables[name], stage / f"{name}.csv")
        (stage / REPORT).write_text(page, encoding="utf-8")
        write_summary(summary, stage / SUMMARY)


def _outcome_figure(grid: Grid, outcomes: np.ndarray) -> str:
    figure, axes, extent = figures.map_axes(grid)
    axes.imshow(
        outcomes,
        ListedColormap(list(LEGEND.values())),
        vmin=-0.5,
        vmax=len(LEGEND) - 0.5,
        extent=extent,
        interpolation="nearest",
        aspect=axes.get_aspect(),
    )
    return figures.as_png(figure)


def _toc_figure(area: dict[str, Any], curves: pd.DataFrame) -> str:
    figure, axes = figures.plot_axes()
    cells, changed = area["cells"], area["changed"]
    axes.fill([0, changed, cells, cells - changed], [0, changed, changed, 0], color="#f0f0ec")
    for ranking, name, colour in zip(
        ("model", "distance"), ("Model", RIVALS["distance"]), figures.DISTINCT_COLOURS, strict=False
    ):
        curve = curves[curves["by"] == ranking]
        axes.plot([0, *curve["flagged"]], [0, *curve["hits"]], color=colour, label=name)
    axes.plot([0, cells], [0, changed], "--", color="grey", linewidth=0.8, label=RIVALS["random"])
    axes.set(xlabel="Hits + false alarms (cells)", ylabel="Hits (cells)")
    axes.locator_params(nbins=5)
    axes.legend(loc="lower right", frameon=False)
    return figures.as_png(figure)


def _similarity_figure(table: pd.DataFrame) -> str:
    figure, axes = figures.plot_axes()
    for (name, label), colour in zip(RIVALS.items(), figures.DISTINCT_COLOURS, strict=False):
        rows = table[table["map"] == name]
        axes.plot(rows["window"], rows["exponential"], color=colour, label=label)
        axes.plot(rows["window"], rows["constant"], ":", color=colour)
    axes.set(xlabel="Window (cells wide)", ylabel="Similarity", xticks=rows["window"][::2])
    axes.legend(frameon=False)
    return figures.as_png(figure)
