"""Bring what an earlier release saved up to the present format."""

import re
from contextlib import suppress

from likelymap.data.response import Task
from likelymap.methods.contract import State
from likelymap.validation.verdict import judge_layers

# Format 1 kept only texts. These are the ones whose codes are asked for.
NOTE_CODES = {"The background": "background", "The records are spread evenly": "evenly-spread"}
UNCALIBRATED = ("maxent", "bioclim", "belief")
LEFT_OUT_BY_WHERE = re.compile(r"(.+?) is not (.+)", re.DOTALL)


def from_format_1(state: State) -> State:
    """Add codes, and the options that can be told from the summary. The rest get their defaults."""
    # What a damaged file lacks is named by the check that follows.
    with suppress(KeyError):
        _add_headlines(state["summary"])
    with suppress(KeyError):
        summary = state["summary"]
        summary["note_codes"] = list(map(_note_code, summary.get("notes", ())))
        dropped = summary["records"]["dropped"]
        summary["records"]["dropped_codes"] = {reason: _reason_code(reason) for reason in dropped}
        conditions = filter(None, map(LEFT_OUT_BY_WHERE.fullmatch, dropped))
        methods = [row["method"] for row in summary.get("comparison", [summary])]
        state["options"] = {
            "columns": {key: summary[key] for key in ("response", "task", "categorical")},
            "folding": {"folds": summary["validation"]["scheme"].removeprefix("column ")},
            "learning": {"method": methods},
            "noise_test": len(summary.get("noise_test", {}).get("null", ())),
            "seed": summary["seed"],
            "where": [f"{match[1]}={match[2]}" for match in conditions],
        }
        binary = summary["binary"]
        state["options"]["threshold"] = binary["threshold" if binary["rule"] == "given" else "rule"]
    return state


def _add_headlines(summary: State) -> None:
    """Its one verdict stays as it was. Land change was never tested against unrelated layers."""
    for tested in (summary, *summary.get("transitions", ())):
        validation = tested["validation"]
        validation["layers_verdict"] = judge_layers(validation.get("null_p", 1))
    if "transitions" not in summary:
        was_uncalibrated = "binary" in summary and summary["method"] in UNCALIBRATED
        summary["is_relative"] = summary["task"] == Task.PRESENCE_ONLY or was_uncalibrated


def _note_code(text: str) -> str:
    return next((code for start, code in NOTE_CODES.items() if text.startswith(start)), "other")


def _reason_code(text: str) -> str:
    if LEFT_OUT_BY_WHERE.fullmatch(text):
        return "where"
    return "thinned" if text.startswith("thinned") else "other"


MIGRATIONS = {1: from_format_1}  # each gives the next format
