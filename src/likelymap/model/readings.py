"""What a layer's codes meant in training, so that new layers are read alike."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from math import isfinite, tau

from likelymap.data.layer import Component, Layer, Meaning
from likelymap.data.names import plain
from likelymap.errors import InputError, listing
from likelymap.spelling import by_interface
from likelymap.summary import LayersSummary, Reading


def describe_readings(layers: Iterable[Layer]) -> dict[str, Reading]:
    """The names of classes, and any codes for no data that the user gave, as plain data."""
    readings = {layer.name: _describe(layer) for layer in layers}
    return {name: reading for name, reading in readings.items() if reading}


def _describe(layer: Layer) -> Reading:
    reading: Reading = {}
    if layer.class_names:
        reading["classes"] = list(layer.class_names.items())
        reading["were_words"] = not layer.files  # in a table, so that their codes mean nothing
    if layer.turn:
        reading["direction"] = layer.component or "itself"
        reading["is_in_radians"] = layer.turn == tau
    if layer.has_sea:
        reading["has_sea"] = True
    if layer.overruled is not None:
        reading["nodata"] = _finite(layer.nodata)
        reading["overruled"] = _finite(layer.overruled)
    return reading


def given_name(name: str, summary: LayersSummary) -> str:
    """The layer that one of a model's is read from, as aspect_northness is from aspect."""
    return name.removesuffix(f"_{summary['reading'].get(name, {}).get('direction')}")


def direction_in(reading: Reading) -> tuple[float | None, Component | None]:
    """The full turn of a direction, and which component of it is read."""
    direction = reading.get("direction")
    if direction is None:
        return None, None
    return tau if reading.get(
        "is_in_radians"
    ) else 360, None if direction == "itself" else direction


def as_in_training(layer: Layer, name: str, summary: LayersSummary) -> Layer:
    """The layer that stands for one of a model's, under that name and read in the same way."""
    reading = summary["reading"].get(name, {})
    meaning = Meaning.DIRECTION if "direction" in reading else Meaning.QUANTITY
    if name in summary["categorical"]:
        meaning = Meaning.CLASSES
    turn, component = direction_in(reading)
    told = replace(layer.told, meaning=meaning, had_sea=reading.get("has_sea", False), turn=turn)
    if "nodata" in reading and told.nodata is None and layer.overruled is None:
        codes, real = tuple(reading["nodata"]), tuple(reading.get("overruled", ()))
        told = replace(told, trained_nodata=codes, trained_real=real)
        said = listing(f"{code:g}" for code in codes) or "none"
        option = by_interface(f"--nodata {name}={said}", f"nodata={{'{name}': {said.title()}}}")
        text = f"As in training, {option} was applied."
        layer = layer.noted("nodata-as-trained", text)
    layer = replace(layer.renamed(name), told=told, component=component)
    trained = dict(reading.get("classes", ()))
    were_words = reading.get("were_words", False)
    if were_words and not layer.class_names:
        raise InputError(
            f"The model knows the classes of {name} by name ({listing(trained.values())}), and the "
            "layer names none. Give it a legend, or fit again with its codes in the table."
        )
    recoding = _recoding(trained, layer, were_words)
    if not recoding:
        return layer
    text = f"{name} numbers its classes otherwise than in training. They were matched by name."
    fresh = {code: new for code, new in recoding.items() if new not in trained}
    if fresh:
        numbered = listing(f"{layer.class_names[code]} as {new}" for code, new in fresh.items())
        text += f" New ones were numbered: {numbered}."
    return replace(layer, recoding=recoding).noted("recoded", text)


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
    old = {code: plain(name) for code, name in trained.items()}
    new = {code: plain(name) for code, name in layer.class_names.items()}
    has_moved = any(new.get(code) != name for code, name in old.items() if name in new.values())
    if not (has_moved or by_name_only):
        return {}
    other = {code: name for code, name in new.items() if name != old.get(code)}
    code_of = {name: code for code, name in old.items()}
    counts = Counter(old.values())
    if shared := [layer.class_names[code] for code, name in other.items() if counts[name] > 1]:
        raise InputError(
            f"{layer.name} numbers its classes otherwise than before, when several were called "
            f"{shared[0]}. Number them as they were."
        )
    free = max(*old, *new) + 1
    return {code: code_of.get(name, free + code - min(new)) for code, name in other.items()}


def _finite(codes: tuple[float, ...]) -> list[float]:
    return [float(code) for code in codes if isfinite(code)]
