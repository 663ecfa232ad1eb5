"""Every single edit of a model file: each value and array, made wrong in each of several ways."""

import io
import json
import zipfile

import numpy as np

from tests.helpers.model_files import rewritten

MISSING = object()
LONGEST_WALKED = 4  # of a longer list of plain values, only the first is edited


def _wrong_values(value):
    edits = {"null": None, "missing": MISSING, "zero": 0, "text": "x"}
    if isinstance(value, int | float):
        edits |= {"negative": -1, "huge": 1e308 if isinstance(value, float) else 10**15}
    elif isinstance(value, str | list | dict):
        edits["empty"] = type(value)()
    if isinstance(value, list):
        edits |= {"short": value[1:], "long": value + value[:1]}
    return edits


def _wrong_arrays(array):
    limits = {"f": np.finfo, "i": np.iinfo, "u": np.iinfo}.get(array.dtype.kind)
    return {
        "zeros": np.zeros_like(array),
        "negatives": np.full(array.shape, -1).astype(array.dtype),
        "huge": np.full_like(array, limits(array.dtype).max if limits else 1),
        "gaps": np.full(array.shape, np.nan),
        "no rows": array[:0],
        "short": array[1:],
        "narrow": array[..., 1:],
        "deep": array[..., None],
        "retyped": array.astype(int if array.dtype.kind == "f" else float),
        "flags": array.astype(bool),
    }


def _walk(node, keys=()):
    if isinstance(node, dict) and "$array" not in node:
        inner = list(node)
    elif isinstance(node, list):
        is_long = len(node) > LONGEST_WALKED and not isinstance(node[0], dict)
        inner = range(1 if is_long else len(node))
    else:
        inner = ()
    for key in inner:
        yield (*keys, key), node[key]
        yield from _walk(node[key], (*keys, key))


class ModelEdits:
    """The edits of one file, each named as in ``summary.records.used: negative``."""

    def __init__(self, path):
        self.path = path
        self.edits = {}
        with zipfile.ZipFile(path) as archive:
            for keys, value in _walk(json.loads(archive.read("model.json"))):
                wrong = {how: ("model.json", new) for how, new in _wrong_values(value).items()}
                if isinstance(value, dict) and (member := value.get("$array")):
                    arrays = _wrong_arrays(np.load(io.BytesIO(archive.read(member))))
                    wrong |= {how: (member, new) for how, new in arrays.items()}
                place = ".".join(map(str, keys))
                self.edits |= {f"{place}: {how}": (keys, *edit) for how, edit in wrong.items()}

    def write(self, name, target):
        (*parents, last), member, new = self.edits[name]

        def change(name, content):
            if name != member:
                return content
            if isinstance(new, np.ndarray):
                np.save(stream := io.BytesIO(), np.array(new, order="C"))
                return stream.getvalue()
            node = document = json.loads(content)
            for key in parents:
                node = node[key]
            if new is MISSING:
                del node[last]
            else:
                node[last] = new
            return json.dumps(document)

        return rewritten(self.path, target, change)
