"""Combine masses from any sources into maps of belief."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.common_grid import common_grid, overlaps
from likelymap.data.layers import Layers
from likelymap.data.names import find_name
from likelymap.errors import InputError, listing
from likelymap.mapping.painting import paint_maps
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.mapping.writer import MapFile, choose_maps
from likelymap.methods.belief.mass_charts import MAP_CAPTIONS
from likelymap.methods.belief.rules import (
    OPTIONAL_MAPS,
    RULES,
    USUAL_MAPS,
    belief_maps,
    combine_masses,
    discounted,
)
from likelymap.methods.settings import for_each_layer
from likelymap.model.matching import frame_km2
from likelymap.report.atlas import Atlas
from likelymap.report.page import write_page
from likelymap.report.tables import write_summary
from likelymap.report.views import painted_views
from likelymap.version import __version__
from likelymap.workflows.combine.evidence import curve_source, map_source


def combine(
    sources: Sequence[str | Path],
    folder: str | Path,
    *,
    curves: Mapping[str | Path, Any] | None = None,
    rule: str = "dempster",
    reliability: Mapping[str, float] | None = None,
    outputs: str | Iterable[str] | None = None,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Combine evidence, write the maps, a report and a summary, and return the summary.

    Parameters
    ----------
    sources
        Each a raster with bands for site, no site and either; three rasters as ``"a,b,c"``; or a
        results folder from the belief method.
    curves
        For a layer's file, a table (a file or a DataFrame) of its values with masses in columns
        ``site`` and ``no_site``.
    reliability
        For a source's name, the share of its support that it keeps.
    """
    rule, folder = find_name(rule, RULES, "rule", "likelymap"), Path(folder)
    opened = [*map(map_source, sources), *(curve_source(*pair) for pair in (curves or {}).items())]
    if not opened:
        raise InputError("There is nothing to combine. Name mass maps, or give --curve.")
    names = [source.name for source in opened]
    names = [
        f"{name}_{names[:index].count(name) + 1}" if names.count(name) > 1 else name
        for index, name in enumerate(names)
    ]
    trust = for_each_layer(reliability or {}, names, 1.0)
    if wrong := [
        name
        for name, share in trust.items()
        if not (isinstance(share, int | float) and 0 <= share <= 1)
    ]:
        raise InputError(f"The reliability of {listing(wrong)} must be from 0 to 1.")
    parts = [
        replace(layer, name=f"{name} {number}", is_categorical=False)
        for name, source in zip(names, opened, strict=True)
        for number, layer in enumerate(source.layers, 1)
    ]
    layers, starts = (
        Layers(parts, needed_share=0),
        np.cumsum([len(source.layers) for source in opened]),
    )
    # Beyond a small source there is only ignorance, so it must not crop the others.
    areas = np.array([frame_km2(Layers([part])) for part in parts])
    widest = common_grid(list(compress(parts, areas > 0.9 * areas.max())))
    if not all(overlaps(part.grid, widest) for part in parts):
        raise InputError("Some sources do not overlap the largest. Check their coordinate systems.")
    layers = replace(layers, given_grid=widest)
    offered = ["prediction", *USUAL_MAPS, *OPTIONAL_MAPS]
    wanted = [
        file.name
        for file in choose_maps([MapFile(name, ()) for name in offered], outputs, OPTIONAL_MAPS)
    ]
    in_total_conflict, lock = [0], threading.Lock()

    def maps_of(masses: np.ndarray) -> dict[str, Any]:
        combined = combine_masses(masses, rule)
        with lock:
            in_total_conflict[0] += int(np.count_nonzero(combined.conflict >= 1))
        return belief_maps(combined, lambda: masses, names, wanted)

    def paint(table: pd.DataFrame) -> dict[str, Any]:
        given = zip(
            opened,
            np.split(table.to_numpy().T.astype(float), starts[:-1]),
            trust.values(),
            strict=True,
        )
        return maps_of(
            np.array([discounted(source.masses(cells), share) for source, cells, share in given])
        )

    example = maps_of(np.full((len(opened), 3, 1), np.nan))
    files = [
        MapFile(name, list(getattr(bands, "columns", [name]))) for name, bands in example.items()
    ]
    written = [*(f"{file.name}.tif" for file in files), REPORT, SUMMARY]
    destination = Destination(
        folder,
        written,
        overwrite,
        [*layers.files, *(file for source in opened for file in source.files)],
    )
    with destination.staged() as stage:
        painted = paint_maps(layers, paint, files, stage, Workers(threads, progress))
        notes = layers.notes
        if count := in_total_conflict[0]:
            fate = (
                "They have no belief; --rule yager or a --reliability below 1 gives them one."
                if rule in ("dempster", "cautious")
                else ""
            )
            notes.insert(0, f"In {count:,} cells the sources are in total conflict. {fate}".strip())
        summary = {
            "rule": rule,
            "sources": trust,
            "cells": painted.cell_count,
            "total_conflict": count,
        }
        summary |= {"notes": notes, "version": __version__}
        captions = {
            "prediction": "The pignistic probability: belief plus half the ignorance."
        } | MAP_CAPTIONS
        lead = (
            f"The evidence of {listing(names)}, combined by --rule {rule}. No records were held "
            "out, so its skill is untested."
        )
        atlas = Atlas(painted.grid, painted_views(painted, captions))
        write_page(stage / REPORT, "Combined evidence", lead, summary, atlas)
        write_summary(summary, stage / SUMMARY)
    return summary
