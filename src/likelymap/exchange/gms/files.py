"""The working files: reading layers, and replacing files whole."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from likelymap.errors import InputError
from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.variables import Variable
from likelymap.mapping.staging import replacing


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
    source = Input.of(find(variable.file_name, parameters.folder), "Make it with rasteriz.")
    return as_layer(source, parameters)
