"""Dinamica EGO's weights, matrices and patch tables, as plain DataFrames.

Columns with other names than the usual are matched by position, since versions spell them apart.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from likelymap.data.formats import TABLE_SUFFIXES, format_of
from likelymap.errors import InputError
from likelymap.exchange.dinamica_tables import numbered_lines, numbered_table, refusal
from likelymap.exchange.dinamica_tables import read_dinamica_table as read_dinamica_table
from likelymap.exchange.dinamica_tables import write_dinamica_table as write_dinamica_table

# Our name for each column, and Dinamica's.
TRANSITION = {"from": "From*", "to": "To*"}
MATRIX = TRANSITION | {"rate": "Rate"}
SHARES = TRANSITION | {"share": "Percent"}
PATCHES = TRANSITION | {
    "mean_size": "Mean_Patch_Size",
    "size_variance": "Patch_Size_Variance",
    "isometry": "Patch_Isometry",
}
WEIGHTS = TRANSITION | {
    "variable": "Variable*",
    "low": "Range_Lower_Limit*",
    "high": "Range_Upper_Limit*",
    "weight": "Weight",
}
GROUP = ["from", "to", "variable"]
# The columns that cannot be negative, and the most that each can be.
LARGEST = {"rate": 1, "share": 1, "mean_size": np.inf, "size_variance": np.inf, "isometry": np.inf}
REPORT_WIDTH = 10
# Dinamica's files hold no infinities, so an open range ends at the largest value of a layer.
FARTHEST = float(np.finfo(np.float32).max)


def read_weights(path: str | Path) -> pd.DataFrame:
    """Read weights of evidence from a .dcf, a weights CSV or a weights report.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        ``from, to, variable, low, high, weight``. A range includes ``low`` but not ``high``; class
        v is the range v to v + 1. In a CSV without upper limits, each range ends where the next
        starts, and the last is open.

    Examples
    --------
    >>> _ = Path("weights.dcf").write_text(":map/slope 0:5 5:9\\n1,2 0.7 -0.2")
    >>> read_weights("weights.dcf").iloc[0].to_dict()
    {'from': 1, 'to': 2, 'variable': 'map/slope', 'low': 0.0, 'high': 5.0, 'weight': 0.7}
    """
    is_table = format_of(str(path)) in {".zip", *TABLE_SUFFIXES} - {".txt", ".dat"}
    table = _in_order(numbered_table(path), WEIGHTS) if is_table else _read_blocks(path)
    if table.shape[1] == REPORT_WIDTH:
        table = table.iloc[:, [0, 1, 2, 3, 4, 7]]
    is_open = table.shape[1] == len(WEIGHTS) - 1
    table = _checked(table, [name for name in WEIGHTS if name != "high" or not is_open], path)
    if is_open:
        table.insert(4, "high", table.groupby(GROUP)["low"].shift(-1, fill_value=np.inf))
    overlaps = table["low"] < table.groupby(GROUP)["high"].shift()
    is_wrong = overlaps | (table["high"] <= table["low"])
    problem = "a variable's ranges must rise and not overlap. Sort them, and remove repeats"
    _refuse_any(is_wrong, path, problem)
    return table.reset_index(drop=True)


def write_weights(table: pd.DataFrame, path: str | Path) -> None:
    """Write weights of evidence: as CSV if the name ends so, or else as .dcf.

    Parameters
    ----------
    table : DataFrame
        As from :func:`read_weights`.
    path : str or Path

    Examples
    --------
    >>> row = {"from": 1, "to": 2, "variable": "map/slope", "low": 0, "high": 5, "weight": 0.7}
    >>> write_weights(pd.DataFrame([row]), "weights.dcf")
    >>> Path("weights.dcf").read_text().split()
    [':map/slope', '0:5', '1,2', '0.7']
    """
    # Dinamica needs each variable's rows together, and rising.
    order = np.lexsort([table["low"], table.groupby(GROUP, sort=False).ngroup()])
    table = table.iloc[order]
    table = table.assign(**{end: table[end].clip(-FARTHEST, FARTHEST) for end in ("low", "high")})
    if Path(path).suffix.lower() == ".csv":
        _write(table, WEIGHTS, path)
        return
    blocks = []
    for (start, end, variable), rows in table.groupby(GROUP, sort=False):
        ranges = rows["low"].map(_text) + ":" + rows["high"].map(_text)
        blocks.append("    ".join([f":{variable}", *ranges]) + "\n")
        blocks.append("    ".join([f"{start:.0f},{end:.0f}", *map(_text, rows["weight"])]) + "\n\n")
    Path(path).write_text("".join(blocks), encoding="utf-8", newline="\n")


def read_matrix(path: str | Path) -> pd.DataFrame:
    """Read a transition matrix, even of the old form whose key 1.002 means class 1 to class 2.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        ``from, to, rate``.

    Examples
    --------
    >>> _ = Path("matrix.csv").write_text("Key, Value\\n1.002, 0.1")
    >>> read_matrix("matrix.csv").to_dict("records")
    [{'from': 1, 'to': 2, 'rate': 0.1}]
    """
    table = numbered_table(path)
    if table.shape[1] == 2:
        table = _checked(table, ["key", "rate"], path)
        keys = 1000 * table["key"]
        is_wrong = ((keys - keys.round()).abs() > 0.01) | (keys.round() % 1000 == 0).all()
        problem = "give the columns From, To and Rate, or keys such as 1.002 for class 1 to class 2"
        _refuse_any(is_wrong, path, problem)
        start, end = divmod(keys.round(), 1000)
        table = pd.DataFrame({"from": start, "to": end, "rate": table["rate"]})
    return _by_transition(table, MATRIX, path)


def write_matrix(table: pd.DataFrame, path: str | Path) -> None:
    """Write a transition matrix, leaving out the diagonal and zero rates as Dinamica does.

    Parameters
    ----------
    table : DataFrame
        As from :func:`read_matrix`.
    path : str or Path

    Examples
    --------
    >>> write_matrix(pd.DataFrame({"from": 1, "to": [1, 2], "rate": [0.9, 0.1]}), "matrix.csv")
    >>> Path("matrix.csv").read_text().split()
    ['From*,To*,Rate', '1,2,0.1']
    """
    _write(table[(table["from"] != table["to"]) & (table["rate"] != 0)], MATRIX, path)


def read_patches(path: str | Path) -> pd.DataFrame:
    """Read the expander's or the patcher's parameters.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        ``from, to, mean_size, size_variance, isometry``, with sizes in hectares.

    Examples
    --------
    >>> _ = Path("patches.csv").write_text("From*, To*, Mean, Variance, Isometry\\n1, 2, 8, 3, 1")
    >>> read_patches("patches.csv").to_dict("records")
    [{'from': 1, 'to': 2, 'mean_size': 8.0, 'size_variance': 3.0, 'isometry': 1.0}]
    """
    return _by_transition(numbered_table(path), PATCHES, path)


def write_patches(table: pd.DataFrame, path: str | Path) -> None:
    """Write the expander's or the patcher's parameters.

    Parameters
    ----------
    table : DataFrame
        As from :func:`read_patches`.
    path : str or Path

    Examples
    --------
    >>> row = {"from": 1, "to": 2, "mean_size": 8, "size_variance": 3, "isometry": 1}
    >>> write_patches(pd.DataFrame([row]), "patches.csv")
    >>> Path("patches.csv").read_text().split()
    ['From*,To*,Mean_Patch_Size,Patch_Size_Variance,Patch_Isometry', '1,2,8,3,1']
    """
    _write(table, PATCHES, path)


def read_expander_shares(path: str | Path) -> pd.DataFrame:
    """Read how much of each transition grows from existing edges.

    Parameters
    ----------
    path : str or Path

    Returns
    -------
    DataFrame
        ``from, to, share``, with shares from 0 to 1.

    Examples
    --------
    >>> _ = Path("shares.csv").write_text("From*, To*, Percent\\n1, 2, 0.4")
    >>> read_expander_shares("shares.csv").to_dict("records")
    [{'from': 1, 'to': 2, 'share': 0.4}]
    """
    return _by_transition(numbered_table(path), SHARES, path)


def write_expander_shares(table: pd.DataFrame, path: str | Path) -> None:
    """Write how much of each transition grows from existing edges.

    Parameters
    ----------
    table : DataFrame
        As from :func:`read_expander_shares`.
    path : str or Path

    Examples
    --------
    >>> write_expander_shares(pd.DataFrame([{"from": 1, "to": 2, "share": 0.4}]), "shares.csv")
    >>> Path("shares.csv").read_text().split()
    ['From*,To*,Percent', '1,2,0.4']
    """
    _write(table, SHARES, path)


def _read_blocks(path: str | Path) -> pd.DataFrame:
    rows: list[list[str]] = []
    numbers: list[int] = []
    lines = iter(numbered_lines(path))
    for line, text in lines:
        heading = re.fullmatch(r":([^:]+?)((?:\s+[^\s:]+:[^\s:]+)+)", text)
        if heading is None:
            problem = "expected a variable and its ranges, as in :map/slope 0:5 5:9"
            raise refusal(path, line, problem)
        ranges = [pair.split(":") for pair in heading[2].split()]
        limits = pd.DataFrame(ranges, [line] * len(ranges))
        _checked(limits, ["low", "high"], path)
        line, text = next(lines, (line + 1, ""))
        values = re.fullmatch(r"(-?\d+)\s*,\s*(-?\d+)\s+(.*)", text)
        if values is None or len(values[3].split()) != len(ranges):
            problem = f"expected a transition such as 1,2 and then {len(ranges)} weights"
            raise refusal(path, line, problem)
        for pair, weight in zip(ranges, values[3].split(), strict=True):
            rows.append([values[1], values[2], heading[1], *pair, weight])
            numbers.append(line)
    if not rows:
        raise InputError(f"{path} is empty. Export the weights from Dinamica again.")
    return pd.DataFrame(rows, numbers)


def _by_transition(table: pd.DataFrame, columns: dict[str, str], path: str | Path) -> pd.DataFrame:
    table = _checked(_in_order(table, columns), list(columns), path)
    _refuse_any(table.duplicated(["from", "to"]), path, "this transition is repeated. Keep one row")
    return table.reset_index(drop=True)


def _in_order(table: pd.DataFrame, columns: dict[str, str]) -> pd.DataFrame:
    """Columns that all bear Dinamica's names go by those, so that moving one cannot mislead."""
    usual = [name.rstrip("*").lower() for name in columns.values()]
    found = [str(name).rstrip("*").lower() for name in table.columns]
    if not set(found) <= set(usual):
        return table
    return table.iloc[:, np.argsort([usual.index(name) for name in found])]


