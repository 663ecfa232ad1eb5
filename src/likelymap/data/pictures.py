"""What a raster's colours say: a palette of classes, or a picture of a map."""

from dataclasses import replace

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from likelymap.data.layer import Layer, with_census
from likelymap.data.sources import FileSource
from likelymap.data.virtual_rasters import colour_codes
from likelymap.notes import Note

COLOURS = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
# In a ramp, of at least so many colours, most differ from the next by less than this.
SHORTEST_RAMP = 16
RAMP_STEP = 20


def has_class_palette(dataset: DatasetReader, band: int) -> bool:
    """A quantity such as tree cover can have a palette too, but that is a ramp."""
    if dataset.colorinterp[band - 1] != ColorInterp.palette:
        return False
    colours = np.array(list(dataset.colormap(band).values()))[:, :3]
    steps = np.abs(np.diff(colours, axis=0)).max(axis=1)
    steps = steps[steps > 0]  # entries that are not used are all alike
    return len(steps) < SHORTEST_RAMP or bool(np.median(steps) > RAMP_STEP)


def is_in_colour(dataset: DatasetReader) -> bool:
    """GDAL calls any three bands of bytes red, green and blue, so ones with names are layers."""
    names = {(name or "").lower() for name in dataset.descriptions}
    is_unnamed = names <= {"", "red", "green", "blue", "alpha", "band_1", "band_2", "band_3"}
    kinds = dataset.colorinterp
    has_no_more = kinds[3:] in ((), (ColorInterp.alpha,))
    return kinds[:3] == COLOURS and has_no_more and set(dataset.dtypes) == {"uint8"} and is_unnamed


def as_picture(bands: list[Layer], name: str) -> list[Layer]:
    """One class layer if it has few colours, as a drawn map does. Any other is refused if used."""
    first = bands[0]
    files = [band.source for band in bands if isinstance(band.source, FileSource)]
    source = replace(files[0], stand_in=colour_codes(files, first.grid))
    # The code for no data is in every band, or the cell is just a colour with none of one.
    nodata = tuple(code * 0x010101 for code in first.nodata)
    hints = replace(first.hints, aliases=(name,), is_exact=True)
    drawn = replace(first, name=name, source=source, nodata=nodata, hints=hints)
    (drawn,) = with_census([drawn], ["float32"])
    assert drawn.census
    colours = drawn.census.findings([drawn.grid.whole])[0].values
    if colours is None:
        return [replace(band, hints=replace(band.hints, is_picture=True)) for band in bands]
    text = (
        f"{name} is a colour picture, and each of its {len(colours)} colours was taken as a class."
    )
    legend = {int(colour): f"#{int(colour):06x}" for colour in colours}
    notes = (*first.notes, Note("picture", text))
    return [replace(drawn, is_categorical=True, class_names=legend, notes=notes)]
