"""The charts with which methods explain themselves."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from likelymap.methods.contract import Chart
from likelymap.report.figures import MOST_POINTS, as_png, class_colours

LONGEST_LABEL = 30
PANELS_ACROSS = 3


def chart_figure(chart: Chart) -> str:
    if chart.kind == "points":
        return _points_figure(chart)
    table = chart.table
    height = 0.95 + 0.2 * len(table) if chart.kind == "bars" else 3.2
    figure = Figure(figsize=(6.4, height))
    left = 0.33 if chart.kind == "bars" else 0.11
    axes = figure.add_axes((left, 0.5 / height, 0.97 - left, 1 - 0.8 / height))
    colours, ends = class_colours(table.shape[1]), np.zeros(len(table))
    for (name, values), colour in zip(table.items(), colours, strict=True):
        style: dict[str, Any] = {"color": colour, "label": str(name).replace("_", " ")}
        if chart.kind == "bars":
            axes.barh(
                range(len(table)),
                values,
                left=ends,
                xerr=chart.margins,
                error_kw={"linewidth": 0.8},
                **style,
            )
            ends = ends + values.to_numpy()
        else:
            axes.plot(table.index, values, **style)
    # Users' names may hold dollar signs, which must not be read as mathematics.
    if chart.kind == "bars":
        labels = [str(label)[:LONGEST_LABEL] for label in table.index]
        axes.set_yticks(range(len(table)), labels, parse_math=False)
        axes.set_ylim(len(table) - 0.4, -0.6)
        axes.axvline(0, color="grey", linewidth=0.8)
    if table.shape[1] > 1:
        legend = axes.legend(
            loc="lower left", bbox_to_anchor=(0, 0.98), ncols=4, fontsize=8, frameon=False
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    axes.set_xlabel(chart.axis, fontsize=9, parse_math=False)
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)
    return as_png(figure)


def _points_figure(chart: Chart) -> str:
    """A panel for each column, with its values over the index."""
    count = chart.table.shape[1]
    rows = -(-count // PANELS_ACROSS)
    figure = Figure(figsize=(6.4, 0.3 + 2 * rows), layout="constrained")
    for place, colour in enumerate(class_colours(count)):
        values = chart.table.iloc[:, place].dropna()
        shown = values.iloc[:: 1 + len(values) // MOST_POINTS]
        axes = figure.add_subplot(rows, min(count, PANELS_ACROSS), place + 1)
        axes.scatter(shown.index, shown, 7, colour, alpha=0.6, linewidths=0)
        axes.set_title(str(values.name), fontsize=9, parse_math=False)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(chart.axis, fontsize=9, parse_math=False)
    return as_png(figure)
