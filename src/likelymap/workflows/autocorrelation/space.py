"""The autocorrelation of points or of a raster, as a folder of tables and a report."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.places import earth_under
from likelymap.autocorrelation.shifts import shift_points
from likelymap.autocorrelation.surrogates import (
    field_surrogate,
    point_surrogates,
    spectral_surrogate,
)
from likelymap.data.grid import Grid
from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers, open_layers
from likelymap.data.names import find_name
from likelymap.data.numbers import parse_coordinates
from likelymap.data.placing import place_records
from likelymap.data.records import Records, read_records
from likelymap.errors import InputError, listing
from likelymap.exhibits import Exhibit
from likelymap.mapping.staging import Destination
from likelymap.mapping.survey import CellValues, survey_layers
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import MapFile, create_map
from likelymap.options import SEED
from likelymap.report.atlas import Atlas
from likelymap.report.previews import View
from likelymap.training.from_records import record_counts
from likelymap.workflows.autocorrelation.columns import choose_columns, column_numbers, logged
from likelymap.workflows.autocorrelation.findings import Findings, numbered, write_findings
from likelymap.workflows.autocorrelation.space_exhibits import (
    FILES,
    Places,
    SpaceOptions,
    add_space,
)

# Surrogates need a whole map at once, so they are made from at most about this many cells.
MOST_CELLS = 2_000_000
FEWEST = 10


def describe_points(
    records: Any,
    folder: str | Path,
    *,
    column: str | None = None,
    versus: str | None = None,
    log: bool = False,
    surrogates: int = 0,
    shift_within: Any = None,
    seed: int = SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Write tables, a report and a summary for a column of records, and return the summary.

    The options are those of ``likelymap autocorrelation``.
    """
    records = records if isinstance(records, Records) else read_records(records)
    if shift_within is not None and not surrogates:
        raise InputError("--shift-within makes surrogates. Say how many with --surrogates.")
    inputs = [records.file] if records.file else []
    destination = Destination(folder, [*FILES, "surrogates.csv"], overwrite, inputs)
    notes, table = list(records.notes), records.table[records.used]
    taken = [] if column else _coordinate_names(records)
    values = column_numbers(
        table, choose_columns(table, records.name, column, versus, taken), notes
    )
    for name, numbers in values.items():
        records = records.drop(numbers.reindex(records.table.index).isna().to_numpy(), f"no {name}")
    values = logged(values.dropna()) if log else values.dropna()
    checked_values(values.iloc[:, 0], FEWEST)

    places = _record_places(records, notes)
    findings = Findings({"records": record_counts(records)}, notes)
    add_space(findings, places, values, SpaceOptions(**options), seed)
    if shift_within is not None:
        mask = open_layers(shift_within)
        moved = _shifted(records, mask, surrogates, seed, Workers(threads, progress), notes)
        text = "The points, moved together to random places with data, keeping their clustering."
        findings.exhibits.append(Exhibit("Surrogates", text, files={"surrogates": moved}))
    elif surrogates:
        drawn = point_surrogates(
            places.positions, values.iloc[:, 0], places.earth, surrogates, seed
        )
        text = "The same values, dealt out to the points as in random fields that are as smooth."
        files = {"surrogates": pd.concat([places.table, numbered(drawn)], axis=1)}
        findings.exhibits.append(Exhibit("Surrogates", text, files=files))
    return write_findings(destination, findings, seed)


