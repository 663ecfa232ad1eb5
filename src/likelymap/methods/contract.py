"""What a method is given, and what it offers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

from likelymap.data.cells import Places
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.methods.calibration import Calibration
from likelymap.methods.context import Context
from likelymap.methods.schema import Schema, Table
from likelymap.methods.settings import check_choice, for_each_layer

# JSON values and NumPy arrays, nested in dicts and lists: all that a model file can hold.
State = dict[str, Any]
Bands = dict[str, np.ndarray | pd.DataFrame]  # maps by name: a value per row, or a column per band
# What a method's own scores for presence are, given absences. A run turns ranks into probabilities,
# and leaves a scale that the user chose as it is.
Scale = Literal["probability", "rank", "chosen"]
ROWS_AT_ONCE = 1 << 17  # few enough to stay in the CPU's cache


class Method(BaseEstimator):
    """The base of our own methods.

    A subclass learns in ``_learn`` and answers in ``_scores``. Both see cells as a float32 array of
    layers x cells, in which a class layer holds positions in ``schema_.classes`` (-1 if unseen).
    ``_state`` and ``_restore`` carry what was learnt to and from the model file.

    A method with more to map than a prediction also has ``predict_bands(X)``, which gives Bands.
    """

    classes_: np.ndarray
    _calibration: Calibration | None = None
    tasks: ClassVar[tuple[Task, ...]] = tuple(Task)
    optional_maps: ClassVar[tuple[str, ...]] = ()  # made only when ``predict_bands`` is given names
    # It weighs each range of a layer by itself, and so needs no northness and eastness.
    takes_directions: ClassVar[bool] = False
    allows_gaps: ClassVar[bool] = False  # it can learn and predict where some layers have no data
    counts_areas: ClassVar[bool] = False  # it knows the classes of the whole study area
    needs_places: ClassVar[bool] = False  # it answers in ``_scores_at``
    tuning_grid: ClassVar[dict[str, list]] = {}  # the settings that tuning tries
    _captions: ClassVar[dict[str, str]] = {}
    _labels_poorly: ClassVar[bool] = False  # its scores rank places, but a half is no threshold

    @property
    def _task(self) -> Task:
        """Outside a run, a task that was left unset is presence-only."""
        task = getattr(self, "task", None)
        if task is None:
            return Task.PRESENCE_ONLY
        check_choice(self, task=list(Task))
        return Task(task)

    @property
    def _predicts_quantity(self) -> bool:
        return getattr(self, "task", None) == Task.QUANTITY

    @property
    def _scale(self) -> Scale:
        return "probability"

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        """``observed`` holds quantities, or positions in ``classes_``."""
        raise NotImplementedError

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        """Cells x outputs: the quantity, or the probability of each class (of two, the second)."""
        raise NotImplementedError

    def _scores_at(self, cells: np.ndarray, places: Places) -> np.ndarray:
        """As ``_scores``, for a method that ``needs_places``."""
        raise NotImplementedError

    def _answer(self, cells: np.ndarray, places: Places | None) -> np.ndarray:
        if not self.needs_places:
            return self._calibrated(self._scores(cells))
        if places is None:
            raise InputError(f"{type(self).__name__} needs the rows' places. Give them too.")
        return self._calibrated(self._scores_at(cells, places))

    def _calibrated(self, scores: np.ndarray) -> np.ndarray:
        return self._calibration.chance_at(scores) if self._calibration else scores

    def _unused_settings(self, layer: str, task: Task) -> dict[str, str]:
        """The settings that do nothing for this layer and task, each with the end of a sentence.

        A run refuses one that was given and does nothing for any layer. Only ``schema_`` is fitted.
        """
        return {}

    def _state(self) -> State:
        raise NotImplementedError

    def _restore(self, state: State) -> None:
        """Raises ValueError, KeyError, IndexError or TypeError if the state is not sound."""
        raise NotImplementedError

    def fit(self, X: Table, y: ArrayLike, context: Context | None = None) -> Self:
        """Learn from a table.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
            The layers' values. Class layers are pandas categoricals.
        y : array of shape (rows,)
            A quantity, a class, or 1 for a presence and 0 for background or absence.
        context : Context, default=None
            The rows' places and the study area. A run supplies it.

        Returns
        -------
        self
        """
        cells, observed = self._prepare(X, y, context)
        self._learn(cells, observed, context)
        self._calibration = None
        if context is not None and context.task == Task.PRESENCE_ABSENCE and self._scale == "rank":
            scores = self._answer(cells, context.places)[:, 0]
            self._calibration = Calibration.fit(observed, scores, is_balanced=False)
        return self

    def _prepare(
        self, X: Table, y: ArrayLike, context: Context | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take note of the table's columns and classes, and return it as ``_learn`` takes it."""
        schema = Schema.of(X)
        if self.counts_areas and context is not None and context.task.has_background:
            # Some classes are too small for any background row to fall in.
            areas = context.histograms
            classes = {name: areas[name].values.astype(int).tolist() for name in schema.classes}
            schema = replace(schema, classes=classes)
        self._set_schema(schema)
        cells = schema.cells(X)
        observed = column_or_1d(y, warn=True)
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

    def predict(self, X: Table, places: Places | None = None) -> np.ndarray:
        """Predict the quantity, or the likeliest class.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        places : Places, default=None
            Where the rows lie, for a method that needs to know.

        Returns
        -------
        ndarray of shape (rows,)
        """
        if self._predicts_quantity:
            return self._answer(self._cells(X), places)[:, 0]
        # A subclass's predict_proba may take X alone, as in scikit-learn.
        shares = self.predict_proba(X) if places is None else self.predict_proba(X, places)
        return self.classes_[shares.argmax(axis=1)]

    @available_if(lambda method: not method._predicts_quantity)
    def predict_proba(self, X: Table, places: Places | None = None) -> np.ndarray:
        """Predict each class's probability. With background for absences, it is a relative score.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        places : Places, default=None

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        cells = self._cells(X)
        if len(self.classes_) != 2:
            return self._answer(cells, places)
        both = np.empty((2, cells.shape[1]))
        for start in range(0, cells.shape[1], ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            part = np.ascontiguousarray(cells[:, rows])
            both[1, rows] = self._answer(part, places.take(rows) if places else None)[:, 0]
            np.subtract(1, both[1, rows], out=both[0, rows])
        return both.T

    def presence_scores(self, X: Table, places: Places | None = None) -> np.ndarray:
        """The second column of ``predict_proba``, without the cost of the first.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        places : Places, default=None

        Returns
        -------
        ndarray of shape (rows,)
        """
        return self._answer(self._cells(X), places)[:, 0]

    def score(self, X: Table, y: ArrayLike) -> float:
        """Score predictions as scikit-learn expects.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        y : array of shape (rows,)

        Returns
        -------
        float
            R² for a quantity, and otherwise accuracy.
        """
        measure = r2_score if self._predicts_quantity else accuracy_score
        return float(measure(y, self.predict(X)))

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        """Tables and charts for the report, on why the method says what it says.

        Parameters
        ----------
        classes : sequence of str
            The names of the response's classes, if it has any.
        held_out : DataFrame
            The columns ``observed`` and ``predicted``, from validation.

        Returns
        -------
        list of Exhibit
        """
        return []

    def map_captions(self) -> dict[str, str]:
        """Which of the method's further maps the report shows, and what it says of each.

        Returns
        -------
        dict of str to str
        """
        return self._captions

    def _for_layer(self, setting: object, name: str, usual: object) -> Any:
        """What the user gave for this layer, which is yet to be checked."""
        return for_each_layer(setting, self.schema_.names, usual)[name]

    def _cells(self, X: Table) -> np.ndarray:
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

    def _dump(self) -> State:
        classes = None if self._predicts_quantity else self.classes_.tolist()
        state = {"schema": self.schema_.to_state(), "classes": classes, **self._state()}
        return state | {"calibration": vars(self._calibration)} if self._calibration else state

    def _load(self, state: State) -> Self:
        self._set_schema(Schema.from_state(state["schema"]))
        if not self._predicts_quantity:
            self.classes_ = np.array(state["classes"])
        if "calibration" in state:
            self._calibration = Calibration(**state["calibration"])
        self._restore(state)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = self.allows_gaps
        if self._predicts_quantity:
            tags.estimator_type = "regressor"
            tags.regressor_tags = RegressorTags()
        else:
            tags.estimator_type = "classifier"
            tags.classifier_tags = ClassifierTags(poor_score=self._labels_poorly)
            tags.classifier_tags.multi_class = Task.CLASSES in self.tasks
        return tags
