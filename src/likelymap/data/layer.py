"""One layer: where its values come from, and what they stand for."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Literal

from likelymap.data.census import Census, Findings
from likelymap.data.grid import Grid
from likelymap.data.sources import FileSource, Source
from likelymap.notes import Note

type Component = Literal["northness", "eastness"]


class Meaning(StrEnum):
    QUANTITY = "quantity"
    CLASSES = "classes"
    DIRECTION = "direction"


@dataclass(frozen=True)
class Told:
    """What the user or a fitted model says of a layer, which goes before what its cells suggest."""

    meaning: Meaning | None = None
    nodata: tuple[float, ...] | None = None  # the user's code, or none of any kind
    trained_nodata: tuple[float, ...] = ()
    trained_real: tuple[float, ...] = ()  # look like codes, and were overruled in training
    had_sea: bool = False
    turn: float | None = None  # of a direction, if its range does not show


@dataclass(frozen=True)
class Hints:
    """What a file suggests of a layer, short of saying it."""

    aliases: tuple[str, ...] = ()  # other names that it goes by
    has_palette: bool = False  # of unrelated colours
    has_table: bool = False  # that counts the cells of each value, and names none
    is_picture: bool = False  # one colour of a photograph or a scan
    is_exact: bool = False  # likelymap wrote it, so it has no codes but those declared
    packing: tuple[float, float] | None = None  # a scale and offset that may have been applied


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
    has_sea: bool = False  # stored as 0, and outside the study area whatever the method
    turn: float | None = None  # of a direction: 360, or 2 pi
    component: Component | None = None  # of that direction, which is read in its place
    block: tuple[int, int] = (256, 256)  # the rows and columns that are stored together
    axes: tuple[str, str] = ("x", "y")  # what an xarray object called them
    notes: tuple[Note, ...] = ()
    hints: Hints = Hints()
    told: Told = Told()
    census: Census | None = None  # until the layer is judged, and then its findings
    findings: Findings | None = None
    first_name: str | None = None  # if it has been renamed

    def noted(self, code: str, text: str) -> Layer:
        return replace(self, notes=(*self.notes, Note(code, text)))

    def taken_for(self, name: str) -> Layer:
        """With a note that it stands for a model's layer of that name."""
        return self.noted("paired-layer", f"{self.name} was taken for {name}.")

    def renamed(self, name: str) -> Layer:
        return replace(self, name=name, first_name=self.given_name)

    @property
    def given_name(self) -> str:
        """What the user knows it as, and would call it in an option."""
        return self.first_name or self.name

    @property
    def origin(self) -> str:
        """Its file as GDAL knows it, or else its own name."""
        return self.source.name if isinstance(self.source, FileSource) else self.name

    @property
    def band(self) -> int:
        return self.source.band if isinstance(self.source, FileSource) else 1


def with_census(bands: Sequence[Layer], storage: Sequence[str]) -> list[Layer]:
    """The bands of one file, or one array, ready to be judged. ``storage`` has their types."""
    first = bands[0]
    sources, declared = [band.source for band in bands], [band.nodata for band in bands]
    census = Census(sources, first.grid, declared, storage[: len(bands)], first.block)
    return [replace(band, census=census) for band in bands]