def _checked(table: pd.DataFrame, names: Sequence[str], path: str | Path) -> pd.DataFrame:
    """The table under our names, with every number possible for its column."""
    if table.shape[1] != len(names):
        problem = f"there are {table.shape[1]} columns, where {', '.join(names)} were expected"
        raise refusal(path, 1, f"{problem}. Check that it is the right file")
    if table.empty:
        raise InputError(f"{path} has column names but no rows. Export the table again.")
    columns = {}
    for name, (_, column) in zip(names, table.items(), strict=True):
        if name == "variable":
            columns[name] = np.array(column.tolist(), str)
        else:
            numbers = [_number(value, name, path, line) for line, value in column.items()]
            columns[name] = np.array(numbers, int if name in TRANSITION else float)
    return pd.DataFrame(columns, table.index)


def _number(value: str | float, name: str, path: str | Path, line: int) -> float:
    try:
        number = float(value)
    except ValueError:
        number = np.nan
    if name in TRANSITION:
        is_possible = number.is_integer() and abs(number) < 1 << 31
        wanted = "a class code"
    elif name in LARGEST:
        is_possible = 0 <= number <= min(LARGEST[name], FARTHEST)
        wanted = "a number from 0 to 1" if LARGEST[name] == 1 else "a number of 0 or more"
    else:
        is_possible = np.isfinite(number)
        wanted = "a finite number"
    if not is_possible:
        raise refusal(path, line, f"'{name}' must be {wanted}, not '{value}'. Correct it")
    return number


def _refuse_any(is_wrong: pd.Series, path: str | Path, problem: str) -> None:
    if is_wrong.any():
        raise refusal(path, is_wrong.index[is_wrong][0], problem)


def _write(table: pd.DataFrame, columns: dict[str, str], path: str | Path) -> None:
    chosen = table[list(columns)].astype(dict.fromkeys(TRANSITION, int))
    write_dinamica_table(chosen.rename(columns=columns), path)


def _text(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
