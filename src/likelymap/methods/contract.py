"""What a method is given, and what it offers."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from likelymap.data.earth import Earth
from likelymap.data.layers import Layers
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.mapping.histograms import Histogram, Measure, count_areas
from likelymap.mapping.workers import Workers
from likelymap.methods.schema import Schema

# JSON values and NumPy arrays, nested in dicts and lists: all that a model file can hold.
State = dict[str, Any]
ROWS_AT_ONCE = 1 << 17  # few enough to stay in the CPU's cache


class StudyArea:
    """Counts the layers' histograms when a method first asks, and shares them among folds."""

    def __init__(self, layers: Layers, workers: Workers) -> None:
        self.layers, self.workers, self._lock = layers, workers, threading.Lock()
        self._histograms: dict[str, Histogram] | None = None
        self._sample_of: tuple[StudyArea, pd.DataFrame] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @property
    def histograms(self) -> dict[str, Histogram]:
        with self._lock:
            if self._histograms is None:
                counted = self.count()
                self._histograms = dict(zip(self.layers.names, counted, strict=True))
            return self._histograms

    def like(self, sample: pd.DataFrame) -> "StudyArea":
        """An area of the same size, whose layers are spread as in a sample."""
        other = StudyArea(self.layers, self.workers)
        other._sample_of = self, sample
        return other

    def count(self, measure: Measure | None = None) -> list[Histogram]:
        """Histograms of the layers, or of other things that follow from a table of cells."""
        if self._sample_of is None:
            return count_areas(self.layers, self.workers, measure)
        real, sample = self._sample_of
        whole = next(iter(real.histograms.values()))
        areas = np.full(len(sample), (whole.areas.sum() + whole.missing) / len(sample))
        columns = measure(sample) if measure else (sample[name] for name in self.layers.names)
        counted = (Histogram.of(np.asarray(column, float), areas) for column in columns)
        return [replace(histogram, cell_count=whole.cell_count) for histogram in counted]


@dataclass(frozen=True, eq=False)
class Context:
    """What a table cannot say. ``x``, ``y`` and ``attributes`` match its rows."""

    task: Task
    x: np.ndarray
    y: np.ndarray
    attributes: pd.DataFrame  # the records' own columns; empty cells for background rows
    earth: Earth
    repeats: np.ndarray  # how many records each row stands for: presences in one cell are one row
    background: pd.DataFrame  # all the background rows, also those of other folds
    study_area: "StudyArea"
    polygons: np.ndarray | None = None  # for training areas: each row's, and 0 for background
    is_whole: bool = True  # false in a training fold, where explanations can be skipped

    @property
    def positions(self) -> np.ndarray:
        """Rows x axes in metres, for finding neighbours and distances."""
        return self.earth.positions(self.x, self.y)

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
        """Histograms of other things that follow from a table of cells. This reads every cell."""
        return self.study_area.count(measure)

    def for_table(self, table: pd.DataFrame, observed: np.ndarray) -> "Context":
        """The same rows with other layers, whose background then stands for the study area."""
        background = table[observed == 0]
        return replace(
            self, background=background, study_area=self.study_area.like(background), is_whole=False
        )

    def take(self, rows: np.ndarray) -> "Context":
        attributes = self.attributes.iloc[rows].reset_index(drop=True)
        is_whole = self.is_whole and len(rows) == len(self.x)
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            attributes=attributes,
            repeats=self.repeats[rows],
            polygons=None if self.polygons is None else self.polygons[rows],
            is_whole=is_whole,
        )


