"""Tables and charts for a report, as plain values. Importing this costs nothing."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Chart:
    """A table's columns as "lines" or "points" over its index, or as "bars" for its rows."""

    table: pd.DataFrame
    axis: str
    kind: str = "lines"
    margins: np.ndarray | None = None  # half of each bar's interval


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A section of a report: a table or a chart to show, and tables to save as CSV."""

    title: str
    text: str
    shown: pd.DataFrame | None = None
    files: dict[str, pd.DataFrame] = field(default_factory=dict)
    chart: Chart | None = None
    # Rules and counts by layer value can lead to one record's cell, so by default it may not be.
    is_safe_to_send: bool = False
