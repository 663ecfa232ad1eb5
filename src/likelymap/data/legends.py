"""The names that a raster's file gives its classes."""

from xml.etree import ElementTree

import rasterio.shutil
from rasterio.io import DatasetReader, MemoryFile

from likelymap.data.names import plain

# GDAL's numbers for the type and the usage of an attribute table's field.
TEXT = "2"
NAME, LEAST, GREATEST, VALUE = "2", "3", "4", "5"
VALUE_FIELDS = ("value", "code", "gridcode", "id")


def read_legends(dataset: DatasetReader) -> dict[int, dict[int, str]]:
    """The bands with a legend or a table of values, and any names. Only a VRT copy shows them."""
    with MemoryFile(ext="vrt") as copy:
        rasterio.shutil.copy(dataset, copy.name, driver="VRT")
        description = ElementTree.fromstring(copy.read().decode(errors="replace"))
    legends = {}
    for number, band in enumerate(description.findall("VRTRasterBand"), 1):
        names = {code: name.text for code, name in enumerate(band.iter("Category")) if name.text}
        table = band.find("GDALRasterAttributeTable")
        if not names and table is not None:
            names = _from_table(table)
        if names or (table is not None and not _is_of_ranges(table)):
            legends[number] = names
    return legends


def _is_of_ranges(table: ElementTree.Element) -> bool:
    fields = table.findall("FieldDefn")
    usages, titles = ({plain(one.findtext(tag)) for one in fields} for tag in ("Usage", "Name"))
    return {LEAST, GREATEST} <= usages or {"min", "max"} <= titles


def _from_table(table: ElementTree.Element) -> dict[int, str]:
    fields = table.findall("FieldDefn")
    titles = [plain(field.findtext("Name")) for field in fields]
    kinds = [plain(field.findtext("Type")) for field in fields]
    usages = [plain(field.findtext("Usage")) for field in fields]
    rows = [[cell.text or "" for cell in row] for row in table.iter("Row")]
    if _is_of_ranges(table) or not rows or TEXT not in kinds:
        return {}
    columns = list(zip(*rows, strict=True))
    # A column of groups has fewer different words than the one that names the classes.
    worded = [place for place, kind in enumerate(kinds) if kind == TEXT]
    names = max(worded, key=lambda place: (usages[place] == NAME, len(set(columns[place]))))
    coded = [place for place, usage in enumerate(usages) if usage == VALUE]
    coded += [titles.index(title) for title in VALUE_FIELDS if title in titles]
    if coded := [place for place in coded if place not in worded]:
        codes = list(map(float, columns[coded[0]]))
    else:  # as in ERDAS's files, the rows count the codes
        first, step = float(table.get("Row0Min", 0)), float(table.get("BinSize", 1))
        codes = [first + step * row for row in range(len(rows))]
    pairs = zip(codes, columns[names], strict=True)
    return {int(code): name for code, name in pairs if name and code.is_integer()}
