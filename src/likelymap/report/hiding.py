"""What a page and a summary may show when they must not single out a record."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from likelymap.data.grid import Grid
from likelymap.mapping.blocks import block_side, preview_in_blocks
from likelymap.mapping.output import Output
from likelymap.notes import Note
from likelymap.report.previews import View
from likelymap.report.views import views_of
from likelymap.summary import Summary, notes_of, with_notes

# Notes that quote records' values, and what is said in their place.
REWORDED = {
    "outliers": "A few extreme values make most of the error.",
    # With the layers, the classes that training lacked tell which small ones hold a record.
    "unseen-classes": "Some classes were not met in training. Their cells are outside the area of "
    "applicability.",
    "below-detection": "Values below a detection limit were taken as half of it.",
    "stated-crs": "The coordinates were read in the system that the records state.",
    "pooled-depths": "Some places have records of several depths, which were pooled.",
    # A subspecies, or a rare species among others, may be known from only one place.
    "one-species": "Several names were taken as one species.",
    "pooled-species": "The records are of several species, which were pooled.",
}


def summary_without_records(summary: Summary) -> Summary:
    """A quantile of few rows is one row's own figure, which the layers can turn into a place."""
    notes = [Note(note.code, REWORDED.get(note.code, note)) for note in notes_of(summary)]
    hidden: Summary = {**copy.deepcopy(summary), **with_notes(notes)}
    hidden["training_area"] = {"frame_km2": summary["training_area"]["frame_km2"], "ranges": {}}
    hidden.pop("prediction_interval", None)  # its limits are those of single records
    validation = hidden["validation"]
    validation["distances"] = {name: _rough(one) for name, one in validation["distances"].items()}
    if bands := validation["residual_correlogram"]:
        bands["distance"] = _rough(bands["distance"])
    return hidden


def _rough(distances: list[float]) -> list[float]:
    return [float(f"{distance:.2g}") for distance in distances]


def views_in_blocks(
    outputs: Sequence[Output], previews: Mapping[str, np.ndarray], inside: np.ndarray, grid: Grid
) -> list[View]:
    """From previews that have every cell. ``inside`` is their outline, which shows as it is."""
    in_blocks = {
        output.name: preview_in_blocks(previews[output.name], inside, output.is_coded())
        for output in outputs
    }
    return views_of([captioned_as_blocks(output, grid) for output in outputs], in_blocks)


def captioned_as_blocks(output: Output, grid: Grid) -> Output:
    if not output.caption:
        return output
    side = block_side(grid)
    value = "commonest value" if output.is_coded() else "mean"
    remark = f"To hide the records, each block of {side} x {side} cells shows its {value}."
    return replace(output, caption=f"{output.caption} {remark}")
