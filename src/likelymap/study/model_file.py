"""The model file: a zip of one JSON document and the NumPy arrays that it points to."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from likelymap import __version__
from likelymap.errors import InputError
from likelymap.mapping.staging import Destination, replacing
from likelymap.methods.contract import State

FORMAT = "likelymap model"
FORMAT_VERSION = 1
DOCUMENT = "model.json"
ARRAY_KEY = "$array"
LARGEST_UNPACKED = 8 << 30

Built = TypeVar("Built")

# What a file that is cut short, or whose parts do not fit together, can raise.
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
)


def save_model_file(path: Path, state: State, overwrite: bool) -> None:
    Destination(path.parent, [path.name], overwrite)
    write_model_file(path, state)


def write_model_file(path: Path, state: State) -> None:
    with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # A ZipInfo carries a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        def store(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise InputError(
                    f"A model file cannot hold the setting {value!r}. Use plain values."
                )
            name, content = f"arrays/{len(archive.filelist)}.npy", io.BytesIO()
            np.save(content, np.ascontiguousarray(value), allow_pickle=False)
            add(name, content.getvalue())
            return {ARRAY_KEY: name}

        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
        add(DOCUMENT, json.dumps(header | state, default=store, indent=1).encode())


def read_model_file(path: Path, build: Callable[[State], Built]) -> Built:
    """Read the state and ``build`` something from it; any fault on the way is the file's."""
    if not path.is_file():
        raise InputError(
            f"The model file {path} does not exist. Name a model.likelymap from a run."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_UNPACKED:
                raise ValueError(f"it unpacks to over {LARGEST_UNPACKED >> 30} GB")
            document = archive.read(DOCUMENT)
            header = json.loads(document)
            if header["format"] != FORMAT:
                raise ValueError("it is of another format")
            if header["format_version"] <= FORMAT_VERSION:
                return build(json.loads(document, object_hook=lambda item: _fetch(archive, item)))
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or is not a likelymap model ({error}). "
            "Copy it again, or fit the model again."
        ) from None
    raise InputError(
        f"{path} is in a newer format ({header['format_version']}) than likelymap {__version__} "
        f"reads ({FORMAT_VERSION}). Upgrade likelymap."
    )


def _fetch(archive: zipfile.ZipFile, item: dict[str, Any]) -> Any:
    if list(item) != [ARRAY_KEY] or not isinstance(item[ARRAY_KEY], str):
        return item
    content = archive.read(item[ARRAY_KEY])
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or is_fortran:
        raise ValueError("an array holds something other than numbers")
    # Unlike np.load, this reserves no memory on the word of the header.
    array = np.frombuffer(content, dtype, math.prod(shape), stream.tell()).reshape(shape)
    return array.astype(dtype.newbyteorder("="))
