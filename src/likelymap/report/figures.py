"""Figures as PNG data for the page. Users' words stay out of them, and go in the HTML instead."""

import base64
import io
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex
from matplotlib.figure import Figure

from likelymap.data.grid import Grid

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
DISTINCT_COLOURS = [
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#f0e442",
    "#333333",
]
MOST_POINTS = 5000


def class_colours(count: int) -> list[str]:
    if count <= len(DISTINCT_COLOURS):
        return DISTINCT_COLOURS[:count]
    return [to_hex(colour) for colour in matplotlib.colormaps["turbo"](np.linspace(0, 1, count))]


def map_figure(
    grid: Grid,
    values: np.ndarray,
    *,
    codes: list[int] | None = None,
    palette: str = "viridis",
    veiled: np.ndarray | None = None,
    points: pd.DataFrame | None = None,
    mark: float | None = None,
) -> str:
    """A map of values, or of class ``codes``, with veiled cells paled and hatched."""
    figure, axes, extent = map_axes(grid)
    style: dict[str, Any] = {
        "extent": extent,
        "interpolation": "nearest",
        "aspect": axes.get_aspect(),
    }
    if codes:
        positions = pd.Index(codes).get_indexer(values.ravel()).reshape(values.shape)
        colours = ListedColormap(class_colours(len(codes)))
        axes.imshow(
            np.ma.masked_less(positions, 0), cmap=colours, vmin=-0.5, vmax=len(codes) - 0.5, **style
        )
    else:
        top = None if mark is None else 2 * mark or None
        image = axes.imshow(
            values, cmap=palette, vmin=None if top is None else 0, vmax=top, **style
        )
        bar = figure.colorbar(
            image, cax=axes.inset_axes((1.02, 0.15, 0.025, 0.7)), extend="max" if top else "neither"
        )
        bar.ax.tick_params(labelsize=8)
        if mark:
            bar.ax.axhline(mark, color="cyan", linewidth=2)
    if veiled is not None:
        rows, columns = np.indices(veiled.shape)
        is_stripe = (rows + columns) // max(1, max(veiled.shape) // 250) % 3 == 0
        veil = np.where(is_stripe[..., None], (0.55, 0.55, 0.55, 0.9), (0.9, 0.9, 0.9, 0.75))
        veil[~veiled] = 0
        axes.imshow((255 * veil).astype(np.uint8), **style)
    if points is not None:
        _draw_points(axes, points, "white")
    return as_png(figure)


def folds_figure(grid: Grid, values: np.ndarray, points: pd.DataFrame) -> str:
    figure, axes, extent = map_axes(grid)
    land = np.where(np.isnan(values), np.nan, 0)
    axes.imshow(
        land,
        cmap=ListedColormap(["#e4e4e0"]),
        extent=extent,
        interpolation="nearest",
        aspect=axes.get_aspect(),
    )
    points = _thinned(points)
    colours = np.array(class_colours(points["fold"].max()))
    _draw_points(axes, points, colours[points["fold"] - 1], size=2.0)
    return as_png(figure)


def roc_figure(held_out: pd.DataFrame, has_background: bool) -> str:
    figure, axes = plot_axes()
    presences, others = (
        np.sort(held_out["predicted"][held_out["observed"] == label]) for label in (1, 0)
    )
    cuts = np.append(
        np.quantile(
            np.append(presences, others[:: max(1, len(others) // len(presences))]),
            np.linspace(0, 1, 400),
        ),
        np.inf,
    )
    shares = [
        1 - np.searchsorted(scores, np.append(-np.inf, cuts)) / len(scores)
        for scores in (others, presences)
    ]
    axes.plot(*shares, color=DISTINCT_COLOURS[0])
    axes.set_xlabel(f"Share of the {'area' if has_background else 'absences'} flagged")
    axes.set_ylabel("Share of held-out presences found")
    axes.axline((0, 0), slope=1, color="grey", linewidth=0.8, linestyle="--")
    return as_png(figure)


def scatter_figure(held_out: pd.DataFrame) -> str:
    figure, axes = plot_axes()
    shown = _thinned(held_out)
    axes.scatter(
        shown["predicted"], shown["observed"], 12, DISTINCT_COLOURS[0], alpha=0.5, linewidths=0
    )
    limits = min(*axes.get_xlim(), *axes.get_ylim()), max(*axes.get_xlim(), *axes.get_ylim())
    axes.set(xlim=limits, ylim=limits, xlabel="Predicted while held out", ylabel="Observed")
    axes.plot(limits, limits, color="grey", linewidth=0.8, linestyle="--")
    return as_png(figure)


def map_axes(grid: Grid) -> tuple[Figure, Axes, tuple[float, float, float, float]]:
    west, south, east, north = grid.bounds
    stretch = grid.stretch
    shape = stretch * (north - south) / (east - west)
    width = min(6.6, 6.4 / shape)
    size = 8.4, max(width * shape, 1.5) + 0.6
    figure = Figure(figsize=size)
    axes = figure.add_axes(
        (0.5 - width / size[0] / 2, 0.4 / size[1], width / size[0], 1 - 0.6 / size[1])
    )
    axes.set(xlim=(west, east), ylim=(south, north), aspect=stretch, autoscale_on=False)
    axes.ticklabel_format(useOffset=False, style="plain")
    axes.locator_params(nbins=5)
    axes.tick_params(labelsize=8, color="grey", labelcolor="#555555")
    axes.spines[:].set_color("#bbbbbb")
    return figure, axes, (west, east, south, north)


def plot_axes() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(4.4, 4.2))
    axes = figure.add_axes((0.18, 0.14, 0.78, 0.82))
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(MOST_POINTS, random_state=0) if len(rows) > MOST_POINTS else rows


def _draw_points(axes: Axes, points: pd.DataFrame, colours: Any, size: float = 1.0) -> None:
    points = _thinned(points)
    area = size * np.clip(4000 / len(points), 2, 12)
    axes.scatter(points["x"], points["y"], area, colours, edgecolors="black", linewidths=0.3)


def as_png(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=120, pil_kwargs={"compress_level": 3})
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
