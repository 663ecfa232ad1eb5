"""Methods and tables in the model file."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from likelymap.errors import InputError
from likelymap.methods.contract import Method, State
from likelymap.methods.registry import PACKAGE, STORED, method_class


def unsavable(estimator: BaseEstimator) -> InputError:
    return InputError(
        f"A {type(estimator).__name__} cannot be saved: a model file holds only data, so it takes "
        "likelymap's own methods and tree ensembles. The model still maps; refit it when needed."
    )


def stored_name(estimator: BaseEstimator) -> str | None:
    home = f"{type(estimator).__module__}.{type(estimator).__name__}"
    return next((name for name, place in STORED.items() if PACKAGE + place == home), None)


def method_to_state(estimator: BaseEstimator) -> State:
    name = stored_name(estimator)
    if name is None:
        raise unsavable(estimator)
    settings = estimator.get_params(deep=False)
    settings.pop("estimator", None)
    return {"name": name, "settings": settings, "fitted": estimator._dump()}


def method_from_state(state: State) -> Method:
    return method_class(state["name"])(**state["settings"])._load(state["fitted"])


def table_to_state(table: pd.DataFrame) -> list[State]:
    """Numbers become arrays; anything else becomes its labels and an array of positions."""
    columns = []
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append({"name": name, "values": column.to_numpy()})
        else:
            labels = column.astype("category").array
            stored = {"name": name, "values": labels.codes, "labels": labels.categories.tolist()}
            columns.append(stored | {"is_categorical": column.dtype == "category"})
    return columns


def table_from_state(columns: list[State]) -> pd.DataFrame:
    table = {}
    for column in columns:
        values = column["values"]
        if not isinstance(values, np.ndarray) or not isinstance(column["name"], str):
            raise TypeError("a table's column is not an array with a name")
        if "labels" in column:
            values = pd.Categorical.from_codes(values, column["labels"])
            values = values if column["is_categorical"] else np.asarray(values)
        table[column["name"]] = values
    return pd.DataFrame(table)
