"""Sources of masses for combining: mass maps, earlier results, and belief curves."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import plain
from likelymap.data.numbers import is_blank, parse_numbers
from likelymap.data.opening import open_layers
from likelymap.data.tables import read_table
from likelymap.errors import InputError
from likelymap.results.provenance import Joined, file_of
from likelymap.spelling import spelled

# Masses typed or stored to two or three digits still count as summing to 1.
SUM_TOLERANCE = 0.015
MASSES = ("site", "nosite", "either")


@dataclass(frozen=True)
class Evidence:
    name: str
    layers: tuple[Layer, ...]
    masses: Callable[[np.ndarray], np.ndarray]  # from its layers x cells to 3 x cells
    given: Joined  # as the command line takes it

    @property
    def files(self) -> list[Path]:
        named = [part for part in self.given.parts if isinstance(part, Path)]
        return named + Layers(self.layers).files


def read_masses(source: str | Path) -> Evidence:
    """From a raster with three bands, three rasters as ``a,b,c``, or a folder of belief maps."""
    path = Path(source)
    paths = [path] if path.exists() else [Path(part) for part in str(source).split(",")]
    given = Joined(",", list(map(file_of, paths)))
    if path.is_dir():
        paths = [path / "belief.tif", path / "ignorance.tif"]
        if not all(part.is_file() for part in paths):
            raise InputError(
                f"{path} lacks belief.tif or ignorance.tif. Name the results of a run with "
                f"{spelled('method', 'belief')}."
            )
        name = path.resolve().name
        return Evidence(name, _layers(paths), partial(_from_belief, name), given)
    layers = _layers(paths)
    if len(layers) != 3:
        raise InputError(
            f"{source} has {len(layers)} band(s), and masses need three: site, no site and either. "
            f"For a layer of measurements, give a belief curve with {spelled('curves')}."
        )
    name = paths[0].stem
    return Evidence(name, _in_order(layers), partial(_checked, name), given)


def _from_belief(name: str, values: np.ndarray) -> np.ndarray:
    belief, ignorance = values
    return _checked(name, np.array([belief, 1 - belief - ignorance, ignorance]))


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
    wrong = (np.abs(masses.sum(axis=0) - 1) > SUM_TOLERANCE) | (masses < -1e-6).any(axis=0)
    if wrong.any():
        shown = ", ".join(f"{mass:g}" for mass in masses[:, wrong.argmax()])
        raise InputError(
            f"{name} has the masses {shown} at some cell. They must sum to 1, and none may be "
            "negative. Check that the bands are site, no site and either."
        )
    masses = np.maximum(masses, 0)
    return masses / masses.sum(axis=0)


def read_curve(layer: str | Path, curve: str | Path | pd.DataFrame) -> Evidence:
    """A layer, and a table of its values with the mass for ``site``, ``no_site`` or both at each.

    Masses run straight from row to row, and stay level beyond the ends.
    """
    layers = _layers([Path(layer)])
    if len(layers) != 1:
        raise InputError(f"A belief curve takes one layer, and {layer} has {len(layers)}.")
    given = Joined("=", [file_of(layer), file_of(curve)])
    if not isinstance(curve, pd.DataFrame):
        if not Path(curve).is_file():
            raise InputError(f"The belief curve {curve} does not exist. Check its path.")
        curve, _ = read_table(Path(curve), _names_masses)
    knots, masses = _curve_points(curve, layers[0].name)

    def interpolated(values: np.ndarray) -> np.ndarray:
        return np.array([np.interp(values[0], knots, mass) for mass in masses])

    return Evidence(layers[0].name, layers, interpolated, given)


def _names_masses(header: Iterable[str]) -> bool:
    return any(_key(column) in ("site", "nosite") for column in header)


def _key(column: object) -> str:
    return plain(column).replace(" ", "").replace("_", "").replace("-", "")


def _curve_points(table: pd.DataFrame, name: str) -> tuple[np.ndarray, np.ndarray]:
    title = f"The belief curve for {name}"
    columns = {_key(column): column for column in table.columns}
    others = [key for key in columns if key not in MASSES]
    # The column named after the layer, or else the first that is not a program's row numbers.
    others.sort(key=lambda key: (key != _key(name), key in ("column1", "unnamed:0")))
    if not others or not _names_masses(table.columns) or table.empty:
        raise InputError(
            f"{title} needs a first column of the layer's values, and a column site or no_site."
        )
    numbers = {"site": np.zeros(len(table)), "nosite": np.zeros(len(table))}
    for key in {others[0], *MASSES} & set(columns):
        column = table[columns[key]]
        is_zero = is_blank(column) & (key != others[0])
        numbers[key] = np.where(is_zero, 0, parse_numbers(column, table))
        unread = column[np.isnan(numbers[key])]
        if len(unread):
            raise InputError(
                f"{title} has '{unread.iloc[0]}' in row {unread.index[0]}, which is not a number."
            )
    rest = 1 - numbers["site"] - numbers["nosite"]
    masses = np.array([numbers["site"], numbers["nosite"], rest])
    is_off = np.abs(numbers.get("either", rest) - rest) > SUM_TOLERANCE
    wrong = table.index[is_off | (masses < -1e-6).any(axis=0)]
    if len(wrong):
        raise InputError(
            f"{title} has masses in row {wrong[0]} that are negative or do not sum to 1."
        )
    order = np.argsort(numbers[others[0]], kind="stable")
    return numbers[others[0]][order], np.maximum(masses[:, order], 0)
