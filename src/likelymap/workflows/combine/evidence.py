"""Sources of masses for combining: mass maps, earlier results, and belief curves."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.layer import Layer
from likelymap.data.layers import open_layers
from likelymap.data.names import plain
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.data.tables import read_table
from likelymap.errors import InputError

# Masses typed or stored to two or three digits still count as summing to 1.
SUM_TOLERANCE = 0.015
MASSES = ("site", "nosite", "either")


@dataclass(frozen=True)
class Source:
    name: str
    layers: tuple[Layer, ...]
    masses: Callable[[np.ndarray], np.ndarray]  # from its layers x cells to 3 x cells
    files: tuple[Path, ...] = ()


def map_source(source: str | Path) -> Source:
    """A raster with bands for site, no site and either; three rasters as ``a,b,c``; or the
    results of a belief run or of an earlier combination."""
    path = Path(source)
    if path.is_dir():
        parts = [path / "belief.tif", path / "ignorance.tif"]
        if not all(part.is_file() for part in parts):
            raise InputError(
                f"{path} lacks belief.tif or ignorance.tif. Name the results of a run with "
                "--method belief."
            )
        name = path.resolve().name
        return Source(
            name,
            _layers(parts),
            lambda given: _checked(name, np.array([given[0], 1 - given[0] - given[1], given[1]])),
        )
    parts = [path] if path.exists() else [Path(part) for part in str(source).split(",")]
    layers, name = _layers(parts), parts[0].stem
    if len(layers) != 3:
        raise InputError(
            f"{source} has {len(layers)} band(s), and masses need three: site, no site and either. "
            "For a layer of measurements, give a belief curve with --curve."
        )
    return Source(name, _in_order(layers), lambda given: _checked(name, given))


def _in_order(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """Site, no site and either: by their names if those say so, and else as they stand."""
    named = {
        next((kind for kind in ("either", "nosite", "site") if kind in _key(layer.name)), ""): layer
        for layer in layers
    }
    return tuple(named[kind] for kind in MASSES) if set(named) == set(MASSES) else layers


def _layers(paths: list[Path]) -> tuple[Layer, ...]:
    return tuple(layer for path in paths for layer in open_layers(path).layers)


def _checked(name: str, masses: np.ndarray) -> np.ndarray:
    totals = masses.sum(axis=0)
    if np.any(wrong := (np.abs(totals - 1) > SUM_TOLERANCE) | (masses < -1e-6).any(axis=0)):
        shown = ", ".join(f"{mass:g}" for mass in masses[:, wrong.argmax()])
        raise InputError(
            f"{name} has the masses {shown} at some cell. They must sum to 1, and none may be "
            "negative. Check that the bands are site, no site and either."
        )
    masses = np.maximum(masses, 0)
    return masses / masses.sum(axis=0)


def curve_source(layer: str | Path, curve: Any) -> Source:
    """A layer, and a table of its values with the mass for ``site``, ``no_site`` or both at each.

    Masses run straight from row to row, and stay level beyond the ends.
    """
    layers = _layers([Path(layer)])
    if len(layers) != 1:
        raise InputError(f"A belief curve takes one layer, and {layer} has {len(layers)}.")
    files: tuple[Path, ...] = ()
    if not isinstance(curve, pd.DataFrame):
        if not (files := (Path(curve),))[0].is_file():
            raise InputError(f"The belief curve {curve} does not exist. Check its path.")
        curve, _ = read_table(files[0], lambda row: bool({"site", "nosite"} & set(map(_key, row))))
    name = layers[0].name
    values, masses = _read_curve(curve, name)
    return Source(
        name,
        layers,
        lambda given: np.array([np.interp(given[0], values, mass) for mass in masses]),
        files,
    )


def _key(column: object) -> str:
    return plain(column).replace(" ", "").replace("_", "").replace("-", "")


def _read_curve(table: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    title = f"The belief curve for {name}"
    columns = {_key(column): column for column in table.columns}
    others = [key for key in columns if key not in MASSES]
    # The column named after the layer, or else the first that is not a program's row numbers.
    others.sort(key=lambda key: (key != _key(name), key in ("column1", "unnamed:0")))
    if not others or not {"site", "nosite"} & set(columns) or table.empty:
        raise InputError(
            f"{title} needs a first column of the layer's values, and a column site or no_site."
        )
    numbers = {"site": np.zeros(len(table)), "nosite": np.zeros(len(table))}
    for key in {others[0], *MASSES} & set(columns):
        column = table[columns[key]]
        numbers[key] = np.where(
            is_blank(column) & (key != others[0]), 0, parse_numbers(column, table)
        )
        if np.any(unread := np.isnan(numbers[key])):
            raise InputError(
                f"{title} has '{column[unread].iloc[0]}' in row {column.index[unread][0]}, which "
                "is not a number."
            )
    rest = 1 - numbers["site"] - numbers["nosite"]
    masses = np.array([numbers["site"], numbers["nosite"], rest])
    if np.any(
        wrong := (masses < -1e-6).any(axis=0)
        | (np.abs(numbers.get("either", rest) - rest) > SUM_TOLERANCE)
    ):
        raise InputError(
            f"{title} has masses in row {table.index[wrong][0]} that are negative or do not sum "
            "to 1."
        )
    order = np.argsort(numbers[others[0]], kind="stable")
    return numbers[others[0]][order], np.maximum(masses[:, order], 0)
