"""Charts laid out in percent of their frame, which templates/parts.html draws as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from likelymap.exhibits import Chart
from likelymap.mapping.palettes import distinct_colours

MOST_POINTS = 3000
MOST_BARS = 60
GUIDE = "#888888"
Drawing = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Series:
    name: str  # empty, to stay out of the legend
    x: Any
    y: Any
    colour: str = distinct_colours(1)[0]
    style: str = "line"  # or dashed, points or shaded


@dataclass(frozen=True)
class Axis:
    low: float
    high: float

    @classmethod
    def around(cls, *parts: Any) -> "Axis":
        values = np.concatenate([np.asarray(part, float).ravel() for part in parts])
        values = values[np.isfinite(values)]
        low, high = (float(values.min()), float(values.max())) if len(values) else (0, 1)
        margin = 0 if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        return cls(low - margin, high + margin)

    def percent(self, values: Any) -> Any:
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
        return [(float(self.percent(value)), _tick_label(value)) for value in values]


def _tick_label(value: float) -> str:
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
    steps, is_joined = [], False
    for x, y in places[kept].tolist():
        if is_known := abs(x + y) < np.inf:
            steps.append(f"L{x:g} {y:g}" if is_joined else f"M{x:g} {y:g}h0")
        is_joined = is_known and series.style != "points"
    return "".join(steps)


def bars(
    table: pd.DataFrame,
    across: str = "",
    *,
    title: str = "",
    margins: Any = None,
    colours: Sequence[str] = (),
    axis: Axis | None = None,
) -> Drawing:
    """A bar for each row, with the columns end to end. ``margins`` are half of each interval."""
    sizes = np.nan_to_num(table.to_numpy(float)[:MOST_BARS], posinf=0, neginf=0)
    ends = sizes.cumsum(axis=1)
    reach = np.zeros(len(ends)) if margins is None else np.asarray(margins)[:MOST_BARS]
    spans = ends[:, -1:] + np.nan_to_num(reach, posinf=0)[:, None] * [-1, 1]
    has_legend = not colours and table.shape[1] > 1
    axis, colours = (
        axis or Axis.around([0], ends, spans),
        colours or distinct_colours(table.shape[1]),
    )
    lefts, rights = np.sort([axis.percent(ends - sizes), axis.percent(ends)], axis=0)
    return {
        "title": title,
        "across": across + f" (the first {MOST_BARS} of {len(table):,})" * (len(table) > MOST_BARS),
        "zero": axis.percent(0),
        "x_ticks": axis.ticks(2 if title and not across else 4),
        "legend": list(zip(_names(table), colours, strict=True)) if has_legend else [],
        "bars": [
            (label, list(zip(left, (right - left).round(2), colours, strict=True)), span)
            for label, left, right, span in zip(
                table.index, lefts, rights, axis.percent(spans), strict=False
            )
        ],
    }


def draw_chart(chart: Chart) -> list[Drawing]:
    """Points get a panel for each column."""
    table = chart.table
    if chart.kind == "bars":
        return [bars(table, chart.axis, margins=chart.margins)]
    names, colours = _names(table), distinct_colours(table.shape[1])
    columns = list(zip(names, (values for _, values in table.items()), colours, strict=True))
    if chart.kind == "points":
        known = [(name, values.dropna(), colour) for name, values, colour in columns]
        return [
            plot([Series("", values.index, values, colour, "points")], chart.axis, title=name)
            for name, values, colour in known
        ]
    lines = [
        Series(name, table.index, values, GUIDE, "dashed")
        if "chance" in name.lower()
        else Series(name, table.index, values, colour)
        for name, values, colour in columns
    ]
    return [plot(lines, chart.axis)]


def _names(table: pd.DataFrame) -> list[str]:
    return [str(name).replace("_", " ") for name in table]
