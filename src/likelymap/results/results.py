"""What a workflow computes, and the one writer of results folders."""

# Public signatures name types that are never imported here, and must still be open to inspection.
from __future__ import annotations

import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import Field, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

import pandas as pd
import tomli_w

from likelymap.data.layers import Layers
from likelymap.decoding import decode
from likelymap.errors import InputError
from likelymap.mapping.arrays import paint_arrays
from likelymap.mapping.inventory import Inventory
from likelymap.mapping.output import Output
from likelymap.mapping.painting import Painted, Tally, count_maps, paint_maps
from likelymap.mapping.staging import MODEL, REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Workers
from likelymap.notes import Note
from likelymap.recipes import Recipe
from likelymap.report.exports import as_plain_data, write_summary, write_table
from likelymap.report.page import Page, write_page
from likelymap.report.previews import View
from likelymap.report.views import painted_views
from likelymap.results.provenance import Command
from likelymap.results.sending import check_safe_to_send
from likelymap.summary import BaseSummary, add_notes

if TYPE_CHECKING:
    from xarray import Dataset

RECIPE = "run.toml"
SPARE_RECIPE = "last_run.toml"  # in its place, if that is the file that the run was given
RECIPE_LEFT = "recipe-left"  # the code of the note that says so


class Savable(Protocol):
    """A model: a dataclass with a ``summary``."""

    __dataclass_fields__: ClassVar[dict[str, Field]]

    def save(self, path: Path) -> None: ...


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Results[SummaryType: BaseSummary]:
    """What a workflow returns when it is given no folder. Maps are worked out when asked for.

    Attributes
    ----------
    tables : dict of pandas.DataFrame
        Each is written as ``<name>.csv``.
    model : Model or None
        That of a run.

    Examples
    --------
    >>> results = lm.map_applicability("samples.csv", "layers", outputs="applicable")
    >>> results.summary["cells"], results.maps()["applicable"].shape
    (1200, (30, 40))
    >>> print(results.write("area")["repeat"]["command"])  # doctest: +ELLIPSIS
    likelymap aoa ../samples.csv ../layers ...-o again
    """

    command: Command
    findings: SummaryType  # the summary, as far as it is known before mapping
    page: Callable[[SummaryType, list[View]], Page]  # from the summary, and the maps' pictures
    workers: Workers = field(default_factory=Workers)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    layers: Layers | None = None
    outputs: Sequence[Output] = ()
    complete: Callable[[SummaryType, Tally], SummaryType] | None = None  # adds what mapping counted
    signature: str | None = None  # stands for the outputs, so that mapping can be resumed
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)  # others' writers
    model: Savable | None = None
    views: Callable[[Painted], list[View]] | None = None  # if not pictures of the maps as they are
    hides_records: bool = False  # so that nothing else in the folder may show them

    def __repr__(self) -> str:
        return f"Results(likelymap {self.command.name})"

    @cached_property
    def summary(self) -> SummaryType:
        """What summary.json would hold, but for how to repeat it. It may read every cell."""
        if self.layers is None or self.complete is None:
            return as_plain_data(self.findings)
        return self._completed(count_maps(self.layers, self.outputs, self.workers))

    def maps(self) -> Dataset:
        """Work out the maps in memory. This needs the extra ``likelymap[xarray]``.

        Returns
        -------
        xarray.Dataset
        """
        if self.layers is None:
            raise InputError("These results have no maps. Look in their summary and tables.")
        return paint_arrays(self.layers, self.outputs, self.workers)

    def write(self, folder: str | Path, *, overwrite: bool = False) -> SummaryType:
        """Write the maps, tables, report and summary. They appear only when all are whole.

        Parameters
        ----------
        folder : str or Path
            It is made if need be.
        overwrite : bool, default=False
            Replace likelymap's earlier results there. Any that you edited are kept aside.

        Returns
        -------
        dict
            The summary, which also says how to repeat the results.
        """
        tables = {f"{name}.csv": table for name, table in self.tables.items()}
        names = [
            *(output.file_name for output in self.outputs),
            REPORT,
            SUMMARY,
            *tables,
            *self.files,
        ]
        if self.model:
            names.append(MODEL)
        if self.hides_records:
            check_safe_to_send(folder, self.command.recipe)
        inputs = [*self.command.files, *filter(None, [self.command.recipe_file])]
        destination = Destination(folder, names, overwrite, inputs)
        repeat = self.command.repeat(destination.folder, self.workers)
        with destination.staged() as stage:
            summary = as_plain_data(self.findings)
            views = []
            if self.layers is not None:
                painted = paint_maps(self.layers, self.outputs, stage, self.workers, self.signature)
                summary = self._completed(painted.tally)
                views = (self.views or painted_views)(painted)
            summary["repeat"] = repeat
            if self.model:
                try:
                    replace(self.model, summary=summary).save(stage / MODEL)
                except InputError as error:  # the user's own estimator may not be plain data
                    summary = add_notes(summary, [Note("not-saved", str(error))])
            for name, table in tables.items():
                write_table(table, stage / name)
            for name, write in self.files.items():
                write(stage / name)
            if self.command.name == "run" and repeat["command"]:
                notes = _write_recipe(repeat["settings"], stage, folder, self.command.recipe_file)
                summary = add_notes(summary, notes)
            write_page(stage / REPORT, self.page(summary, views), summary)
            write_summary(summary, stage / SUMMARY)
        repeat["results_crc32"] = dict(Inventory.of(destination.folder / SUMMARY).checksums)
        return add_notes(summary, destination.notes)

    def _completed(self, tally: Tally) -> SummaryType:
        summary = as_plain_data(self.findings)  # a copy, which ``complete`` may change
        return as_plain_data(self.complete(summary, tally)) if self.complete else summary


def recipe_name(folder: str | Path | None, given: str | Path | None) -> str:
    """What a run calls the file that repeats it, if its options were ``given`` in one."""
    if folder is None or given is None:
        return RECIPE
    usual = Path(folder, RECIPE)
    return SPARE_RECIPE if usual.exists() and usual.samefile(given) else RECIPE


def _write_recipe(
    settings: Recipe, stage: Path, folder: str | Path, given: Path | None
) -> list[Note]:
    recipe = settings | {"output": "."}
    name = recipe_name(folder, given)
    notes = []
    if name == SPARE_RECIPE:
        usual = Path(folder, RECIPE)
        if tomllib.loads(decode(usual.read_bytes(), usual)) == recipe:
            return []
        text = f"{RECIPE} was left as you gave it. The options as they were used are in {name}."
        notes.append(Note(RECIPE_LEFT, text))
    (stage / name).write_text(tomli_w.dumps(recipe), encoding="utf-8")
    return notes


def check_folder(
    folder: str | Path | None,
    overwrite: bool,
    names: Iterable[str] = (),
    inputs: Iterable[Path] = (),
) -> None:
    """Refuse a folder that is taken before the work starts, and not after it."""
    if folder is not None:
        Destination(folder, [*names, SUMMARY, REPORT], overwrite, inputs)


def deliver[SummaryType: BaseSummary](
    results: Results[SummaryType], folder: str | Path | None, overwrite: bool
) -> SummaryType | Results[SummaryType]:
    """What most workflows return: the summary of a folder, or with no folder the results."""
    return results if folder is None else results.write(folder, overwrite=overwrite)
