"""Training from a table that holds its own predictor values, such as Maxent's samples-with-data."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine
from scipy.spatial import KDTree

import likelymap.defaults as defaults
from likelymap.data.earth import Earth
from likelymap.data.grid import Grid
from likelymap.data.lattice import Lattice
from likelymap.data.layer import Layer
from likelymap.data.layers import Layers
from likelymap.data.names import natural_order, plain, split_names
from likelymap.data.numbers import as_text, is_blank, looks_numeric, parse_numbers
from likelymap.data.placing import in_system_of
from likelymap.data.records import Records
from likelymap.data.response import Response, Task
from likelymap.data.sources import ArraySource
from likelymap.errors import InputError, listing
from likelymap.mapping.survey import survey_layers
from likelymap.mapping.workers import Workers
from likelymap.training.from_layers import AREA_SAMPLE, Located, Sampling, Training, assemble

SIDE = 300
NUMBERING = {"id", "fid", "objectid", "siteid", "site_id", "row", "index", "fold", "column1"}

Names = str | Iterable[str] | None


def tabled_training(
    records: Records,
    response: Response,
    use: Names,
    categorical: Names,
    sampling: Sampling,
    workers: Workers,
) -> Training:
    """Folds and the null need a landscape, so each place is given the values of the nearest row."""
    if (response.task == Task.PRESENCE_ONLY) != (sampling.target_group is not None):
        raise InputError(
            "No layers were given. Name them after the records. If the table holds their values "
            "already, pass --response, or for presences --background-table with the same columns."
        )
    names = [str(records.column(name).name) for name in split_names(use)]
    classes = [str(records.column(name).name) for name in split_names(categorical)]
    given = in_system_of(records, sampling.target_group or records)
    if not names:
        names, lacking = _predictor_columns(records, response, given, classes)
        if lacking:
            records = records.note(f"Left out, since {given.name} lacks them: {listing(lacking)}.")
    legends = {name: _legend(name, records, given) for name in classes}
    sites = _located(records, names, legends)
    records = records.drop(np.isnan(sites.values).any(axis=0), "no value for some predictor")
    if not records.used.any():
        raise InputError(
            f"No row of {records.name} has all of {listing(names)}. Choose with --use."
        )
    others = _located(given, names, legends)
    is_kept = (
        given.used & ~np.isnan(others.values).any(axis=0) & (sampling.target_group is not None)
    )
    kept = np.flatnonzero(is_kept)
    if sampling.background != defaults.BACKGROUND:
        kept = np.sort(
            np.random.default_rng(sampling.seed).permutation(kept)[: sampling.background]
        )
    background = Located(*(part[..., kept] for part in vars(others).values()))
    if len(kept):
        _check_units(names, classes, sites.values[:, records.used], background.values)

    x, y, values = (
        np.concatenate([getattr(sites, part)[..., records.used], getattr(background, part)], -1)
        for part in ("x", "y", "values")
    )
    grid = _grid_around(x, y, records.known_crs)
    earth = Earth(grid)
    centres = earth.positions(*grid.centres(np.arange(grid.width * grid.height)))
    nearest = KDTree(earth.positions(x, y)).query(centres)[1].reshape(grid.height, grid.width)
    layers = Layers(
        [
            Layer(
                name,
                ArraySource(row[nearest]),
                grid,
                is_categorical=name in classes,
                class_names=legends.get(name, {}),
            )
            for name, row in zip(names, values, strict=True)
        ]
    )
    lattice = Lattice(layers.grid, len(layers))
    _, (area,) = survey_layers(
        layers, np.empty(0, int), [AREA_SAMPLE], sampling.seed, workers, lattice
    )
    records = records.note(
        f"With no layers, the predictors are the columns {listing(names, 40)} (choose with --use), "
        "and the scores are for the box round the records."
    )
    sites = replace(sites, x=grid.wrap(sites.x))
    background = replace(background, x=grid.wrap(background.x))
    return assemble(records, response, sites, background, area, layers, lattice, sampling, workers)


def _predictor_columns(
    records: Records, response: Response, other: Records, classes: list[str]
) -> tuple[list[str], list[str]]:
    """The columns of classes and numbers, but for the response, the coordinates and row numbers.

    First those that the other table has too, and then those that it lacks.
    """
    names = []
    for name, column in records.table[records.used].items():
        if name == response.name or plain(name) in NUMBERING:
            continue
        numbers = parse_numbers(column, records.table)
        is_place = any(
            np.array_equal(numbers, axis[records.used]) for axis in (records.x, records.y)
        )
        if name in classes or (np.isfinite(numbers).mean() > 0.5 and not is_place):
            names.append(str(name))
    theirs = set(map(plain, other.table.columns))
    shared = [name for name in names if plain(name) in theirs]
    if not shared:
        raise InputError(
            f"No layers were given, and {records.name} has no other columns of numbers to predict "
            "from. Name the layers after the records."
        )
    return shared, sorted(set(names) - set(shared))


def _check_units(
    names: list[str], classes: list[str], sites: np.ndarray, background: np.ndarray
) -> None:
    """Presences lie within the background's range. If most do not, the score would be perfect."""
    for name, own, others in zip(names, sites, background, strict=True):
        if name not in classes and np.mean((own < others.min()) | (own > others.max())) > 0.5:
            raise InputError(
                f"{name} runs from {own.min():.4g} to {own.max():.4g} at the presences, and from "
                f"{others.min():.4g} to {others.max():.4g} in the background. Give both the same "
                "units, or leave it out with --use."
            )


def _legend(name: str, *tables: Records) -> dict[int, str]:
    """Codes from 1 for a class column's words; none if it holds codes already."""
    cells = pd.concat([as_text(records.column(name)[records.used]) for records in tables])
    if all(map(looks_numeric, cells[~is_blank(cells)].unique())):
        return {}
    spellings = {plain(label): label for label in sorted(set(cells) - {""})}
    return dict(enumerate(sorted(spellings.values(), key=natural_order), 1))


def _located(records: Records, names: list[str], legends: Mapping[str, dict[int, str]]) -> Located:
    rows = [records.predictor(name, legends.get(name, {})) for name in names]
    places = pd.factorize(records.x + 1j * records.y)[0]
    return Located(records.x, records.y, np.array(rows, np.float32), places)


def _grid_around(x: np.ndarray, y: np.ndarray, crs: Any) -> Grid:
    if getattr(crs, "is_geographic", False) and np.ptp(x % 360) < np.ptp(x) - 1:
        x = x % 360  # they lie across the antimeridian
    step = max(np.ptp(x), np.ptp(y), 1e-6) / SIDE
    corner = Affine(step, 0, x.min() - step / 2, 0, -step, y.max() + step / 2)
    return Grid(corner, int(np.ptp(x) / step) + 2, int(np.ptp(y) / step) + 2, crs)
