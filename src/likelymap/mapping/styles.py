"""The style file that QGIS loads with a map of the same name."""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from likelymap.mapping.colour_scale import ColourScale
from likelymap.mapping.palettes import class_colours, mixed_colours, palette_for

OWN_MARK = "likelymap"
SEAL_START = b"<!-- crc32 "  # a style ends in its checksum, which shows an edit made by hand
# ElementTree writes these as they are, and no XML reader accepts them.
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def legend_of(tags: Mapping[str, str]) -> dict[int, str]:
    return {int(key[6:]): label for key, label in tags.items() if key.startswith("CLASS_")}


def write_style(
    path: Path, name: str, tags: Mapping[str, str], values: np.ndarray, is_coded: bool
) -> None:
    """``values`` is a sample of the first band, with NaN for no data."""
    root = Element("qgis", version="3.22.0", styleCategories="Symbology", author=OWN_MARK)
    renderer = SubElement(SubElement(root, "pipe"), "rasterrenderer", band="1", opacity="1")
    legend = legend_of(tags)
    if is_coded and not legend:
        seen = values[np.isfinite(values)]
        legend = {int(code): str(int(code)) for code in np.union1d(seen, [0, 1])}
    if legend:
        renderer.set("type", "paletted")
        palette = SubElement(renderer, "colorPalette")
        for code, colour in zip(legend, class_colours(list(legend)), strict=True):
            _add_colour(palette, "paletteEntry", code, legend[code], colour)
    else:
        scale = ColourScale.of(values)
        steps = scale.stops.tolist()
        colours = mixed_colours(palette_for(name), np.linspace(0, 1, len(steps)))
        low = repr(steps[0])
        high = repr(steps[-1])
        renderer.set("type", "singlebandpseudocolor")
        renderer.attrib.update(classificationMin=low, classificationMax=high)
        ramp = SubElement(SubElement(renderer, "rastershader"), "colorrampshader")
        ramp.attrib.update(colorRampType="INTERPOLATED", minimumValue=low, maximumValue=high)
        for step, colour in zip(steps, colours, strict=True):
            _add_colour(ramp, "item", step, f"{step:.{scale.digits}g}", colour)
    text = NOT_XML.sub("?", tostring(root, encoding="unicode"))
    content = f"<!DOCTYPE qgis>\n{text}".encode()
    path.write_bytes(content + _seal(content))


def _add_colour(parent: Element, tag: str, value: float, label: str, colour: str) -> None:
    SubElement(parent, tag, value=repr(value), label=label, color=colour, alpha="255")


def is_own_style(path: Path) -> bool:
    """QGIS drops the mark when a user saves their own style under the name."""
    return f'author="{OWN_MARK}"'.encode() in path.read_bytes()[:200]


def is_unchanged_style(path: Path) -> bool | None:
    """For a style of ours. None if it has no checksum."""
    content, start, rest = path.read_bytes().rpartition(SEAL_START)
    return start + rest == _seal(content) if start else None


def _seal(content: bytes) -> bytes:
    return SEAL_START + b"%08x -->" % zlib.crc32(content)
