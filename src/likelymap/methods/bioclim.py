"""BIOCLIM: how near the middle of the presences' range a place is, in its worst layer."""

from dataclasses import dataclass
from math import ceil

import numpy as np

from likelymap.data.response import Task
from likelymap.methods.binning import Bins
from likelymap.methods.context import Context
from likelymap.methods.contract import Scale
from likelymap.methods.lookup import LookupMethod
from likelymap.methods.settings import check_number

MOST_STEPS = 2000


@dataclass(eq=False, repr=False)
class Bioclim(LookupMethod):
    """A percentile envelope. Background and absences play no part.

    A layer scores twice the share of presences in the nearer tail: 1 at their median and 0 outside
    their range. A class layer scores 1 for a class with presences. The least score counts.

    Parameters
    ----------
    trim : float, default=0.0
        The share of presences cut off each end of the envelope, as in 0.05.

    References
    ----------
    Nix (1986).

    Examples
    --------
    >>> envelope = Bioclim().fit([[1], [2], [3], [4], [9]], [1, 1, 1, 1, 0])
    >>> envelope.predict_proba([[2.5], [3.5], [5]])[:, 1]
    array([1. , 0.5, 0. ])
    """

    trim: float = 0.0

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    _labels_poorly = True  # most presences score below a half

    @property
    def _scale(self) -> Scale:
        return "rank"

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_number(self, "trim", 0, 0.49)
        every, self.tables_ = [], []
        for name, values in zip(self.schema_.names, np.sort(cells[:, observed == 1]), strict=True):
            # Each presence's value is a bin of its own, since ties count half.
            steps = np.append(values[:: ceil(len(values) / MOST_STEPS)], values[-1])
            bins = Bins.at(np.append(steps, np.nextafter(steps, np.float32(np.inf))))
            below = np.searchsorted(values, bins.limits[:-1], "left")
            up_to = np.searchsorted(values, bins.limits[:-1], "right")
            tail = np.minimum(below + up_to, 2 * len(values) - below - up_to) / len(values)
            tail[tail < 2 * self.trim] = 0
            scores = up_to > below if name in self.schema_.classes else tail
            every.append(bins)
            self.tables_.append(np.append(scores, 0.0))
        self._set_bins(every)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self._lookup.least(cells, self.tables_)[:, None]
