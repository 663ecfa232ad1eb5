"""The model file: a zip of one JSON document and the NumPy arrays that it points to."""

import io
import json
import math
import zipfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
from affine import Affine
from msgspec import Meta
from pyproj import CRS

from likelymap.data.grid import Grid, read_crs
from likelymap.errors import InputError
from likelymap.mapping.staging import Destination, replacing
from likelymap.methods.contract import State
from likelymap.methods.schema import Schema
from likelymap.model.migrations import MIGRATIONS
from likelymap.options import FitOptions
from likelymap.recipes import as_plain_setting
from likelymap.summary import LayersSummary, Number, checked
from likelymap.version import __version__

FORMAT = "likelymap model"
FORMAT_VERSION = 2
DOCUMENT = "model.json"
ARRAY_KEY = "$array"
LARGEST_UNPACKED = 8 << 30
LARGEST_DOCUMENT = 256 << 20

Side = Annotated[int, Meta(ge=1, lt=1 << 31)]


def save_model_file(path: Path, state: State, overwrite: bool) -> None:
    Destination(path.parent, [path.name], overwrite)
    # How to repeat the run names the user's files, which a shared model should not.
    summary = {key: value for key, value in state["summary"].items() if key != "repeat"}
    write_model_file(path, state | {"summary": summary})


def write_model_file(path: Path, state: State) -> None:
    with replacing(path) as unfinished, zipfile.ZipFile(unfinished, "w") as archive:

        def add(name: str, content: bytes) -> None:
            # A ZipInfo carries a fixed date, so the same model always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

        def store(value: object) -> object:
            if isinstance(value, FitOptions):
                return as_plain_setting(value)
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise InputError(
                    f"A model file cannot hold the setting {value!r}. Use plain values."
                )
            name = f"arrays/{len(archive.filelist)}.npy"
            content = io.BytesIO()
            np.save(content, np.ascontiguousarray(value), allow_pickle=False)
            add(name, content.getvalue())
            return {ARRAY_KEY: name}

        header = {"format": FORMAT, "format_version": FORMAT_VERSION, "written_by": __version__}
        add(DOCUMENT, json.dumps(header | state, default=store, indent=1).encode())


def read_model_file[Built](path: Path, build: Callable[[State], Built]) -> Built:
    """Read the state and ``build`` something from it; any fault on the way is the file's."""
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist. Name a run's model.likelymap.")
    try:
        # Absurd numbers overflow on their way to being refused.
        with zipfile.ZipFile(path) as archive, np.errstate(all="ignore"):
            _check_sizes(archive)
            document = archive.read(DOCUMENT)
            header = json.loads(document)
            if header["format"] != FORMAT:
                raise ValueError("it is of another format")
            if header["format_version"] <= FORMAT_VERSION:
                fetch = partial(_fetch, archive, set(archive.namelist()))
                state = json.loads(document, object_hook=fetch)
                for earlier in range(header["format_version"], FORMAT_VERSION):
                    state = MIGRATIONS[earlier](state)
                return build(state)
    except Exception as error:  # each library has its own errors for parts that do not fit
        raise InputError(
            f"{path} is damaged, or is not a likelymap model ({error}). "
            "Copy it again, or fit the model again."
        ) from None
    raise InputError(
        f"{path} is in a newer format ({header['format_version']}) than likelymap {__version__} "
        f"reads ({FORMAT_VERSION}). Upgrade likelymap."
    )


def _check_sizes(archive: zipfile.ZipFile) -> None:
    members = archive.infolist()
    if sum(member.file_size for member in members) > LARGEST_UNPACKED:
        raise ValueError(f"it unpacks to over {LARGEST_UNPACKED >> 30} GB, which is the limit")
    if archive.getinfo(DOCUMENT).file_size > LARGEST_DOCUMENT:
        raise ValueError(f"its text is over {LARGEST_DOCUMENT >> 20} MB, which is the limit")
    # Python unpacks the other kinds whole, whatever size they declare.
    if {member.compress_type for member in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is compressed in an unusual way")


def _fetch(archive: zipfile.ZipFile, unread: set[str], item: State) -> State | np.ndarray:
    if list(item) != [ARRAY_KEY] or not isinstance(item[ARRAY_KEY], str):
        return item
    unread.remove(item[ARRAY_KEY])  # one array, read many times, would get round the limit
    content = archive.read(item[ARRAY_KEY])
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in "biuf" or is_fortran:
        raise ValueError("an array holds something other than numbers")
    # Unlike np.load, this reserves no memory on the word of the header.
    array = np.frombuffer(content, dtype, math.prod(shape), stream.tell()).reshape(shape)
    return array.astype(dtype.newbyteorder("="))


def check_layers(summary: LayersSummary, schemas: Iterable[Schema]) -> None:
    """Each part of a model must take only the summary's layers, and the same as classes."""
    if len(set(summary["layers"])) < len(summary["layers"]):
        raise ValueError("it names a layer twice")
    if probes := summary["training_area"].get("probes"):
        read_crs(probes["crs"])
        if {len(probes["y"]), *map(len, probes["values"].values())} != {len(probes["x"])}:
            raise ValueError("its layers' values at random cells are not all there")
    for schema in schemas:
        names = set(schema.names)
        if names - set(summary["layers"]) or set(schema.classes) != names & set(
            summary["categorical"]
        ):
            raise ValueError("its parts name different layers")
        checked(schema.classes, dict[str, list[Number]], "classes")


def grid_to_state(grid: Grid) -> State:
    crs = grid.crs.to_wkt() if grid.crs else None
    return {"transform": grid.transform[:6], "width": grid.width, "height": grid.height, "crs": crs}


def grid_from_state(state: State) -> Grid:
    transform = Affine(*checked(state["transform"], list[float], "transform"))
    width, height = checked([state["width"], state["height"]], list[Side], "grid")
    if transform.b or transform.d or transform.is_degenerate:
        raise ValueError("its grid is not north-up")
    return Grid(transform, width, height, CRS.from_wkt(state["crs"]) if state["crs"] else None)