class Method(BaseEstimator):
    """The base of our own methods.

    A subclass learns in ``_learn`` and answers in ``_scores``. Both see cells as a float32 array of
    layers x cells, in which a class layer holds positions in ``schema_.classes`` (-1 if unseen).
    ``_state`` and ``_restore`` carry what was learnt to and from the model file.

    A method with more to map than a prediction also defines ``predict_bands(X)``, which returns
    for each map's name an array with a value per row, or a DataFrame with a column per band.
    """

    classes_: np.ndarray
    tasks: ClassVar[tuple[Task, ...]] = tuple(Task)
    optional_maps: ClassVar[tuple[str, ...]] = ()  # made only when ``predict_bands`` is given names
    allows_gaps: ClassVar[bool] = False  # it can learn and predict where some layers have no data
    counts_areas: ClassVar[bool] = False  # it knows the classes of the whole study area
    tuning_grid: ClassVar[dict[str, list[Any]]] = {}  # the settings that tuning tries

    @classmethod
    def for_task(cls, task: Task) -> Self:
        """The method with its defaults for a task."""
        method = cls()
        return method.set_params(task=task.value) if hasattr(method, "task") else method

    @property
    def _predicts_quantity(self) -> bool:
        return getattr(self, "task", None) == Task.QUANTITY

    def learn_as_member(self, owner: "Method", cells: np.ndarray, observed: np.ndarray) -> Self:
        """Learn from what an ensemble was given."""
        self._set_schema(owner.schema_)
        self.classes_ = owner.classes_
        self._learn(cells, observed, None)
        return self

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        """``observed`` holds quantities, or positions in ``classes_``."""
        raise NotImplementedError

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        """Cells x outputs: the quantity, or the probability of each class (of two, the second)."""
        raise NotImplementedError

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Raises ValueError, KeyError, IndexError or TypeError if the state is not sound."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, context: Context | None = None) -> Self:
        """Learn from a table whose class layers are pandas categoricals."""
        cells, observed = self.start(X, y, context)
        self._learn(cells, observed, context)
        return self

    def start(
        self, X: Any, y: Any, context: Context | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take note of the table's columns and classes, and return it as ``_learn`` takes it."""
        schema = Schema.of(X)
        if self.counts_areas and context is not None and context.task == Task.PRESENCE_ONLY:
            # Some classes are too small for any background row to fall in.
            codes = {name: context.histograms[name].values for name in schema.classes}
            schema = replace(
                schema, classes={name: codes[name].astype(int).tolist() for name in codes}
            )
        self._set_schema(schema)
        cells, observed = schema.cells(X), column_or_1d(y, warn=True)
        check_consistent_length(cells.T, observed)
        self._refuse_missing(cells)
        if observed.dtype.kind == "f" and not np.isfinite(observed).all():
            raise InputError("y holds NaN or infinity. Drop those rows first.")
        if self._predicts_quantity:
            return cells, observed.astype(float)
        if observed.dtype.kind in "biu" and (observed.min(), observed.max()) == (0, 1):
            self.classes_ = np.array([0, 1], observed.dtype)  # the usual case needs no sorting
            return cells, observed.astype(np.uint8)
        check_classification_targets(observed)
        self.classes_, observed = np.unique(observed, return_inverse=True)
        if Task.CLASSES not in self.tasks and len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} "
                "class(es). Give 1 for a presence, and 0 for background or absence."
            )
        return cells, observed

    def predict(self, X: Any) -> np.ndarray:
        if self._predicts_quantity:
            return self._scores(self._cells(X))[:, 0]
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    @available_if(lambda method: not method._predicts_quantity)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Rows x classes. With background in place of absences, these are relative scores."""
        cells = self._cells(X)
        if len(self.classes_) != 2:
            return self._scores(cells)
        both = np.empty((2, cells.shape[1]))
        for start in range(0, cells.shape[1], ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            both[1, rows] = self._scores(np.ascontiguousarray(cells[:, rows]))[:, 0]
            np.subtract(1, both[1, rows], out=both[0, rows])
        return both.T

    def presence_scores(self, X: Any) -> np.ndarray:
        """The second column of ``predict_proba``, without the cost of the first."""
        return self._scores(self._cells(X))[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """R² for a quantity and otherwise accuracy, as scikit-learn expects."""
        measure = r2_score if self._predicts_quantity else accuracy_score
        return float(measure(y, self.predict(X)))

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        """Why the method says what it says. ``classes`` names the response's, if it has any."""
        return []

    def map_captions(self) -> dict[str, str]:
        """Which of the method's further maps the report shows, and what it says of each."""
        return {}

    def _cells(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        cells = self.schema_.cells(X, owner=type(self).__name__)
        self._refuse_missing(cells)
        return cells

    def _refuse_missing(self, cells: np.ndarray) -> None:
        if self.allows_gaps:
            return
        # A sum is the cheapest way to meet any NaN or infinity.
        with np.errstate(invalid="ignore", over="ignore"):
            suspects = np.flatnonzero(~np.isfinite(cells.sum(axis=1)))
        for layer in suspects:
            if not np.isfinite(cells[layer]).all():
                name = self.schema_.names[layer]
                raise InputError(f"The column {name} holds NaN or infinity. Drop those rows first.")

    def _set_schema(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema.names)
        if schema.is_named:
            self.feature_names_in_ = np.array(schema.names, object)

    def to_state(self) -> State:
        classes = None if self._predicts_quantity else self.classes_.tolist()
        return {"schema": self.schema_.to_state(), "classes": classes, **self._state()}

    def restore(self, state: State) -> Self:
        self._set_schema(Schema.from_state(state["schema"]))
        if not self._predicts_quantity:
            self.classes_ = np.array(state["classes"])
        self._restore(state)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.input_tags.allow_nan = True, self.allows_gaps
        if self._predicts_quantity:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(multi_class=Task.CLASSES in self.tasks)
        return tags
