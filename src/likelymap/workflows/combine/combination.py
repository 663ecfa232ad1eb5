"""Combine masses from any sources into maps of belief."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.cells import Cells
from likelymap.data.common_grid import common_grid, overlaps
from likelymap.data.layers import Layers
from likelymap.data.names import Names, find_name, split_names
from likelymap.errors import InputError, listing
from likelymap.mapping.output import Output, choose_outputs
from likelymap.mapping.painting import Tally
from likelymap.mapping.workers import Progress, Workers
from likelymap.methods.belief import rules
from likelymap.methods.belief.mass_charts import MAP_CAPTIONS
from likelymap.methods.settings import for_each_layer
from likelymap.model.units import frame_km2
from likelymap.notes import Note
from likelymap.options import refuse_unused
from likelymap.report.atlas import Atlas
from likelymap.report.page import Page
from likelymap.results.provenance import Command
from likelymap.results.results import Results, check_folder, deliver
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, notes_of, with_notes
from likelymap.workflows.combine.evidence import Evidence, read_curve, read_masses

CAPTIONS = MAP_CAPTIONS | {
    "prediction": "The pignistic probability: belief plus half the ignorance."
}


class CombinationSummary(BaseSummary):
    rule: str
    sources: dict[str, float]  # each one's reliability
    cells: int
    total_conflict: int


def combine(
    sources: Sequence[str | Path],
    folder: str | Path | None = None,
    *,
    curves: Mapping[str | Path, str | Path | pd.DataFrame] | None = None,
    rule: str = "dempster",
    reliability: Mapping[str, float] | None = None,
    outputs: Names = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> CombinationSummary | Any:
    """Combine Dempster-Shafer evidence into maps of belief, with a report and a summary.

    Parameters
    ----------
    sources : list of str or Path
        Each a raster with bands for site, no site and either; three rasters as ``"a,b,c"``; or a
        results folder from the belief method.
    curves : dict, optional
        For a layer's file, a table (a file or a DataFrame) of its values with masses in columns
        ``site`` and ``no_site``.
    rule : {"dempster", "yager", "cautious", "pcr6"}, default="dempster"
    reliability : dict, optional
        For a source's name, the share of its support that it keeps.
    folder, outputs, threads, overwrite, progress : path, list, int, bool, callable
        As for :func:`run`.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    Examples
    --------
    >>> curve = pd.DataFrame({"value": [0], "site": [0.5]})
    >>> results = lm.combine([], curves={"layers/heat.tif": curve, "layers/rain.tif": curve})
    >>> float(results.maps()["belief"].mean())
    0.75
    """
    rule = find_name(rule, rules.RULES, "rule", "likelymap")
    check_folder(folder, overwrite)
    maps = [read_masses(source) for source in sources]
    curved = [read_curve(layer, curve) for layer, curve in (curves or {}).items()]
    opened = maps + curved
    if not opened:
        raise InputError(
            f"There is nothing to combine. Name mass maps, or give {spelled('curves')}."
        )
    # The usual rule passes, since the command that repeats a folder names it.
    if len(opened) == 1 and rule != "dempster":
        refuse_unused(["rule"], "for combining several sources, and there is only one")
    trust = _reliabilities([source.name for source in opened], reliability or {})
    recipe = {
        "source": [one.given for one in maps],
        "curve": [one.given for one in curved],
        "rule": rule,
        "reliability": {name: share for name, share in trust.items() if share != 1},
        "outputs": split_names(outputs),
    }
    files = [file for one in opened for file in one.files]
    command = Command.of("combine", [], recipe).also_reading(files)
    workers = Workers(threads, progress)
    results = _Combination(opened, trust, rule).results(command, outputs, workers)
    return deliver(results, folder, overwrite)


@dataclass(frozen=True, eq=False)
class _Combination:
    sources: list[Evidence]
    trust: dict[str, float]  # by the sources' names, made distinct
    rule: str

    def results(
        self, command: Command, wanted: Names, workers: Workers
    ) -> Results[CombinationSummary]:
        layers = self._layers()
        first, *others = choose_outputs(self._outputs(), wanted)
        summary: CombinationSummary = {
            "rule": self.rule,
            "sources": self.trust,
            "cells": 0,
            "total_conflict": 0,
            **with_notes(layers.notes),
        }
        lead = (
            f"The evidence of {listing(self.trust)}, combined by {spelled('rule', self.rule)}. No "
            "records were held out, so its skill is untested."
        )
        return Results(
            command=command,
            findings=summary,
            page=lambda summary, views: Page("Combined evidence", lead, Atlas(layers.grid, views)),
            workers=workers,
            layers=layers,
            outputs=[replace(first, count=self._count_conflicts), *others],
            complete=_with_tally,
        )

    def _layers(self) -> Layers:
        parts = [
            replace(layer, name=f"{name} {number}", is_categorical=False)
            for name, source in zip(self.trust, self.sources, strict=True)
            for number, layer in enumerate(source.layers, 1)
        ]
        # Beyond a small source there is only ignorance, so it must not crop the others.
        areas = np.array([frame_km2(Layers([part])) for part in parts])
        widest = common_grid(list(compress(parts, areas > 0.9 * areas.max())))
        if not all(overlaps(part.grid, widest) for part in parts):
            raise InputError(
                "Some sources do not overlap the largest. Check their coordinate systems."
            )
        return Layers(parts, widest, needed_share=0)

    def _outputs(self) -> list[Output]:
        blank = np.full((len(self.sources), 3, 1), np.nan)  # one cell shows each map's bands
        offered = ["prediction", *rules.USUAL_MAPS, *rules.OPTIONAL_MAPS]
        examples = rules.belief_maps(
            rules.combine_masses(blank), lambda: blank, list(self.trust), offered
        )
        return [
            Output(
                name,
                list(getattr(example, "columns", [name])),
                partial(self._map, name),
                is_usual=name not in rules.OPTIONAL_MAPS,
                caption=CAPTIONS.get(name, ""),
            )
            for name, example in examples.items()
        ]

    def _combined(self, cells: Cells) -> tuple[np.ndarray, rules.Combined]:
        """The sources' discounted masses, and their combination."""
        ends = np.cumsum([len(source.layers) for source in self.sources])
        values = np.split(cells.table.to_numpy().T.astype(float), ends[:-1])
        parts = zip(self.sources, values, self.trust.values(), strict=True)
        masses = np.array([rules.discounted(one.masses(own), share) for one, own, share in parts])
        return masses, rules.combine_masses(masses, self.rule)

    def _map(self, name: str, cells: Cells) -> np.ndarray | pd.DataFrame:
        masses, combined = cells.once(self._combined)
        return rules.belief_maps(combined, lambda: masses, list(self.trust), [name])[name]

    def _count_conflicts(self, cells: Cells) -> int:
        _, combined = cells.once(self._combined)
        return int(np.count_nonzero(combined.conflict >= 1))


def _reliabilities(given: list[str], reliability: Mapping[str, float]) -> dict[str, float]:
    """For every source. Those that share a name are numbered."""
    names = [
        f"{name}_{given[:index].count(name) + 1}" if given.count(name) > 1 else name
        for index, name in enumerate(given)
    ]
    trust = for_each_layer(reliability, names, 1.0)
    if wrong := [name for name, share in trust.items() if not _is_share(share)]:
        raise InputError(f"The reliability of {listing(wrong)} must be from 0 to 1.")
    return trust


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and 0 <= value <= 1


def _with_tally(summary: CombinationSummary, tally: Tally) -> CombinationSummary:
    summary["cells"] = tally.cells
    summary["total_conflict"] = count = sum(tally.counts.values())
    if count:
        text = f"In {count:,} cells the sources are in total conflict."
        if summary["rule"] in ("dempster", "cautious"):
            cures = f"{spelled('rule', 'yager')} or a {spelled('reliability')} below 1"
            text += f" They have no belief; {cures} gives them one."
        summary.update(with_notes([Note("total-conflict", text), *notes_of(summary)]))
    return summary
