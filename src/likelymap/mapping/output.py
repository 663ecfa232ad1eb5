"""One map: how it follows from cells, how it is stored, and what is said of it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from likelymap.data.cells import Cells
from likelymap.data.names import Names, find_name, split_names

NO_CODE = 255


@dataclass(frozen=True)
class Veil:
    """What a report hatches: the cells where the values of some map pass a test."""

    map: str
    covers: Callable[[np.ndarray], np.ndarray]
    meaning: str


@dataclass(frozen=True)
class Output:
    """It is written as ``<name>.tif``. Its repr stands for the file's layout, in checkpoints."""

    name: str
    bands: Sequence[str]
    # A value for each cell, or cells x bands. None for a map that is written from an array.
    values: Callable[[Cells], ArrayLike] | None = field(default=None, repr=False)
    _: KW_ONLY
    storage: Literal["float32", "uint8"] = "float32"  # bytes are for flags and codes
    legend: Mapping[int, str] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    is_usual: bool = True  # the others are made only on request
    caption: str = ""  # a report shows the maps that have one
    title: str = ""  # by default, its name
    veil: Veil | None = field(default=None, repr=False)
    mark: float | None = None  # a value to mark on the colour scale
    count: Callable[[Cells], int] | None = field(default=None, repr=False)  # for the tally
    # Codes whose areas the tally counts too, though they are not written.
    grades: Callable[[Cells], np.ndarray] | None = field(default=None, repr=False)
    coded_bands: Sequence[str] = ()  # those that hold codes, in a map of floats with no legend
    # It measures the way to single training rows, so that even block means would give them away.
    locates_records: bool = False

    @property
    def file_name(self) -> str:
        return f"{self.name}.tif"

    @property
    def nodata(self) -> float:
        return NO_CODE if self.storage == "uint8" else np.nan

    @property
    def file_tags(self) -> dict[str, str]:
        return {f"CLASS_{code}": label for code, label in self.legend.items()} | dict(self.tags)

    def is_coded(self, band: int = 0) -> bool:
        """Whether a band's values are codes, which cannot be averaged."""
        return self.storage == "uint8" or bool(self.legend) or self.bands[band] in self.coded_bands

    def at(self, cells: Cells) -> np.ndarray:
        assert self.values, f"{self.name} is not worked out from cells"
        return np.asarray(self.values(cells))


def choose_outputs(offered: Sequence[Output], wanted: Names) -> list[Output]:
    """The maps that are named, among which may be "usual", the default, or "all"."""
    choices = [*(output.name for output in offered), "usual", "all"]
    names = {find_name(name, choices, "map", "these results") for name in split_names(wanted)}
    if "all" in names:
        return list(offered)
    takes_usual = not names or "usual" in names
    return [one for one in offered if one.name in names or (takes_usual and one.is_usual)]
