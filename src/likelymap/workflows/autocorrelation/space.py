"""The autocorrelation of points or of a raster, as tables and a report."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from affine import Affine

from likelymap.autocorrelation import surrogates
from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.places import earth_under
from likelymap.autocorrelation.shifts import shift_points
from likelymap.data.bounds import unbroken
from likelymap.data.doubtful_records import NOTHING_TO_KEEP
from likelymap.data.grid import Grid
from likelymap.data.lattice import Lattice
from likelymap.data.layers import Layers
from likelymap.data.names import find_name
from likelymap.data.numbers import parse_coordinates
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.placing import in_stated_system, place_records
from likelymap.data.record_files import RecordsLike, as_records
from likelymap.data.records import Records
from likelymap.errors import InputError, listing
from likelymap.exhibits import Exhibit
from likelymap.mapping.output import Output
from likelymap.mapping.survey import CellValues, survey_layers
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import create_map
from likelymap.notes import Note
from likelymap.options import changed_options, from_keywords
from likelymap.recipes import Recipe
from likelymap.report.atlas import Atlas
from likelymap.report.previews import View
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import check_folder, deliver
from likelymap.spelling import spelled
from likelymap.training.from_records import record_counts
from likelymap.workflows.autocorrelation import study
from likelymap.workflows.autocorrelation.space_exhibits import (
    Locations,
    RasterOptions,
    SpaceOptions,
    add_space,
)
from likelymap.workflows.autocorrelation.study import Findings, StudySummary

FILES = ("local_moran.csv", "correlogram.csv", "variogram.csv")
# Surrogates need a whole map at once, so they are made from at most about this many cells.
MOST_CELLS = 2_000_000


def describe_points(
    records: RecordsLike,
    folder: str | Path | None = None,
    *,
    shift_within: LayersLike | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> StudySummary | Any:
    """Measure the autocorrelation of a column of records: Moran's I, a variogram and more.

    Parameters
    ----------
    records, folder, threads, overwrite, progress : RecordsLike, path, int, bool, callable
        As for :func:`run`.
    shift_within : str, Path or Layers, optional
        For surrogates, move the points about where this has data, in place of dealing out values.
    **options : dict
        Those of ``likelymap autocorrelation``: ``column``, ``versus``, ``log``, ``surrogates``,
        ``neighbours`` or ``distance``, ``permutations``, ``bands``, ``cutoff``, ``model``,
        ``sample`` and ``seed``.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> summary = lm.describe_points("samples.csv", neighbours=4).summary
    >>> summary["variable"], summary["neighbours"], summary["moran"]["statistic"] > 0
    ('zinc', 'the 4 nearest points', True)
    """
    chosen = from_keywords(SpaceOptions, options)
    workers = Workers(threads, progress)
    if shift_within is not None and not chosen.surrogates:
        advice = f"Say how many with {spelled('surrogates')}."
        raise InputError(f"{spelled('shift_within')} makes surrogates. {advice}")
    check_folder(folder, overwrite, [*FILES, "surrogates.csv"])
    records, values, notes = _with_values(in_stated_system(as_records(records)), chosen)
    places = _locations(records, notes)
    findings = Findings({"records": record_counts(records)}, notes)
    add_space(findings, places, values, chosen)
    recipe = _recipe(chosen, records, "records") | {"shift_within": file_of(shift_within)}
    recipe |= NOTHING_TO_KEEP
    command = Command.of("autocorrelation", [records], recipe)
    if shift_within is not None:
        mask = open_layers(shift_within)
        command = command.also_reading(mask.files)
        _add_shifts(findings, records, mask, chosen, workers)
    elif chosen.surrogates:
        draws = surrogates.point_surrogates(
            places.positions, values.iloc[:, 0], places.earth, chosen.surrogates, chosen.seed
        )
        text = "The same values, dealt out to the points as in random fields that are as smooth."
        study.add_surrogates(findings, text, places.table, draws)
    return deliver(findings.results(command, chosen.seed, workers), folder, overwrite)


def describe_raster(
    layers: LayersLike,
    folder: str | Path | None = None,
    *,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> StudySummary | Any:
    """Measure the autocorrelation of a layer, from a random sample of its cells.

    Parameters
    ----------
    layers, folder, threads, overwrite, progress : LayersLike, path, int, bool, callable
        As for :func:`run`.
    **options : dict
        As for :func:`describe_points`. ``column`` names the layer, ``versus`` is another of the
        layers or a raster file, and the ``kind`` of surrogates is "field" (default) or "spectral".

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> summary = lm.describe_raster("layers/heat.tif", "heat", sample=200, surrogates=2)
    >>> summary["count"], Path("heat/surrogates.tif").exists()
    (200, True)
    """
    chosen = from_keywords(RasterOptions, options)
    workers = Workers(threads, progress)
    kind = find_name(chosen.kind, ("field", "spectral"), "kind of surrogate", "a raster")
    check_folder(folder, overwrite, [*FILES, "surrogates.tif"])
    layers = _chosen_layers(open_layers(layers), chosen.column, chosen.versus)
    name = layers.names[0]
    sample, grid, thinned = _survey(layers, chosen.sample, chosen.seed, workers)
    values = pd.DataFrame(sample.values.T.astype(float), columns=layers.names)
    values = study.logged(values) if chosen.log else values
    checked_values(values.iloc[:, 0], study.FEWEST_VALUES)
    x, y = layers.grid.centres(sample.cells)
    places = Locations(pd.DataFrame({"x": x, "y": y}), layers.grid, layers.earth, "sampled cells")
    caption = f"The layer {name}. The figures are of {len(values):,} of its cells."
    view = View(name, name, thinned[0], caption)
    findings = Findings({}, layers.notes, atlas=Atlas(grid, [view]))
    if len(values) == chosen.sample:
        text = (
            f"The figures are of {len(values):,} cells drawn at random, so neighbours need not "
            f"touch. Raise {spelled('sample')} to see finer detail."
        )
        findings.notes.append(Note("sampled-cells", text))
    add_space(findings, places, values, chosen)
    # The command has no --use or --categorical, and needs neither once the layer is named.
    recipe = _recipe(chosen, layers, "layers") | {"column": name, "use": None, "categorical": None}
    if chosen.versus is not None and Path(chosen.versus).is_file():
        recipe["versus"] = file_of(chosen.versus)
    if chosen.surrogates:
        recipe["kind"] = kind
        findings.files["surrogates.tif"] = partial(_write_fields, thinned[0], grid, kind, chosen)
        text = "Each band of surrogates.tif has the layer's values, in a random pattern as smooth."
        findings.exhibits.append(Exhibit("Surrogates", text))
        findings.notes += _thinning_notes(grid, layers)
    command = Command.of("autocorrelation", [layers], recipe)
    return deliver(findings.results(command, chosen.seed, workers), folder, overwrite)


def _recipe(options: SpaceOptions, source: Records | Layers, key: str) -> Recipe:
    """``key`` is the argument that other commands take this source as."""
    recipe = changed_options(options) | {"seed": options.seed}
    return recipe | {key: None, "source": source.recipe.get(key, type(source))}


def _with_values(
    records: Records, options: SpaceOptions
) -> tuple[Records, pd.DataFrame, list[Note]]:
    notes = list(records.notes)
    table = records.table[records.used]
    taken = [] if options.column else _coordinate_names(records)
    names = study.choose_columns(table, records.name, options, taken)
    values = study.column_numbers(table, names, notes)
    for name, numbers in values.reindex(records.table.index).items():
        records = records.drop(numbers.isna().to_numpy(), Note("no-data", f"no {name}"))
    values = study.logged(values.dropna()) if options.log else values.dropna()
    checked_values(values.iloc[:, 0], study.FEWEST_VALUES)
    return records, values, notes


def _coordinate_names(records: Records) -> list[str]:
    """The first column that holds x, and the first that holds y. A point file may have them too."""
    table = records.table
    head = {str(name): parse_coordinates(cells, table) for name, cells in table[:100].items()}
    return [
        next((name for name in head if np.array_equal(head[name], axis[:100], True)), "")
        for axis in (records.x, records.y)
    ]


def _locations(records: Records, notes: list[Note]) -> Locations:
    used, crs = records.used, records.known_crs
    x, y = records.x[used], records.y[used]
    if crs is None:
        advice = f"If they are degrees, give {spelled('crs')}."
        notes.append(Note("no-crs", f"The coordinates were taken as a flat map. {advice}"))
    # Numbers too large for longitudes must stay so, to be refused.
    earth = earth_under(unbroken(x, crs) if np.abs(x).max() <= 180 else x, y, crs)
    table = pd.DataFrame({"row": records.table.index[used], "x": x, "y": y})
    if shared := int(table.duplicated(["x", "y"], keep=False).sum()):
        text = (
            f"{shared:,} points are coincident with another. They count as neighbours at no "
            "distance; if they are repeats of one record, remove them."
        )
        notes.append(Note("coincident", text))
    return Locations(table, earth.grid, earth if crs else None, "points")


def _chosen_layers(layers: Layers, column: str | None, versus: str | None) -> Layers:
    if column is None and len(layers) > 1:
        choice = listing(layers.names, 40)
        raise InputError(f"Choose a layer with {spelled('column')}, from: {choice}.")
    chosen = [layers.find(column or layers.names[0])]
    if versus is not None:
        is_file = Path(versus).is_file()
        others = open_layers(versus) if is_file else open_layers(layers, use=[versus])
        if len(others) > 1:
            option = spelled("versus")
            raise InputError(f"{option} has {len(others)} layers. Give a raster with only one.")
        other = others.layers[0]
        if other.name == chosen[0].name:
            other = other.renamed(f"the other {other.name}")
        chosen.append(other)
    layers = layers.with_layers(chosen)
    for layer in layers.layers:
        if layer.is_categorical or layer.turn:
            held = "directions" if layer.turn else "class codes"
            raise InputError(
                f"{layer.name} holds {held}, whose differences mean nothing. Give a quantity, or a "
                f"layer of 0 and 1 for one class. If it is a quantity, pass "
                f"{spelled('continuous', [layer.given_name])}."
            )
    return layers


def _survey(
    layers: Layers, size: int, seed: int, workers: Workers
) -> tuple[CellValues, Grid, np.ndarray]:
    """In one pass: random cells, and a thinned copy of the layers with its grid."""
    grid = layers.grid
    step = int(np.ceil((grid.width * grid.height / MOST_CELLS) ** 0.5))
    lattice = Lattice(grid, len(layers), step)
    _, (sample,) = survey_layers(layers, np.empty(0, np.int64), [size], seed, workers, lattice)
    _, height, width = lattice.values.shape
    thinned = Grid(grid.transform @ Affine.scale(step), width, height, grid.crs)
    return sample, thinned, lattice.values


def _thinning_notes(grid: Grid, layers: Layers) -> list[Note]:
    text = f"For surrogates, the raster was thinned to {grid.width:,} x {grid.height:,} cells."
    return [] if grid.matches(layers.grid) else [Note("thinned-raster", text)]


def _write_fields(
    values: np.ndarray, grid: Grid, kind: str, options: SpaceOptions, path: Path
) -> None:
    """Band by band, so that only one surrogate is in memory."""
    random = np.random.default_rng(options.seed)
    output = Output(path.stem, [f"surrogate_{n + 1}" for n in range(options.surrogates)])
    with create_map(path.parent, output, grid) as draft:
        for band in range(1, options.surrogates + 1):
            if kind == "field":
                drawn = surrogates.field_surrogate(values, grid, random)
            else:
                drawn = surrogates.spectral_surrogate(values, random, keep_histogram=True)
            draft.write(drawn.astype(np.float32)[None], first_band=band)


def _add_shifts(
    findings: Findings, records: Records, mask: Layers, options: SpaceOptions, workers: Workers
) -> None:
    placed = place_records(records, mask.grid)
    used, count = placed.used, options.surrogates
    if lost := int(records.used.sum() - used.sum()):
        text = f"{lost:,} points lie outside {spelled('shift_within')}, and have no surrogates."
        findings.notes.append(Note("outside-mask", text))
    _, grid, thinned = _survey(mask, 0, options.seed, workers)
    findings.notes += _thinning_notes(grid, mask)
    has_data = mask.in_study_area(thinned)
    x, y = shift_points(placed.x[used], placed.y[used], has_data, grid, count, options.seed)
    rows = placed.table.index[used]
    index = pd.MultiIndex.from_product([range(1, count + 1), rows], names=["surrogate", "row"])
    moved = pd.DataFrame({"x": x.ravel(), "y": y.ravel()}, index).reset_index()
    text = "The points, moved together to random places with data, keeping their clustering."
    findings.exhibits.append(Exhibit("Surrogates", text, files={"surrogates": moved}))
