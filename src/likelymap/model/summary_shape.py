"""What the summary in a model file must hold, for maps and a report to be made from it."""

import json
from types import NoneType
from typing import Any

from likelymap.report import wording
from likelymap.report.checks import validation_exhibits

NUMBER = (int, float)
MAYBE_NUMBER = (int, float, NoneType)
SCORES = {str: MAYBE_NUMBER}
READING = {
    str: {
        "classes?": [[int, str]],
        "were_words?": bool,
        "nodata?": [NUMBER],
        "overruled?": [NUMBER],
    }
}
TRAINING_AREA = {"frame_km2": MAYBE_NUMBER, "ranges": {str: [MAYBE_NUMBER] * 2}}

SUMMARY_SHAPE = {
    "task": str,
    "response": (str, NoneType),
    "method": str,
    "classes": {str: int},
    "layers": [str],
    "categorical": [str],
    "reading": READING,
    "records": {"read": int, "used": int, "dropped": {str: int}},
    "background": int,
    "validation": {
        "scheme": str,
        "folds": int,
        "verdict": {"skill", "unproven", "no skill"},
        **dict.fromkeys(("scores", "random_folds", "beyond_range"), SCORES),
        "intervals": {str: [MAYBE_NUMBER] * 2},
        "interval": {
            "score": set(wording.SCORES),
            **dict.fromkeys(("low", "high", "chance"), MAYBE_NUMBER),
        },
        "null_p?": MAYBE_NUMBER,
        "distances": {name: [MAYBE_NUMBER] for name in ("sites", "held_out", "map")},
        "residual_correlogram": (dict, NoneType),
    },
    "importance": SCORES,
    "importance_by_chance": SCORES,
    "applicability": {"threshold": MAYBE_NUMBER},
    "training_area": TRAINING_AREA,
    "binary?": {
        "rule": set(wording.THRESHOLDS),
        **dict.fromkeys(("threshold", "omission", "flagged"), NUMBER),
    },
    "version": str,
    "seed": int,
    "notes": [str],
}


def check_summary(summary: dict[str, Any]) -> None:
    check_shape(summary, SUMMARY_SHAPE)
    validation = summary["validation"]
    if not {validation["interval"]["score"]} <= set(validation["scores"]) <= set(wording.SCORES):
        raise ValueError("its summary names unknown scores")
    if ("binary" in summary) != summary["task"].startswith("presence"):
        raise ValueError("its threshold does not suit its task")
    json.dumps(summary, allow_nan=False)
    validation_exhibits(summary)


def check_shape(value: Any, shape: Any, name: str = "summary") -> None:
    """Raise ValueError, naming the part, unless the value has the shape.

    A shape is a type, a set of words, ``[shape]``, ``{str: shape}``, or a shape for each item or
    key, of which those that end in a question mark may be absent.
    """
    if isinstance(shape, set):
        is_sound = isinstance(value, str) and value in shape
    else:
        is_sound = isinstance(value, type(shape) if isinstance(shape, dict | list) else shape)
    if not is_sound or (isinstance(value, int) and value.bit_length() > 128):
        raise ValueError(f"its {name} is of the wrong kind")
    if isinstance(shape, list):
        for item, part in zip(value, shape * len(value) if len(shape) == 1 else shape, strict=True):
            check_shape(item, part, name)
    elif isinstance(shape, dict):
        for label, part in (dict.fromkeys(value, shape[str]) if str in shape else shape).items():
            key = label if label in value else label.removesuffix("?")
            if key in value:
                check_shape(value[key], part, f"{name}.{key}")
            elif key == label:
                raise ValueError(f"it lacks {name}.{key}")
