"""What is known about one layer before its cells are read."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from likelymap.data.grid import Grid


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    source: Any  # the name that GDAL opens, or a two-dimensional xarray object
    grid: Grid
    band: int = 1
    files: tuple[Path, ...] = ()
    nodata: tuple[float, ...] = ()  # as stored, before scale and offset
    overruled: tuple[float, ...] | None = None  # the file's own, if the user gave ``nodata``
    has_mask: bool = False  # a mask or alpha band says where the data are
    scale: float = 1.0
    offset: float = 0.0
    is_categorical: bool = False
    class_names: dict[int, str] = field(default_factory=dict)
    recoding: dict[int, int] = field(default_factory=dict)  # from stored class codes to a model's
    has_few_values: bool = False  # whole numbers that may be class codes, so never averaged
    block: tuple[int, int] = (256, 256)  # the rows and columns that are stored together
    axes: tuple[str, str] = ("x", "y")  # what an xarray object called them
    repaired: Path | None = None  # a copy to read instead
    notes: tuple[str, ...] = ()
