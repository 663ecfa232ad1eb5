"""What is known about one layer before its cells are read."""

from dataclasses import dataclass, field
from pathlib import Path

from likelymap.data.grid import Grid
from likelymap.data.sources import FileSource, Source
from likelymap.notes import Note


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    source: Source
    grid: Grid
    files: tuple[Path, ...] = ()
    nodata: tuple[float, ...] = ()  # as stored, before scale and offset
    overruled: tuple[float, ...] | None = None  # the file's own, if the user gave ``nodata``
    scale: float = 1.0
    offset: float = 0.0
    is_categorical: bool = False
    class_names: dict[int, str] = field(default_factory=dict)
    recoding: dict[int, int] = field(default_factory=dict)  # from stored class codes to a model's
    has_few_values: bool = False  # whole numbers that may be class codes, so never averaged
    block: tuple[int, int] = (256, 256)  # the rows and columns that are stored together
    axes: tuple[str, str] = ("x", "y")  # what an xarray object called them
    notes: tuple[Note, ...] = ()

    @property
    def origin(self) -> str:
        """Its file as GDAL knows it, or else its own name."""
        return self.source.name if isinstance(self.source, FileSource) else self.name

    @property
    def band(self) -> int:
        return self.source.band if isinstance(self.source, FileSource) else 1
