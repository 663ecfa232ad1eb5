"""A fitted land-change model: each transition's odds, and how they become probabilities."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from msgspec import Meta
from scipy.special import logit, softmax
from sklearn.base import BaseEstimator

from likelymap.applicability.estimator import Applicability
from likelymap.change.fitted_change import FITTED_TAG, ChangedCells, FittedChange
from likelymap.change.patches import SHAPE
from likelymap.data.cells import Cells, Places
from likelymap.data.earth import Earth
from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.errors import InputError
from likelymap.mapping.staging import MODEL
from likelymap.methods.contract import State
from likelymap.methods.state import (
    method_from_state,
    method_to_state,
    table_from_state,
    table_to_state,
)
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence
from likelymap.model.file import (
    check_layers,
    grid_from_state,
    grid_to_state,
    read_model_file,
    save_model_file,
)
from likelymap.model.matching import match_layers
from likelymap.spelling import spelling_as
from likelymap.summary import (
    LARGEST,
    ChangeSummary,
    Count,
    Number,
    Share,
    Size,
    Whole,
    checked,
    notes_of,
)

# A forest can give no vote at all, and the log odds must stay finite.
LEAST_SCORE = 1e-3
# For each table that is read again: its columns besides from and to, and what they can hold.
SIMULATION_TABLES: dict[str, tuple[list[str], object]] = {
    "counts": (["cells"], Count),
    "multi_step": (["rate"], Annotated[float, Meta(gt=-2, lt=2)]),
    "shares": (["share"], Share),
    "expander": (SHAPE, Size),
    "patcher": (SHAPE, Size),
}


@dataclass(frozen=True, eq=False)
class Transition:
    start: int
    end: int
    estimator: BaseEstimator | None  # None if no other cells were left to compare change with
    shift: float = 0.0  # added to the log odds, to give the observed rate
    earth: Earth | None = None  # how the fit measured its places, if the estimator needs them

    @property
    def name(self) -> str:
        return f"probability_{self.start}_to_{self.end}"

    def logits(self, cells: Cells) -> np.ndarray:
        method = self.estimator
        if method is None:
            return np.full(len(cells), self.shift)
        if isinstance(method, WeightsOfEvidence):
            return method.posterior_.logits(method.schema_.cells(cells.table)) + self.shift
        where = {"places": cells.places.measured_on(self.earth)} if self.earth else {}
        return log_odds(method.predict_proba(cells.table, **where)[:, 1]) + self.shift


def log_odds(scores: np.ndarray) -> np.ndarray:
    return logit(np.clip(scores, LEAST_SCORE, 1 - LEAST_SCORE))


def polytomous(logits: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    """Transitions out of one class x cells: exp(S) over 1 plus the sum of every exp(S)."""
    return softmax(np.vstack([np.zeros(len(logits[0])), *logits]), axis=0)[1:]


@dataclass(frozen=True, eq=False, repr=False)
class ChangeModel:
    """What :func:`fit_change` returns.

    Attributes
    ----------
    summary : dict
        Each transition's counts, scores and verdict, and the notes, as plain data.
    tables : dict of pandas.DataFrame
        ``counts``, ``single_step`` and ``multi_step`` rates, ``expander`` and ``patcher`` patches
        and the expander's ``shares``; for weights of evidence also ``weights`` and ``correlation``.

    Examples
    --------
    >>> lm.fit_change("before.tif", "after.tif", "layers").tables["counts"].to_numpy().tolist()
    [[1, 1, 859], [1, 2, 200], [2, 2, 141]]
    """

    summary: ChangeSummary
    transitions: list[Transition]
    areas: dict[int, Applicability]  # for each starting class whose layers vary
    tables: dict[str, pd.DataFrame]
    changed_cells: ChangedCells | None = None  # a sample, which the first model files lack

    def __repr__(self) -> str:
        return f"ChangeModel({self.summary['method']}, {len(self.transitions)} transitions)"

    @property
    def starts(self) -> list[int]:
        """The classes that change."""
        return sorted({transition.start for transition in self.transitions})

    def probabilities(self, start: int, cells: Cells) -> dict[Transition, np.ndarray]:
        """For cells of one class, the probability of each transition out of it."""
        mine = [transition for transition in self.transitions if transition.start == start]
        return dict(zip(mine, polytomous([one.logits(cells) for one in mine]), strict=True))

    def match(self, layers: LayersLike) -> Layers:
        """The model's layers among those given, under its names and in its order."""
        given = open_layers(layers)
        fitted = (one.estimator for one in self.transitions if one.estimator is not None)
        return match_layers(self.summary, given).for_method(next(fitted, None))

    @spelling_as(renamed={"folder": "path"})
    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as a zip of JSON and arrays, for :func:`load_change`.

        Parameters
        ----------
        path : str or Path
            Usually ending in ``.likelymap``.
        overwrite : bool, default=False
            Replace an earlier model there.
        """
        state: State = {
            "summary": self.summary,
            "transitions": [],
            "areas": [[start, area.to_state()] for start, area in self.areas.items()],
            "tables": {name: table_to_state(table) for name, table in self.tables.items()},
            "changed_cells": self.changed_cells,
        }
        for one in self.transitions:
            method = None if one.estimator is None else method_to_state(one.estimator)
            state["transitions"].append([one.start, one.end, method, one.shift])
            if one.earth:  # the same for all
                state["grid"] = grid_to_state(one.earth.grid)
        save_model_file(Path(path), state, overwrite)


def map_tags(model: ChangeModel) -> dict[str, str]:
    """For the maps that a model leads to, so that a comparison can tell its fitted period."""
    counts = model.tables["counts"][["from", "to", "cells"]]
    fitted: FittedChange = {"counts": counts.to_numpy(int).tolist()}
    if model.changed_cells:
        fitted["sample"] = model.changed_cells
    return {FITTED_TAG: json.dumps(fitted)}


def model_file(path: str | Path) -> Path:
    return Path(path) / MODEL if Path(path).is_dir() else Path(path)


def load_change(path: str | Path) -> ChangeModel:
    """Open a land-change model. It holds only data, so no code runs.

    Parameters
    ----------
    path : str or Path
        From :meth:`ChangeModel.save`, or the folder of a fit.

    Returns
    -------
    ChangeModel

    Examples
    --------
    >>> lm.fit_change("before.tif", "after.tif", "layers").save("land.likelymap")
    >>> lm.load_change("land.likelymap")
    ChangeModel(weights, 1 transitions)
    """
    path = model_file(path)
    model = read_model_file(path, _from_state)
    if model is None:
        raise InputError(f"{path} is not a land-change model. Make one with likelymap change fit.")
    return model


def _from_state(state: State) -> ChangeModel | None:
    if "transitions" not in state:
        return None
    summary: ChangeSummary = state["summary"]
    checked(summary, ChangeSummary, "summary")
    notes_of(summary)
    earth = Earth(grid_from_state(state["grid"])) if "grid" in state else None
    transitions = []
    for start, end, stored, shift in state["transitions"]:
        checked([start, end, shift], tuple[Whole, Whole, Number], "transitions")
        method = None if stored is None else method_from_state(stored)
        transitions.append(Transition(start, end, method, float(shift), earth))
        _try_out(transitions[-1])
    described = [(one["from"], one["to"]) for one in summary["transitions"]]
    if [(one.start, one.end) for one in transitions] != described:
        raise ValueError("its parts name different transitions")
    areas = {int(start): Applicability.from_state(area) for start, area in state["areas"]}
    fitted = [one.estimator.schema_ for one in transitions if one.estimator is not None]
    check_layers(summary, [*fitted, *(area.space_.schema for area in areas.values())])
    tables = {name: table_from_state(table) for name, table in state["tables"].items()}
    for name, (columns, figure) in SIMULATION_TABLES.items():
        checked(tables[name][["from", "to"]].to_numpy().tolist(), list[list[Whole]], name)
        checked(tables[name][columns].to_numpy().tolist(), list[list[figure]], name)  # type: ignore[valid-type]
    sample = state.get("changed_cells")
    changed_cells = None if sample is None else checked(sample, ChangedCells, "changed_cells")
    return ChangeModel(summary, transitions, areas, tables, changed_cells)


def _try_out(transition: Transition) -> None:
    """One cell through a transition shows that its parts fit together."""
    if transition.estimator is not None:
        schema = transition.estimator.schema_
        places = Places.of_cells(np.zeros(2, int), transition.earth) if transition.earth else None
        cells = Cells.at(schema.table(np.zeros((len(schema.names), 2))), places)
        logits = transition.logits(cells)
        if logits.shape != (2,) or not (np.abs(logits) <= LARGEST).all():
            raise ValueError("a transition does not give one score for a cell")
