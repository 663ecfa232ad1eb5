"""Maxent as a scikit-learn estimator."""

from collections.abc import Sequence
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
from likelymap.methods.contract import Method, State
from likelymap.methods.maxent.features import Features, Moments, usual_features
from likelymap.methods.maxent.solver import solve
from likelymap.methods.settings import check_choice, check_number

MOST_BACKGROUND = 50_000


class Maxent(Method):
    """The most even distribution over the background that matches the presences' features.

    Parameters
    ----------
    features
        Letters for linear, quadratic, product, hinge and threshold, as in "lqh"; or "auto", the
        original's rule, by the number of presences. Class layers always get a feature per class.
    regularization
        Multiplies the usual penalties. Larger is smoother.
    output
        "cloglog", "logistic" or "raw", which sums to 1 over the training background.
    clamp
        Hold layers within their training range.

    Examples
    --------
    >>> rain = np.append(np.linspace(6, 8, 30), np.linspace(0, 10, 200))[:, None]
    >>> scores = Maxent().fit(rain, np.arange(230) < 30).predict_proba([[2], [7]])[:, 1]
    >>> bool(scores[0] < 0.05 and scores[1] > 0.6)
    True
    """

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    tuning_grid: ClassVar = {"features": ["lqph", "lqh", "lq"], "regularization": [1, 0.5, 2, 4]}

    def __init__(
        self,
        features: str = "lqph",
        *,
        regularization: float = 1.0,
        output: str = "cloglog",
        clamp: bool = True,
    ) -> None:
        self.features = features
        self.regularization = regularization
        self.output = output
        self.clamp = clamp

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_choice(self, output=["cloglog", "logistic", "raw"], clamp=[True, False])
        check_number(self, "regularization", 1e-3, 1e3)
        letters = usual_features(int(observed.sum())) if self.features == "auto" else self.features
        if not (isinstance(letters, str) and letters and set(letters.lower()) <= set("lqpht")):
            raise InputError(f"The setting features takes letters from lqpht, not {letters!r}.")
        schema, low, span = self.schema_, cells.min(axis=1), np.ptp(cells, axis=1)
        counts = {schema.names.index(name): len(labels) for name, labels in schema.classes.items()}
        is_class = np.isin(np.arange(len(cells)), list(counts))
        self.scales_ = np.column_stack(
            [np.where(is_class, 0, low), np.where(is_class | (span == 0), 1, 1 / span.clip(1e-30))]
        ).astype(np.float32)
        scaled = (cells - self.scales_[:, :1]) * self.scales_[:, 1:]
        features = Features.of(
            letters.lower(), np.flatnonzero(~is_class & (span > 0)).tolist(), counts
        )

        # Presences join the background, so that no feature can run off to infinity.
        rows = slice(None, None, -(-len(observed) // MOST_BACKGROUND))
        presences = Moments(features, scaled[:, observed == 1])
        penalties = features.penalties(presences, self.regularization)
        terms = solve(
            features,
            np.ascontiguousarray(scaled[:, rows]),
            presences.means(np.full(presences.count, 1 / presences.count)),
            penalties,
        )
        used = terms != 0
        self.terms_ = features.terms[used]
        self.numbers_ = np.column_stack([terms, features.knots, features.slopes])[used].astype(
            np.float32
        )
        sums = self._sums(cells[:, rows]).astype(float)
        self.normaliser_ = float(logsumexp(sums))
        self.entropy_ = float(np.exp(sums - self.normaliser_) @ (self.normaliser_ - sums))

    def _sums(self, cells: np.ndarray) -> np.ndarray:
        is_held = self.clamp & ~np.isin(self.schema_.names, list(self.schema_.classes))
        limits = np.where(is_held[:, None], [0, 1], [-1e6, 1e6])
        sums = np.empty(cells.shape[1] + -cells.shape[1] % LANES, np.float32)
        scales = np.column_stack([self.scales_, limits]).astype(np.float32)
        sum_terms(
            plain_array(cells),
            scales,
            plain_array(self.terms_, np.int32),
            plain_array(self.numbers_, np.float32),
            sums,
        )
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
        rows, names = [], self.schema_.names
        for (kind, layer, other), (coefficient, knot, slope) in zip(
            self.terms_, self.numbers_, strict=True
        ):
            name, at = names[layer], self.scales_[layer, 0] + knot / self.scales_[layer, 1]
            words = {PRODUCT: f"{name} x {names[other]}", THRESHOLD: f"{name} at least {at:.5g}"}
            words[HINGE] = f"{name} {'above' if slope > 0 else 'below'} {at:.5g}"
            words[CLASS] = (
                f"{name} is {self.schema_.classes[name][int(knot)]}" if kind == CLASS else ""
            )
            rows.append(
                (
                    ("linear", "product", "hinge", "threshold", "class")[kind],
                    words.get(kind, name),
                    coefficient,
                )
            )
        return pd.DataFrame(rows, columns=["type", "feature", "coefficient"])

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        text = (
            f"The lasso kept {len(self.terms_)} features. Each runs from 0 to 1 over the training "
            "range."
        )
        return [Exhibit("Maxent's features", text, files={"features": self.features_})]

    def _state(self) -> State:
        return {
            name: getattr(self, f"{name}_")
            for name in ("scales", "terms", "numbers", "normaliser", "entropy")
        }

    def _restore(self, state: State) -> None:
        self.scales_, self.terms_, self.numbers_ = state["scales"], state["terms"], state["numbers"]
        self.normaliser_, self.entropy_ = float(state["normaliser"]), float(state["entropy"])
        count, shape = len(self.schema_.names), (len(self.terms_), 3)
        is_sound = (self.terms_.shape, self.numbers_.shape, self.scales_.shape) == (
            shape,
            shape,
            (count, 2),
        )
        if not (
            is_sound and np.all((self.terms_ >= 0) & (self.terms_ < [CLASS + 1, count, count]))
        ):
            raise ValueError("the features do not match the layers")
