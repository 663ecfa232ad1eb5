"""Point coverages, gathered into layers."""

import numpy as np
import pandas as pd

from likelymap.errors import InputError
from likelymap.exchange.gms.files import layer_files, replace_files
from likelymap.exchange.gms.lines import Input, Numbers
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.variables import HIGHEST, LOWEST, REAL, SPECIES, Variable


def rasterize_points(source: Input, parameters: Parameters, variables: list[Variable]) -> list[str]:
    """Write a layer for each variable, and return what there is to say."""
    table = Numbers.table(source)
    if table.values.shape[1] == 2 and variables[0].kind == SPECIES:  # places alone are presences
        table = Numbers(table.source, np.insert(table.values, 2, 1, axis=1), table.lines)
    last = variables[-1]
    table.refuse(
        table.values.shape[1] < last.index + 3,
        f"{last.name} should be in column {last.index + 3}, and the row is shorter. Add it.",
    )
    table.refuse(np.isnan(table.values[:, :2]).any(axis=1), "x or y is missing. Drop the row.")
    columns = parameters.columns.cells(table.values[:, 0])
    rows = parameters.rows.cells(table.values[:, 1])
    is_inside = (columns >= 0) & (rows >= 0)
    if not is_inside.any():
        raise InputError(
            f"No point of {source.name} lies on the grid. Check Columns and Rows, and that x "
            "comes before y."
        )
    cells = rows * parameters.columns.count + columns

    lines = [f"Points read: {len(cells):,}, of which {np.sum(~is_inside):,} lie off the grid"]
    layers: dict[str, bytes] = {}
    for variable in variables:
        values = variable.checked(table.column(variable.index + 2), parameters.missing)
        points = pd.DataFrame({"cell": cells, "value": values})[is_inside].dropna()
        gathered = _gather(points, variable.kind)
        layer = np.zeros(parameters.size, np.uint8)
        layer[gathered.index] = variable.to_bytes(gathered.to_numpy())
        layers |= layer_files(variable, layer)
        lines.append(describe_layer(variable, layer))
    replace_files(layers)
    return lines


def describe_layer(variable: Variable, layer: np.ndarray) -> str:
    text = f"{variable.file_name} ({variable.name}): {np.count_nonzero(layer):,} cells with a value"
    if variable.kind == SPECIES:
        text += f". Presences {np.sum(layer == HIGHEST):,} Absences {np.sum(layer == LOWEST):,}"
    return text


def _gather(points: pd.DataFrame, kind: str) -> pd.Series:
    """One value for each cell that has points."""
    if kind in (SPECIES, REAL):
        return points.groupby("cell")["value"].agg("max" if kind == SPECIES else "mean")
    counts = points.groupby(["cell", "value"]).size().sort_values(ascending=False, kind="stable")
    return counts.index.to_frame(index=False).groupby("cell")["value"].first()
