"""Maxent as a scikit-learn estimator."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from math import ceil
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.terms import CLASS, HINGE, LANES, PRODUCT, THRESHOLD, sum_terms
from likelymap.methods.context import Context
from likelymap.methods.contract import Method, Scale, State
from likelymap.methods.maxent.features import Features, Moments, usual_features
from likelymap.methods.maxent.solver import solve
from likelymap.methods.settings import check_choice, check_number

MOST_BACKGROUND = 50_000
TYPES = ("linear", "product", "hinge", "threshold", "class")


@dataclass(eq=False, repr=False)
class Maxent(Method):
    """The most even distribution over the background that matches the presences' features.

    Parameters
    ----------
    features : str, default="lqph"
        Letters for linear, quadratic, product, hinge and threshold, as in "lqh"; or "auto", the
        original's rule, by the number of presences. Class layers always get a feature per class.
    regularization : float, default=1.0
        Multiplies the usual penalties. Larger is smoother.
    output : {"cloglog", "logistic", "raw"}, default="cloglog"
        "raw" sums to 1 over the training background. In a run with absences, "cloglog" is
        calibrated to the probability of presence.
    clamp : bool, default=True
        Hold layers within their training range.

    References
    ----------
    Phillips et al. (2006); for the penalties, Phillips and Dudík (2008).

    Examples
    --------
    >>> rain = np.append(np.linspace(6, 8, 30), np.linspace(0, 10, 200))[:, None]
    >>> scores = Maxent().fit(rain, np.arange(230) < 30).predict_proba([[2], [7]])[:, 1]
    >>> bool(scores[0] < 0.05 and scores[1] > 0.6)
    True
    """

    features: str = "lqph"
    _: KW_ONLY
    regularization: float = 1.0
    output: str = "cloglog"
    clamp: bool = True

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    tuning_grid: ClassVar = {"features": ["lqph", "lqh", "lq"], "regularization": [1, 0.5, 2, 4]}

    @property
    def _scale(self) -> Scale:
        return "rank" if self.output == "cloglog" else "chosen"

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_choice(self, output=["cloglog", "logistic", "raw"], clamp=[True, False])
        check_number(self, "regularization", 1e-3, 1e3)
        letters = usual_features(int(observed.sum())) if self.features == "auto" else self.features
        if not (isinstance(letters, str) and letters and set(letters.lower()) <= set("lqpht")):
            raise InputError(f"The setting features takes letters from lqpht, not {letters!r}.")
        names = self.schema_.names
        counts = {names.index(name): len(labels) for name, labels in self.schema_.classes.items()}
        is_class = np.isin(np.arange(len(cells)), list(counts))
        span = np.ptp(cells, axis=1)
        is_scaled = ~is_class & (span > 0)
        low = np.where(is_class, 0, cells.min(axis=1))
        factor = np.where(is_scaled, 1 / span.clip(1e-30), 1)
        self.scales_ = np.column_stack([low, factor]).astype(np.float32)
        scaled = (cells - self.scales_[:, :1]) * self.scales_[:, 1:]
        features = Features.of(letters.lower(), np.flatnonzero(is_scaled).tolist(), counts)

        # Presences join the background, so that no feature can run off to infinity.
        rows = slice(None, None, ceil(len(observed) / MOST_BACKGROUND))
        presences = Moments(features, scaled[:, observed == 1])
        penalties = features.penalties(presences, self.regularization)
        targets = presences.means(np.full(presences.count, 1 / presences.count))
        terms = solve(features, np.ascontiguousarray(scaled[:, rows]), targets, penalties)
        numbers = np.column_stack([terms, features.knots, features.slopes]).astype(np.float32)
        self.terms_ = features.terms[terms != 0]
        self.numbers_ = numbers[terms != 0]
        sums = self._sums(cells[:, rows]).astype(float)
        self.normaliser_ = float(logsumexp(sums))
        self.entropy_ = float(np.exp(sums - self.normaliser_) @ (self.normaliser_ - sums))

    def _sums(self, cells: np.ndarray) -> np.ndarray:
        is_held = self.clamp & ~np.isin(self.schema_.names, list(self.schema_.classes))
        limits = np.where(is_held[:, None], [0, 1], [-1e6, 1e6])
        sums = np.empty(cells.shape[1] + -cells.shape[1] % LANES, np.float32)
        scales = np.column_stack([self.scales_, limits]).astype(np.float32)
        terms = plain_array(self.terms_, np.int32)
        sum_terms(plain_array(cells), scales, terms, plain_array(self.numbers_, np.float32), sums)
        return sums[: cells.shape[1]]

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        shift = (0 if self.output == "raw" else self.entropy_) - self.normaliser_
        rates = self._sums(cells)
        rates += np.float32(shift)
        np.exp(rates.clip(-80, 0 if self.output == "raw" else 50, out=rates), out=rates)
        if self.output == "cloglog":
            return -np.expm1(np.negative(rates, out=rates), out=rates)[:, None]
        return (rates / (1 + rates) if self.output == "logistic" else rates)[:, None]

    @property
    def features_(self) -> pd.DataFrame:
        """The features that were kept, with knots in real units."""
        rows = []
        for term, (coefficient, knot, slope) in zip(self.terms_, self.numbers_, strict=True):
            kind, layer, other = term
            words = self.schema_.names[layer]
            at = self.scales_[layer, 0] + knot / self.scales_[layer, 1]
            if kind == PRODUCT:
                words += f" x {self.schema_.names[other]}"
            elif kind == THRESHOLD:
                words += f" at least {at:.5g}"
            elif kind == HINGE:
                words += f" above {at:.5g}" if slope > 0 else f" below {at:.5g}"
            elif kind == CLASS:
                words += f" is {self.schema_.classes[words][int(knot)]}"
            rows.append((TYPES[kind], words, coefficient))
        return pd.DataFrame(rows, columns=["type", "feature", "coefficient"])

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        count = len(self.terms_)
        text = f"The lasso kept {count} features. Each runs from 0 to 1 over the training range."
        return [Exhibit("Maxent's features", text, files={"features": self.features_})]

    def _state(self) -> State:
        names = ("scales", "terms", "numbers", "normaliser", "entropy")
        return {name: getattr(self, f"{name}_") for name in names}

    def _restore(self, state: State) -> None:
        self.scales_, self.terms_, self.numbers_ = state["scales"], state["terms"], state["numbers"]
        self.normaliser_, self.entropy_ = float(state["normaliser"]), float(state["entropy"])
        count = len(self.schema_.names)
        is_sound = (
            self.terms_.shape == self.numbers_.shape == (len(self.terms_), 3)
            and self.scales_.shape == (count, 2)
            and np.all((self.terms_ >= 0) & (self.terms_ < [len(TYPES), count, count]))
        )
        if not is_sound:
            raise ValueError("the features do not match the layers")
