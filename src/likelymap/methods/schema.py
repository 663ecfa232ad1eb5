"""The columns of a table, and how its classes become numbers."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from likelymap.errors import InputError, listing

type Table = pd.DataFrame | ArrayLike


@dataclass(frozen=True)
class Schema:
    """A training table's column names, and the classes that occur in each class column."""

    names: list[str]
    classes: dict[str, list]
    ordered: tuple[str, ...] = ()  # the class columns whose classes have an order
    is_named: bool = True

    @classmethod
    def of(cls, X: Table) -> Schema:
        if not isinstance(X, pd.DataFrame):
            width = check_array(X, ensure_all_finite=False).shape[1]
            return cls([f"x{index}" for index in range(width)], {}, is_named=False)
        if X.empty or X.columns.has_duplicates:
            raise InputError("The table needs at least one row, and columns with distinct names.")
        classes = {
            str(name): _classes_in(column)
            for name, column in X.items()
            if not pd.api.types.is_numeric_dtype(column)
        }
        ordered = [str(name) for name, kind in X.dtypes.items() if getattr(kind, "ordered", False)]
        is_named = all(isinstance(name, str) for name in X.columns)
        return cls(list(map(str, X.columns)), classes, tuple(ordered), is_named)

    def cells(self, X: Table, dtype: type = np.float32, owner: str = "the model") -> np.ndarray:
        """The table as layers x rows. A class is its position, -1 if unseen, NaN if missing."""
        if not isinstance(X, pd.DataFrame):
            array = check_array(X, ensure_all_finite=False)
            if array.shape[1] != len(self.names):
                raise InputError(
                    f"X has {array.shape[1]} features, but {owner} is expecting "
                    f"{len(self.names)} features as input."
                )
            X = pd.DataFrame(array, columns=self.names)
        names = list(map(str, X.columns))
        if not self.is_named and len(names) == len(self.names):
            names = self.names
        if missing := [name for name in self.names if name not in names]:
            raise InputError(f"The table lacks these columns: {listing(missing)}. Add them.")
        if names == self.names and not self.classes and all(X.dtypes == dtype):
            view = np.ascontiguousarray(X.to_numpy().T)  # no copy, for a table made from cells
            with suppress(ValueError):  # kernels only read it, but would copy one that is locked
                view.flags.writeable = True
            return view
        cells: np.ndarray = np.empty((len(self.names), len(X)), dtype)
        for name, row in zip(self.names, cells, strict=True):
            column = X.iloc[:, names.index(name)]
            if name not in self.classes:
                row[:] = column.to_numpy(dtype, na_value=np.nan)
                continue
            given = _as_categorical(column)
            positions = pd.Index(self.classes[name]).get_indexer(given.categories)
            is_in_order = np.array_equal(positions, np.arange(len(positions)))
            if is_in_order and given.codes.min(initial=0) >= 0:
                row[:] = given.codes
            else:
                np.append(positions, np.nan).astype(dtype).take(given.codes, out=row, mode="wrap")
        return cells

    def table(self, cells: np.ndarray) -> pd.DataFrame:
        """The reverse of ``cells``."""
        table = pd.DataFrame(cells.T, columns=self.names)
        for name, classes in self.classes.items():
            table[name] = pd.Categorical.from_codes(table[name].astype(int), classes)
        return table

    def to_state(self) -> dict[str, Any]:
        return {"names": self.names, "classes": self.classes, "ordered": list(self.ordered)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Schema:
        names = list(map(str, state["names"]))
        classes = {name: list(levels) for name, levels in dict(state["classes"]).items()}
        if not names or len(set(names)) < len(names) or not set(classes) <= set(names):
            raise ValueError("the layers' names are not sound")
        if not all(levels and len(set(levels)) == len(levels) for levels in classes.values()):
            raise ValueError("a layer's classes are not sound")
        return cls(names, classes, tuple(state["ordered"]))


def _as_categorical(column: pd.Series) -> pd.Categorical:
    return column.array if column.dtype == "category" else pd.Categorical(column)


def _classes_in(column: pd.Series) -> list[Hashable]:
    labels = _as_categorical(column)
    occurs = np.zeros(len(labels.categories) + 1, bool)
    occurs[labels.codes[:: max(1, len(labels) // 10_000)]] = True
    if not occurs[:-1].all():  # a glance usually finds them all
        occurs[labels.codes] = True
    return labels.categories[occurs[:-1]].tolist()


def _class_counts(schema: Schema) -> list[int]:
    return [len(schema.classes[name]) for name in schema.names if name in schema.classes]


@dataclass(frozen=True, eq=False)
class Encoding:
    """Replaces each class layer by columns of numbers, for learners that know no classes."""

    schema: Schema
    tables: list[np.ndarray]  # per class layer: columns x (an unseen class, then each class)

    def __post_init__(self) -> None:
        if [table.shape[1] - 1 for table in self.tables] != _class_counts(self.schema):
            raise ValueError("the class tables do not match the classes")

    @classmethod
    def one_hot(cls, schema: Schema) -> Encoding:
        """A 0/1 column for each class."""
        tables = [np.eye(count, count + 1, 1, np.float32) for count in _class_counts(schema)]
        return cls(schema, tables)

    @classmethod
    def by_response(cls, schema: Schema, cells: np.ndarray, targets: np.ndarray) -> Encoding:
        """Each class's mean target, so that one split can part any classes from the rest.

        Every class gets one extra row at the overall mean, which is also an unseen class's value.
        """
        tables = []
        for name, layer in zip(schema.names, cells, strict=True):
            if name in schema.classes:
                slots = layer.astype(int) + 1
                size = len(schema.classes[name]) + 1
                sums = [np.bincount(slots, target, size) + target.mean() for target in targets.T]
                tables.append((sums / (np.bincount(slots, minlength=size) + 1)).astype(np.float32))
        return cls(schema, tables)

    @property
    def width(self) -> int:
        return len(self.schema.names) + sum(len(table) - 1 for table in self.tables)

    def columns(self, cells: np.ndarray) -> np.ndarray:
        """Encoded columns x cells."""
        if not self.tables:
            return cells
        tables = iter(self.tables)
        parts = []
        for name, layer in zip(self.schema.names, cells, strict=True):
            if name in self.schema.classes:
                parts.append(next(tables).take(layer.astype(np.intp) + 1, axis=1))
            else:
                parts.append(layer[None])
        return np.concatenate(parts)
