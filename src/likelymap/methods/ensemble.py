"""The default for presences: several unlike methods, averaged."""

from collections.abc import Collection
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.methods.context import Context
from likelymap.methods.contract import Method, State
from likelymap.methods.forest import Forest
from likelymap.methods.garp.garp import Garp
from likelymap.methods.maxent.maxent import Maxent
from likelymap.methods.settings import check_number
from likelymap.methods.smooth import AdditiveLogistic, KernelLogistic
from likelymap.options import SEED


class PresenceEnsemble(Method):
    """The mean of a forest of randomised trees, GARP, Maxent and two smooth logistics.

    Parameters
    ----------
    regularization
        Multiplies the penalties of Maxent and the logistics. Larger is smoother.
    n_estimators, runs
        The trees in the forest, and GARP's rule lists.

    Attributes
    ----------
    members_
        The fitted methods, by name.
    """

    tasks = (Task.PRESENCE_ONLY,)
    optional_maps = ("members",)
    tuning_grid: ClassVar = {"regularization": [1, 0.3, 3]}

    def __init__(
        self,
        *,
        regularization: float = 1.0,
        n_estimators: int = 100,
        runs: int = 50,
        random_state: int | None = SEED,
    ) -> None:
        self.regularization = regularization
        self.n_estimators = n_estimators
        self.runs = runs
        self.random_state = random_state

    def _members(self) -> dict[str, Method]:
        return {
            "forest": Forest(
                n_estimators=self.n_estimators, splitter="random", random_state=self.random_state
            ),
            "garp": Garp(self.runs, random_state=self.random_state),
            "maxent": Maxent(regularization=1.5 * self.regularization, output="logistic"),
            "additive": AdditiveLogistic(4 * self.regularization),
            "kernel": KernelLogistic(0.15 * self.regularization),
        }

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_number(self, "regularization", 0.01, 100)
        kept = ~_repeats_a_presence(cells, observed)
        cells, observed = cells.compress(kept, axis=1), observed[kept]
        members = self._members().items()
        self.members_ = {name: one.learn_as_member(self, cells, observed) for name, one in members}

    def _each(self, cells: np.ndarray) -> np.ndarray:
        return np.array([member._scores(cells)[:, 0] for member in self.members_.values()])

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self._each(cells).mean(axis=0)[:, None]

    def predict_bands(self, X: Any, names: Collection[str] | None = None) -> dict[str, Any]:
        """The members' standard deviation, and on request their own scores."""
        each = self._each(self._cells(X))
        makers = {
            "prediction": lambda: each.mean(axis=0),
            "disagreement": lambda: each.std(axis=0),
            "members": lambda: pd.DataFrame(each.T, columns=list(self.members_)),
        }
        return {
            name: make() for name, make in makers.items() if name in (names or ["disagreement"])
        }

    def map_captions(self) -> dict[str, str]:
        return {
            "disagreement": (
                "How far the ensemble's methods disagree: the standard deviation of their scores."
            )
        }

    def _state(self) -> State:
        return {
            "members": {
                name: {"settings": one.get_params(), "fitted": one.to_state()}
                for name, one in self.members_.items()
            }
        }

    def _restore(self, state: State) -> None:
        kinds = {name: type(member) for name, member in self._members().items()}
        members = state["members"].items()
        self.members_ = {
            name: kinds[name](**one["settings"]).restore(one["fitted"]) for name, one in members
        }
        if any(member.schema_ != self.schema_ for member in self.members_.values()):
            raise ValueError("the members were fitted on other layers")


def _repeats_a_presence(cells: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Background at a presence's own site, common in a target group, says nothing against it.

    Where layers have so few values that rows repeat by chance, no row is taken for one.
    """
    keys = pd.util.hash_pandas_object(pd.DataFrame(cells.T), index=False)
    repeats, background = (
        keys.isin(keys[observed == 1]).to_numpy() & (observed == 0),
        keys[observed == 0],
    )
    is_telling = background.nunique() > 0.9 * len(background) and repeats.sum() < 0.9 * len(
        background
    )
    return repeats & is_telling
