"""Recognise the change that a model was fitted on, by a sample of the cells that made it.

A checksum of the maps would miss them once they were clipped, masked or reprojected, and would miss
a longer period that includes the fitted one.
"""

from collections.abc import Mapping
from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from likelymap.change.agreement import count_transitions
from likelymap.change.census import Domain
from likelymap.data.grid import Grid, read_crs
from likelymap.summary import Whole

SAMPLED_CELLS = 200
# The raster tag in which a model's maps, and its simulations, carry its FittedChange as JSON.
FITTED_TAG = "FITTED_CHANGE"


class ChangedCells(TypedDict):
    crs: str | None
    cells: list[tuple[float, float, Whole, Whole]]  # x, y, and the classes before and after


class FittedChange(TypedDict):
    counts: list[tuple[Whole, Whole, Whole]]  # from, to, cells
    sample: NotRequired[ChangedCells]  # the first model files have none


def sample_change(domains: Mapping[int, Domain], grid: Grid) -> ChangedCells:
    """Of the cells that changed, with each transition in about its true proportion."""
    parts = [
        pd.DataFrame({"cell": one.cells, "start": start, "end": one.ends, "units": one.units})
        for start, one in domains.items()
    ]
    changed = pd.concat(parts).query("start != end")
    # Waiting times give a draw in proportion to how many cells each row stands for.
    waits = np.random.default_rng(0).exponential(size=len(changed)) / changed["units"].to_numpy()
    drawn = changed.iloc[np.argsort(waits)[:SAMPLED_CELLS]]
    x, y = grid.centres(drawn["cell"].to_numpy())
    columns = x.tolist(), y.tolist(), drawn["start"].tolist(), drawn["end"].tolist()
    crs = grid.crs.to_string() if grid.crs else None
    return {"crs": crs, "cells": list(zip(*columns, strict=True))}


def shows_fitted_change(
    fitted: FittedChange, before: np.ndarray, observed: np.ndarray, grid: Grid
) -> bool:
    """Whether the change between two maps is, wholly or partly, that which a model learnt from."""
    if "sample" not in fitted:
        # The cells of each class still tell whether a map is one of the two that were fitted.
        theirs = pd.DataFrame(fitted["counts"], columns=["from", "to", "count"])
        ours = count_transitions(before, observed)
        return any(
            ours.groupby(date).sum().to_dict() == theirs.groupby(date)["count"].sum().to_dict()
            for date in ("from", "to")
        )
    x, y, start, end = np.reshape(fitted["sample"]["cells"], (-1, 4)).T
    x, y = grid.project(x, y, read_crs(fitted["sample"]["crs"]))
    cells = grid.cells_at(grid.wrap(x), y)
    is_mapped = (cells >= 0) & ~np.isnan(before.take(cells))
    if not is_mapped.any():
        return False
    first, last = before.take(cells[is_mapped]), observed.take(cells[is_mapped])
    start, end = start[is_mapped], end[is_mapped]
    repeats_most = np.mean((first == start) & (last == end)) > 0.5
    # So is a period that starts within the fitted one. A later one starts with the change made.
    ends_alike = np.all(last == end) and np.any(first != end)
    return bool(repeats_most or ends_alike)
