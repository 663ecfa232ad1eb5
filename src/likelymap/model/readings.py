"""What a layer's codes meant in training, so that new layers are read alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import isfinite
from typing import Any

from likelymap.data.layer import Layer
from likelymap.data.names import plain
from likelymap.errors import InputError, listing


def describe_readings(layers: Iterable[Layer]) -> dict[str, Any]:
    """The names of classes, and any codes for no data that the user gave, as plain data."""
    return {layer.name: reading for layer in layers if (reading := _describe(layer))}


def _describe(layer: Layer) -> dict[str, Any]:
    reading: dict[str, Any] = {}
    if layer.class_names:
        reading["classes"] = [list(pair) for pair in layer.class_names.items()]
        reading["were_words"] = not layer.files  # in a table, so that their codes mean nothing
    if layer.overruled is not None:
        reading |= {"nodata": _finite(layer.nodata), "overruled": _finite(layer.overruled)}
    return reading


def as_in_training(layer: Layer, name: str, summary: Mapping[str, Any]) -> Layer:
    """The layer that stands for one of a model's, under that name and read in the same way."""
    layer = replace(layer, name=name, is_categorical=name in summary["categorical"])
    reading = summary["reading"].get(name, {})
    if "nodata" in reading and layer.overruled is None:
        # A file with other codes than the training file's may well be right about its own.
        is_alike = _finite(layer.nodata) == reading.get("overruled")
        codes, notes = ((), ()) if is_alike else (layer.nodata, layer.notes)
        said = listing(f"{code:g}" for code in reading["nodata"]) or "none"
        if is_alike or reading["nodata"]:
            notes += (f"As in training, --nodata {layer.name}={said} was applied.",)
        layer = replace(layer, nodata=(*codes, *reading["nodata"]), notes=notes)
    trained, were_words = dict(reading.get("classes", ())), reading.get("were_words", False)
    if were_words and not layer.class_names:
        raise InputError(
            f"The model knows the classes of {name} by name ({listing(trained.values())}), and the "
            "layer names none. Give it a legend, or fit again with its codes in the table."
        )
    recoding = _recoding(trained, layer, were_words)
    if not recoding:
        return layer
    note = (
        f"{layer.name} numbers its classes otherwise than in training. They were matched by name."
    )
    if fresh := [
        f"{layer.class_names[code]} as {new}"
        for code, new in recoding.items()
        if new not in trained
    ]:
        note += f" New ones were numbered: {listing(fresh)}."
    return replace(layer, recoding=recoding, notes=(*layer.notes, note))


def check_same_legend(legend: Mapping[int, str], source: str, land: Layer) -> None:
    """Land classes go by their codes in options and files, so other codes are refused."""
    if moved := [code for code, new in _recoding(legend, land).items() if new in legend]:
        raise InputError(
            f"{land.name} numbers its classes otherwise than {source}: there, "
            f"{land.class_names[moved[0]]} is not {moved[0]}. Renumber one, so that they agree."
        )


def _recoding(
    trained: Mapping[int, str], layer: Layer, by_name_only: bool = False
) -> dict[int, int]:
    """Empty unless some name has left its code: a legend may just be worded anew, or longer."""
    old, new = (
        {code: plain(name) for code, name in one.items()} for one in (trained, layer.class_names)
    )
    if not by_name_only and all(
        new.get(code) == name for code, name in old.items() if name in new.values()
    ):
        return {}
    other = {code: name for code, name in new.items() if name != old.get(code)}
    code_of, counts = {name: code for code, name in old.items()}, Counter(old.values())
    if shared := [layer.class_names[code] for code, name in other.items() if counts[name] > 1]:
        raise InputError(
            f"{layer.name} numbers its classes otherwise than before, when several were called "
            f"{shared[0]}. Number them as they were."
        )
    free = max(*old, *new) + 1
    return {code: code_of.get(name, free + code - min(new)) for code, name in other.items()}


def _finite(codes: tuple[float, ...]) -> list[float]:
    return [float(code) for code in codes if isfinite(code)]
