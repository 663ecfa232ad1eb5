"""The default for presences: several unlike methods, averaged."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.methods.context import Context
from likelymap.methods.contract import Bands, Method, State
from likelymap.methods.forest import Forest
from likelymap.methods.garp.garp import Garp
from likelymap.methods.maxent.maxent import Maxent
from likelymap.methods.schema import Table
from likelymap.methods.settings import check_number
from likelymap.methods.smooth import AdditiveLogistic, KernelLogistic
from likelymap.options import SEED

DISAGREEMENT = "How far the ensemble's methods disagree: the standard deviation of their scores."


@dataclass(eq=False, repr=False, kw_only=True)
class PresenceEnsemble(Method):
    """The mean of a forest of randomised trees, GARP, Maxent and two smooth logistics.

    Parameters
    ----------
    regularization : float, default=1.0
        Multiplies the penalties of Maxent and the logistics. Larger is smoother.
    n_estimators, runs : int, default=100 and 50
        The trees in the forest, and GARP's rule lists.
    random_state : int or None, default=0
        At 0 or None, a run gives it the run's seed.

    Attributes
    ----------
    members_ : dict
        The fitted methods, by name.

    Examples
    --------
    >>> rain = np.arange(100.0)[:, None]
    >>> ensemble = PresenceEnsemble(n_estimators=5, runs=3).fit(rain, rain[:, 0] >= 80)
    >>> ensemble.predict([[10], [90]]).tolist()
    [False, True]
    """

    regularization: float = 1.0
    n_estimators: int = 100
    runs: int = 50
    random_state: int | None = SEED

    tasks = (Task.PRESENCE_ONLY,)
    optional_maps = ("members",)
    tuning_grid: ClassVar = {"regularization": [1, 0.3, 3]}
    _captions: ClassVar = {"disagreement": DISAGREEMENT}

    def _members(self) -> dict[str, Method]:
        task = Task.PRESENCE_ONLY.value
        seed = self.random_state
        forest = Forest(task, n_estimators=self.n_estimators, splitter="random", random_state=seed)
        return {
            "forest": forest,
            "garp": Garp(self.runs, task=task, random_state=seed),
            "maxent": Maxent(regularization=1.5 * self.regularization, output="logistic"),
            "additive": AdditiveLogistic(4 * self.regularization),
            "kernel": KernelLogistic(0.15 * self.regularization),
        }

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_number(self, "regularization", 0.01, 100)
        kept = ~_repeats_a_presence(cells, observed)
        cells = cells.compress(kept, axis=1)
        observed = observed[kept]
        self.members_ = self._members()
        for member in self.members_.values():
            member._set_schema(self.schema_)
            member.classes_ = self.classes_
            member._learn(cells, observed, None)

    def _each(self, cells: np.ndarray) -> np.ndarray:
        return np.array([member._scores(cells)[:, 0] for member in self.members_.values()])

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self._each(cells).mean(axis=0)[:, None]

    def predict_bands(self, X: Table, names: Collection[str] | None = None) -> Bands:
        """The members' standard deviation, and on request their own scores.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        names : collection of {"disagreement", "members", "prediction"}, default=None

        Returns
        -------
        dict of str to ndarray or DataFrame
        """
        each = self._each(self._cells(X))
        makers = {
            "prediction": lambda: each.mean(axis=0),
            "disagreement": lambda: each.std(axis=0),
            "members": lambda: pd.DataFrame(each.T, columns=list(self.members_)),
        }
        wanted = names if names else ["disagreement"]
        return {name: make() for name, make in makers.items() if name in wanted}

    def _state(self) -> State:
        members = {}
        for name, member in self.members_.items():
            members[name] = {"settings": member.get_params(), "fitted": member._dump()}
        return {"members": members}

    def _restore(self, state: State) -> None:
        kinds = {name: type(member) for name, member in self._members().items()}
        self.members_ = {}
        for name, stored in state["members"].items():
            self.members_[name] = kinds[name](**stored["settings"])._load(stored["fitted"])
        if any(member.schema_ != self.schema_ for member in self.members_.values()):
            raise ValueError("the members were fitted on other layers")


def _repeats_a_presence(cells: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Background at a presence's own site, common in a target group, says nothing against it.

    Where layers have so few values that rows repeat by chance, no row is taken for one.
    """
    keys = pd.util.hash_pandas_object(pd.DataFrame(cells.T), index=False)
    repeats = keys.isin(keys[observed == 1]).to_numpy() & (observed == 0)
    background = keys[observed == 0]
    nearly_all = 0.9 * len(background)
    if background.nunique() > nearly_all and repeats.sum() < nearly_all:
        return repeats
    return np.zeros_like(repeats)
