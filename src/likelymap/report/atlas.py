"""The interactive map, as the data that templates/atlas.html and static/map.js draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from affine import Affine
from pyproj import CRS

from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.mapping.palettes import NOTHING, distinct_colours
from likelymap.report.charts import TemplateData
from likelymap.report.previews import View, encode_view

MOST_BYTES = 5_000_000  # for all views together
MOST_VIEWS = 24
MOST_DOTS = 5000
SCALE_LATTICE = 17
SCRIPTED = ("levels", "veil", "colours", "labels")  # the parts of a view that map.js reads


@dataclass(frozen=True, eq=False)
class Dots:
    """Places to lay over the map. ``points`` has x and y, and a ``kind`` if there are colours."""

    title: str
    points: pd.DataFrame
    colours: Mapping[str, str] | None = None
    is_shown: bool = True


@dataclass(frozen=True, eq=False)
class Atlas:
    grid: Grid
    views: Sequence[View]
    dots: Sequence[Dots] = ()


def frame_around(points: pd.DataFrame, crs: CRS | None) -> Grid:
    """One cell that holds the points with a margin."""
    x, y = points["x"].to_numpy(), points["y"].to_numpy()
    margin = max(np.ptp(x), np.ptp(y)) / 20 or 1
    width, height = np.ptp(x) + 2 * margin, np.ptp(y) + 2 * margin
    return Grid(Affine(width, 0, x.min() - margin, 0, -height, y.max() + margin), 1, 1, crs)


def backdrop(title: str, caption: str, values: np.ndarray | None = None) -> View:
    """Plain ground for dots, wherever there are values."""
    if values is None:
        return View("", title, np.zeros((1, 1)), caption, {0: ""}, ["#fafaf8"])
    area = np.where(np.isnan(values), np.nan, 0)
    return View("", title, area, caption, {0: "The area"}, [NOTHING])


def fold_dots(points: pd.DataFrame, is_shown: bool) -> Dots:
    names = [f"fold {fold}" for fold in np.unique(points["fold"])]
    colours = dict(zip(names, distinct_colours(len(names)), strict=True))
    kinds = "fold " + points["fold"].astype(str)
    return Dots("Folds", points.assign(kind=kinds), colours, is_shown)


def encode_atlas(atlas: Atlas) -> TemplateData:
    views = atlas.views[:MOST_VIEWS]
    grid = atlas.grid
    encoded = [encode_view(view, MOST_BYTES // len(views), view is views[0]) for view in views]
    frame = _frame(grid)
    dots = [_dots(one, grid) for one in atlas.dots if len(one.points)]
    scripted = [{key: one[key] for key in SCRIPTED} for one in encoded]
    return {
        "views": list(zip(views, encoded, strict=True)),
        "left_out": len(atlas.views) - len(views),
        "is_thinned": any(1 < one["size"] < max(grid.width, grid.height) for one in encoded),
        "scale": _still_scale(frame),
        "data": {"frame": frame, "views": scripted, "dots": dots},
    }


def _frame(grid: Grid) -> TemplateData:
    """``widths`` says, on a lattice, how wide the frame would be on the ground at that scale."""
    west, south, east, north = grid.bounds
    earth = Earth(grid)
    step = (east - west) / 1000
    x, y = np.meshgrid(*np.linspace([west, north], [east, south], SCALE_LATTICE).T)
    with np.errstate(invalid="ignore"):  # the corners of a world map lie off the globe
        left, right = (earth.positions(x.ravel() + way * step / 2, y.ravel()) for way in (-1, 1))
        widths = 1000 * np.linalg.norm(right - left, axis=1)
    widths[~np.isfinite(widths)] = np.median(widths[np.isfinite(widths)])
    return {
        "bounds": grid.bounds,
        "shape": float(grid.stretch * (north - south) / (east - west)),
        "widths": widths.reshape(x.shape).tolist(),
        "in_metres": grid.crs is not None or bool(grid.is_lon_lat),
        "decimals": int(np.clip(np.ceil(-np.log10(step)), 0, 12)),
    }


def _still_scale(frame: TemplateData) -> TemplateData:
    width = frame["widths"][SCALE_LATTICE // 2][SCALE_LATTICE // 2]
    power = 10 ** np.floor(np.log10(width / 4))
    length = max(size * power for size in (1, 2, 5) if size == 1 or size * power <= width / 4)
    metric = f"{length / 1000:g} km" if length >= 1000 else f"{length:g} m"
    label = metric if frame["in_metres"] else f"{length:g} map units"
    return {"share": length / width, "label": label}


def _dots(dots: Dots, grid: Grid) -> TemplateData:
    west, south, east, north = grid.bounds
    shown, title = dots.points, dots.title
    if len(shown) > MOST_DOTS:
        title += f" ({MOST_DOTS:,} of {len(shown):,})"
        shown = shown.sample(MOST_DOTS, random_state=0)
    across = (grid.wrap(shown["x"].to_numpy()) - west) / (east - west)
    places = np.column_stack([across, (north - shown["y"]) / (north - south)]).round(5)
    rows = shown.groupby("kind", observed=True).indices if dots.colours else {dots.title: ...}
    groups = [
        {"label": str(kind), "colour": colour, "places": places[rows[kind]].tolist()}
        for kind, colour in (dots.colours or {dots.title: "#ffffff"}).items()
        if kind in rows
    ]
    radius = round(float(np.clip(50 / len(shown) ** 0.5, 1.2, 3.5)), 1)
    if dots.colours:
        radius += 1
    return {"title": title, "is_shown": dots.is_shown, "radius": radius, "groups": groups}
