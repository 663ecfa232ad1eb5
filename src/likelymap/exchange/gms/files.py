"""The working files: reading layers, and replacing files whole."""

import zlib
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from likelymap.errors import InputError
from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.ranges import check_ranges, ranges_note
from likelymap.exchange.gms.variables import Variable
from likelymap.mapping.staging import replacing

RANGE_SUFFIX = ".range"


def find(name: str | Path, folder: Path | None) -> Path:
    """A file in the working directory, or failing that in the data directory."""
    return Path(name) if folder is None or Path(name).exists() else folder / name


def replace_files(contents: Mapping[str, bytes]) -> None:
    with ExitStack() as unfinished:
        for name, content in contents.items():
            unfinished.enter_context(replacing(Path(name))).write_bytes(content)


def as_layer(source: Input, parameters: Parameters) -> np.ndarray:
    if len(source.content) != parameters.size:
        raise InputError(
            f"{source.name} holds {len(source.content):,} bytes, and a layer of "
            f"{parameters.columns.count} x {parameters.rows.count} cells needs "
            f"{parameters.size:,}. Check Columns and Rows, and the step that made it."
        )
    return np.frombuffer(source.content, np.uint8)


def read_layer(variable: Variable, parameters: Parameters) -> np.ndarray:
    path = find(variable.file_name, parameters.folder)
    source = Input.of(path, "Make it with rasteriz.")
    if path.with_suffix(RANGE_SUFFIX).is_file():
        note = Input.of(path.with_suffix(RANGE_SUFFIX))
        # Another program may have replaced the layer, and left our note behind.
        if _layer_mark(source.content) in (line.text for line in note.comments()):
            check_ranges(note, [variable])
    return as_layer(source, parameters)


def layer_files(variable: Variable, layer: np.ndarray) -> dict[str, bytes]:
    """A layer has no header, so its range is noted in a file beside it."""
    content = layer.tobytes()
    note = f"{ranges_note([variable])}{_layer_mark(content)}\n"
    return {variable.file_name: content, variable.file_name + RANGE_SUFFIX: note.encode()}


def _layer_mark(content: bytes) -> str:
    return f"# in the layer with the CRC-32 {zlib.crc32(content):08x}"
