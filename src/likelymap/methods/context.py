"""What a table cannot tell a method."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from likelymap.data.cells import Places
from likelymap.data.response import Task
from likelymap.mapping.histograms import Histogram, Measure
from likelymap.mapping.study_area import StudyArea


@dataclass(frozen=True, eq=False)
class Context:
    """What a run tells an estimator whose ``fit`` takes ``context``, beside the table.

    Attributes
    ----------
    task : str
        Which of the four tasks this is.
    places : Places
        Where the rows are. ``x``, ``y`` and ``positions`` are its own.
    attributes : pandas.DataFrame
        The records' own columns, with empty cells for background rows.
    repeats : numpy.ndarray
        How many records each row stands for: presences in one cell are one row.
    is_whole : bool
        False in a training fold, where explanations can be skipped.

    Examples
    --------
    >>> class Watched(lm.Forest):
    ...     def fit(self, X, y, context=None):
    ...         self.seen_ = str(context.task), context.positions.shape
    ...         return super().fit(X, y, context)
    >>> lm.fit("samples.csv", "layers", "zinc", method=Watched(n_estimators=5)).estimator.seen_
    ('quantity', (60, 2))
    """

    task: Task
    places: Places
    attributes: pd.DataFrame
    repeats: np.ndarray
    study_area: StudyArea
    is_whole: bool = True

    @property
    def x(self) -> np.ndarray:
        """The rows' eastings or longitudes."""
        return self.places.x

    @property
    def y(self) -> np.ndarray:
        """The rows' northings or latitudes."""
        return self.places.y

    @property
    def positions(self) -> np.ndarray:
        """Rows x axes in metres, for finding neighbours and distances."""
        return self.places.positions

    @property
    def background(self) -> pd.DataFrame:
        """All the background rows, also those of other folds."""
        return self.study_area.background

    @property
    def histograms(self) -> dict[str, Histogram]:
        """For each layer, the true area under each of its values, over the whole study area."""
        return self.study_area.histograms

    @property
    def cell_area(self) -> float:
        """The mean true area of the study area's cells."""
        histogram = next(iter(self.histograms.values()))
        return float(histogram.areas.sum() + histogram.missing) / histogram.cell_count

    def tabulate(self, measure: Measure) -> list[Histogram]:
        """Count the area under other things than layers. This reads every cell.

        Parameters
        ----------
        measure : callable
            From a table of cells to several arrays, each with a value for every cell.

        Returns
        -------
        list of Histogram
            One for each of those arrays.
        """
        return self.study_area.count(measure)
