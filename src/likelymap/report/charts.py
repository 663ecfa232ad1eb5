"""Charts laid out in percent of their frame, which templates/parts.html draws as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.exhibits import Chart
from likelymap.mapping.palettes import distinct_colours

MOST_POINTS = 3000
MOST_BARS = 60
GUIDE = "#888888"
TemplateData = dict[str, Any]  # whatever a template or the page's script reads
Drawing = TemplateData


@dataclass(frozen=True, eq=False)
class Series:
    name: str  # empty, to stay out of the legend
    x: ArrayLike
    y: ArrayLike
    colour: str = distinct_colours(1)[0]
    style: str = "line"  # or dashed, points or shaded


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, *parts: ArrayLike) -> Axis:
        values = np.concatenate([np.asarray(part, float).ravel() for part in parts])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        if high - low > 1e-9 * abs(high):
            return cls(low, high)
        margin = abs(high) / 10 or 1
        return cls(low - margin, high + margin)

    def percent(self, values: ArrayLike) -> np.ndarray:
        return np.round(100 * (np.asarray(values, float) - self.low) / (self.high - self.low), 2)

    def ticks(self, most: int = 6) -> list[tuple[float, str]]:
        """Round values, each with its place.

        >>> Axis(0, 25_000).ticks(3)
        [(0.0, '0'), (40.0, '10,000'), (80.0, '20,000')]
        """
        least = (self.high - self.low) / most
        power = 10 ** np.floor(np.log10(least))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= least * 0.999)
        first, last = np.ceil(self.low / step - 1e-6), np.floor(self.high / step + 1e-6)
        values = step * np.arange(first, last + 1) + 0.0
        if len(values) < 2:  # one alone gives no sense of scale
            return self.ticks(most + 1)
        return [(float(self.percent(value)), tick_label(value)) for value in values]


def tick_label(value: float) -> str:
    if 1e4 <= abs(value) < 1e6:
        return f"{value:,.6g}"
    return f"{value / 1e6:.7g}M" if 1e6 <= abs(value) < 1e10 else f"{value:.7g}"


def plot(
    series: Sequence[Series],
    across: str = "",
    up: str = "",
    *,
    title: str = "",
    y_axis: Axis | None = None,
    is_square: bool = False,
) -> Drawing:
    """One with a title is a small panel among others."""
    x_axis = Axis.around(*(one.x for one in series))
    y_axis = y_axis or Axis.around(*(one.y for one in series))
    return {
        "title": title,
        "across": across,
        "up": up,
        "is_square": is_square,
        "x_ticks": x_axis.ticks(3 if title else 5),
        "y_ticks": y_axis.ticks(4 if title else 6),
        "legend": [(one.name, one.colour) for one in series if one.name],
        "paths": [(one, _path(one, x_axis, y_axis)) for one in series],
    }


def _path(series: Series, x_axis: Axis, y_axis: Axis) -> str:
    places = np.column_stack([x_axis.percent(series.x), 100 - y_axis.percent(series.y)])
    kept = np.linspace(0, len(places) - 1, min(len(places), MOST_POINTS)).round().astype(int)
    steps = []
    is_joined = False
    for x, y in places[kept].tolist():
        is_known = abs(x + y) < np.inf
        if is_known:
            steps.append(f"L{x:g} {y:g}" if is_joined else f"M{x:g} {y:g}h0")
        is_joined = is_known and series.style != "points"
    return "".join(steps)


def bars(
    table: pd.DataFrame,
    across: str = "",
    *,
    title: str = "",
    margins: ArrayLike | None = None,
    colours: Sequence[str] = (),
    axis: Axis | None = None,
) -> Drawing:
    """A bar for each row, with the columns end to end. ``margins`` are half of each interval."""
    sizes = np.nan_to_num(table.to_numpy(float)[:MOST_BARS], posinf=0, neginf=0)
    ends = sizes.cumsum(axis=1)
    reach = np.zeros(len(ends)) if margins is None else np.asarray(margins)[:MOST_BARS]
    spans = ends[:, -1:] + np.nan_to_num(reach, posinf=0)[:, None] * [-1, 1]
    has_legend = not colours and table.shape[1] > 1
    axis = axis or Axis.around([0], ends, spans)
    colours = colours or distinct_colours(table.shape[1])
    lefts, rights = np.sort([axis.percent(ends - sizes), axis.percent(ends)], axis=0)
    widths = (rights - lefts).round(2)
    pieces = [list(zip(*row, colours, strict=True)) for row in zip(lefts, widths, strict=True)]
    cut = f" (the first {MOST_BARS} of {len(table):,})" if len(table) > MOST_BARS else ""
    return {
        "title": title,
        "across": across + cut,
        "zero": axis.percent(0),
        "x_ticks": axis.ticks(2 if title and not across else 4),
        "legend": list(zip(_names(table), colours, strict=True)) if has_legend else [],
        "bars": list(zip(table.index, pieces, axis.percent(spans), strict=False)),
    }


def draw_chart(chart: Chart) -> list[Drawing]:
    """Points get a panel for each column."""
    table = chart.table
    if chart.kind == "bars":
        return [bars(table, chart.axis, margins=chart.margins)]
    panels, lines = [], []
    colours = distinct_colours(table.shape[1])
    for name, (_, values), colour in zip(_names(table), table.items(), colours, strict=True):
        if chart.kind == "points":
            points = Series("", values.dropna().index, values.dropna(), colour, "points")
            panels.append(plot([points], chart.axis, title=name))
        elif "chance" in name.lower():
            lines.append(Series(name, table.index, values, GUIDE, "dashed"))
        else:
            lines.append(Series(name, table.index, values, colour))
    return panels if chart.kind == "points" else [plot(lines, chart.axis)]


def _names(table: pd.DataFrame) -> list[str]:
    return [str(name).replace("_", " ") for name in table]