def describe_raster(
    layers: Any,
    folder: str | Path,
    *,
    column: str | None = None,
    versus: Any = None,
    log: bool = False,
    surrogates: int = 0,
    kind: str = "field",
    seed: int = SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Like :func:`describe_points`, for a random sample of a layer's cells.

    ``column`` names the layer, and ``versus`` is another of the layers or a raster file.
    """
    layers, chosen = _chosen_layers(open_layers(layers), column, versus), SpaceOptions(**options)
    kind = find_name(kind, ("field", "spectral"), "kind of surrogate", "a raster")
    destination = Destination(folder, [*FILES, "surrogates.tif"], overwrite, layers.files)
    sample, grid, thinned = _survey(layers, chosen.sample, seed, Workers(threads, progress))
    values = pd.DataFrame(sample.values.T.astype(float), columns=layers.names)
    values = logged(values) if log else values
    checked_values(values.iloc[:, 0], FEWEST)
    x, y = layers.grid.centres(sample.cells)
    places = Places(pd.DataFrame({"x": x, "y": y}), layers.grid, layers.earth, "sampled cells")
    caption = f"The layer {layers.names[0]}. The figures are of {len(values):,} of its cells."
    view = View(layers.names[0], layers.names[0], thinned[0], caption)
    findings = Findings({}, layers.notes, atlas=Atlas(grid, [view]))
    if len(values) == chosen.sample:
        findings.notes.append(
            f"The figures are of {len(values):,} cells drawn at random, so neighbours need not "
            "touch. Raise --sample to see finer detail."
        )
    add_space(findings, places, values, chosen, seed)

    def write_surrogates(stage: Path) -> None:
        random = np.random.default_rng(seed)
        file = MapFile("surrogates", [f"surrogate_{n + 1}" for n in range(surrogates)])
        with create_map(stage, file, grid) as draft:
            for band in range(1, surrogates + 1):
                if kind == "field":
                    drawn = field_surrogate(thinned[0], grid, random)
                else:
                    drawn = spectral_surrogate(thinned[0], random, keep_histogram=True)
                draft.write(drawn.astype(np.float32)[None], first_band=band)

    if surrogates:
        findings.rasters["surrogates.tif"] = write_surrogates
        text = "Each band of surrogates.tif has the layer's values, in a random pattern as smooth."
        findings.exhibits.append(Exhibit("Surrogates", text))
        findings.notes += _thinning_notes(grid, layers)
    return write_findings(destination, findings, seed)


def _coordinate_names(records: Records) -> list[str]:
    """The first column that holds x, and the first that holds y. A point file has none."""
    table = records.table
    head = {str(name): parse_coordinates(cells, table) for name, cells in table[:100].items()}
    return [
        next((name for name in head if np.array_equal(head[name], axis[:100], True)), "")
        for axis in (records.x, records.y)
    ]


def _record_places(records: Records, notes: list[str]) -> Places:
    used = records.used
    x, y = records.x[used], records.y[used]
    crs = records.known_crs
    if crs is None:
        notes.append("The coordinates were taken as a flat map. If they are degrees, give --crs.")
    elif crs.is_geographic and np.ptp(x % 360) < np.ptp(x) - 1 and np.abs(x).max() <= 180:
        x = x % 360  # across the antimeridian
    earth = earth_under(x, y, crs)
    table = pd.DataFrame({"row": records.table.index[used], "x": records.x[used], "y": y})
    if shared := int(table.duplicated(["x", "y"], keep=False).sum()):
        notes.append(
            f"{shared:,} points are coincident with another. They count as neighbours at no "
            "distance; if they are repeats of one record, remove them."
        )
    return Places(table, earth.grid, earth if crs else None, "points")


def _chosen_layers(layers: Layers, column: str | None, versus: Any) -> Layers:
    chosen = []
    if versus is not None:
        others = (
            open_layers(versus) if Path(versus).is_file() else open_layers(layers, use=[versus])
        )
        if len(others) > 1:
            raise InputError(f"--versus has {len(others)} layers. Give a raster with only one.")
        chosen.append(others.layers[0])
    if column is None and len(layers) > 1:
        raise InputError(f"Choose a layer with --column, from: {listing(layers.names, 40)}.")
    chosen.insert(0, layers.find(column or layers.names[0]))
    if len(chosen) > 1 and chosen[0].name == chosen[1].name:
        chosen[1] = replace(chosen[1], name=f"the other {chosen[1].name}")
    layers = layers.with_layers(chosen)
    if layers.categorical:
        raise InputError(
            f"{layers.categorical[0]} holds class codes, whose differences mean nothing. Give a "
            "quantity, or a layer of 0 and 1 for one class."
        )
    return layers


def _survey(layers: Layers, size: int, seed: int, workers: Workers) -> tuple[CellValues, Grid, Any]:
    """In one pass: random cells, and a thinned copy of the layers with its grid."""
    lattice = Lattice(
        layers.grid,
        len(layers),
        int(np.ceil((layers.grid.width * layers.grid.height / MOST_CELLS) ** 0.5)),
    )
    sample = survey_layers(layers, np.empty(0, np.int64), [size], seed, workers, lattice)[1][0]
    height, width = lattice.values.shape[1:]
    grid = Grid(layers.grid.transform @ Affine.scale(lattice.step), width, height, layers.grid.crs)
    return sample, grid, lattice.values


def _thinning_notes(grid: Grid, layers: Layers) -> list[str]:
    if grid.matches(layers.grid):
        return []
    return [f"For surrogates, the raster was thinned to {grid.width:,} x {grid.height:,} cells."]


def _shifted(
    records: Records, mask: Layers, count: int, seed: int, workers: Workers, notes: list[str]
) -> pd.DataFrame:
    placed = place_records(records, mask.grid)
    if lost := int(records.used.sum() - placed.used.sum()):
        notes.append(f"{lost:,} points lie outside --shift-within, and have no surrogates.")
    _, grid, thinned = _survey(mask, 0, seed, workers)
    notes += _thinning_notes(grid, mask)
    used = placed.used
    x, y = shift_points(
        placed.x[used], placed.y[used], mask.in_study_area(thinned), grid, count, seed
    )
    index = pd.MultiIndex.from_product(
        [range(1, count + 1), placed.table.index[used]], names=["surrogate", "row"]
    )
    return pd.DataFrame({"x": x.ravel(), "y": y.ravel()}, index).reset_index()
