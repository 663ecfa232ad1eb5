"""Tables in the model file."""

import numpy as np
import pandas as pd

from likelymap.methods.contract import State


def table_to_state(table: pd.DataFrame) -> list[State]:
    """Numbers become arrays; anything else becomes its labels and an array of positions."""
    columns = []
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns.append({"name": name, "values": column.to_numpy()})
        else:
            labels = column.astype("category").array
            columns.append(
                {
                    "name": name,
                    "values": labels.codes,
                    "labels": labels.categories.tolist(),
                    "is_categorical": column.dtype == "category",
                }
            )
    return columns


def table_from_state(columns: list[State]) -> pd.DataFrame:
    table = {}
    for column in columns:
        values = column["values"]
        if "labels" in column:
            values = pd.Categorical.from_codes(values, column["labels"])
            values = values if column["is_categorical"] else np.asarray(values)
        table[column["name"]] = values
    return pd.DataFrame(table)
