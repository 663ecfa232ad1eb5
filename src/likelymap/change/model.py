"""A fitted land-change model: each transition's odds, and how they become probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit, softmax
from sklearn.base import BaseEstimator

from likelymap.applicability.estimator import Applicability
from likelymap.change.patches import SHAPE
from likelymap.data.layers import Layers, open_layers
from likelymap.data.names import find_name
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
from likelymap.model.file import read_model_file, save_model_file
from likelymap.model.readings import as_in_training
from likelymap.summary import ChangeSummary, checked

# A forest can give no vote at all, and the log odds must stay finite.
LEAST_SCORE = 1e-3
LARGEST_CODE = 1 << 53
SIMULATION_TABLES = {
    "multi_step": ["rate"],
    "shares": ["share"],
    **dict.fromkeys(("expander", "patcher"), SHAPE),
}


@dataclass(frozen=True, eq=False)
class Transition:
    start: int
    end: int
    estimator: (
        BaseEstimator | None
    )  # None where there were no other cells to tell the changed ones from
    shift: float = 0.0  # added to the log odds, to give the observed rate

    @property
    def name(self) -> str:
        return f"probability_{self.start}_to_{self.end}"

    def logits(self, table: pd.DataFrame) -> np.ndarray:
        method = self.estimator
        if method is None:
            return np.full(len(table), self.shift)
        if isinstance(method, WeightsOfEvidence):
            return method.posterior_.logits(method.schema_.cells(table)) + self.shift
        return log_odds(method.predict_proba(table)[:, 1]) + self.shift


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
    summary
        Each transition's counts, scores and verdict, and the notes, as plain data.
    tables
        ``counts``, the ``single_step`` and ``multi_step`` rates, the ``expander`` and ``patcher``
        patches and the expander's ``shares``; for weights of evidence also
        ``weights`` and ``correlation``.
    """

    summary: ChangeSummary
    transitions: list[Transition]
    areas: dict[int, Applicability]  # for each starting class whose layers vary
    tables: dict[str, pd.DataFrame]

    def __repr__(self) -> str:
        return f"ChangeModel({self.summary['method']}, {len(self.transitions)} transitions)"

    @property
    def starts(self) -> list[int]:
        return sorted({transition.start for transition in self.transitions})

    def probabilities(self, start: int, table: pd.DataFrame) -> dict[Transition, np.ndarray]:
        """For cells of one class, the probability of each transition out of it."""
        mine = [transition for transition in self.transitions if transition.start == start]
        return dict(zip(mine, polytomous([one.logits(table) for one in mine]), strict=True))

    def match(self, layers: Any) -> Layers:
        """The model's layers among those given, under its names and in its order."""
        given, place = open_layers(layers), "those given, but the model needs it"
        matched = given.with_layers(
            [
                as_in_training(
                    given.find(find_name(name, given.names, "layer", place)), name, self.summary
                )
                for name in self.summary["layers"]
            ]
        )
        fitted = (one.estimator for one in self.transitions if one.estimator is not None)
        return matched.for_method(next(fitted, None))

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model as a zip of JSON and arrays."""
        state = {
            "summary": self.summary,
            "transitions": [
                [
                    one.start,
                    one.end,
                    None if one.estimator is None else method_to_state(one.estimator),
                    one.shift,
                ]
                for one in self.transitions
            ],
            "areas": [[start, area.to_state()] for start, area in self.areas.items()],
            "tables": {name: table_to_state(table) for name, table in self.tables.items()},
        }
        save_model_file(Path(path), state, overwrite)


def load_change(path: str | Path) -> ChangeModel:
    """Open a land-change model file, or the folder that holds one. Opening runs no code."""
    path = Path(path) / MODEL if Path(path).is_dir() else Path(path)
    model = read_model_file(path, _from_state)
    if model is None:
        raise InputError(f"{path} is not a land-change model. Make one with likelymap change fit.")
    return model


def _from_state(state: State) -> ChangeModel | None:
    if "transitions" not in state:
        return None
    checked(state["summary"], ChangeSummary, "summary")
    model = ChangeModel(
        state["summary"],
        [
            Transition(
                int(start),
                int(end),
                None if method is None else method_from_state(method),
                float(shift),
            )
            for start, end, method, shift in state["transitions"]
        ],
        {int(start): Applicability.from_state(area) for start, area in state["areas"]},
        {name: table_from_state(table) for name, table in state["tables"].items()},
    )
    for name, columns in SIMULATION_TABLES.items():
        model.tables[name][["from", "to", *columns]].to_numpy(float)
    if not np.all(np.abs(model.tables["multi_step"]["rate"]) < 2):
        raise ValueError("a rate is not a share")
    for transition in model.transitions:
        _try_out(transition, model.summary)
    return model


def _try_out(transition: Transition, summary: ChangeSummary) -> None:
    """One cell through a transition shows that its parts fit together."""
    if max(abs(transition.start), abs(transition.end)) > LARGEST_CODE:
        raise ValueError("a class code is too large")
    if transition.estimator is not None:
        schema = transition.estimator.schema_
        if not set(schema.names) <= set(summary["layers"]):
            raise ValueError("its parts name different layers")
        if transition.logits(schema.table(np.zeros((len(schema.names), 2)))).shape != (2,):
            raise ValueError("a transition gives several scores")
