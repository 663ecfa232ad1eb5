"""Results that are safe to send: a whole folder from run, and the report of predict."""

from dataclasses import replace

import numpy as np

from likelymap.data.layers import Layers
from likelymap.data.names import Names, plain, split_names
from likelymap.errors import InputError, listing
from likelymap.mapping.blocks import block_side, outputs_in_blocks, paint_previews
from likelymap.mapping.output import Output
from likelymap.mapping.painting import Painted
from likelymap.model.maps import MODEL_TAG
from likelymap.notes import Note
from likelymap.report.hiding import (
    captioned_as_blocks,
    summary_without_records,
    views_in_blocks,
)
from likelymap.report.previews import View
from likelymap.results.results import Results
from likelymap.results.sending import RECORDS_HIDDEN
from likelymap.spelling import spelled
from likelymap.summary import Summary, add_notes

BEYOND_BUFFER = Note(
    "report-beyond-buffer",
    "The report's pictures cover all of the layers, since the buffer would show the records.",
)


def with_hidden_maps(
    results: Results[Summary], unbuffered: Layers | None, wanted: Names
) -> Results[Summary]:
    """A run's maps in blocks, and its summary to match. The figures are still those of every cell.

    A buffer's discs are centred on the records, so the maps cover ``unbuffered`` layers instead.
    """
    left_out = [output for output in results.outputs if output.locates_records]
    _refuse_named(left_out, wanted)
    sentences = _on_files([output.file_name for output in left_out])
    hidden = replace(results, complete=None, hides_records=True)
    if results.layers is not None:
        layers = results.layers if unbuffered is None else unbuffered
        kept = [output for output in results.outputs if not output.locates_records]
        outputs = outputs_in_blocks(layers, kept, results.workers)
        hidden = replace(hidden, layers=layers, outputs=[_as_sent(one, layers) for one in outputs])
        side = block_side(layers.grid)
        sentences.append(
            f"Each map has one value for a block of {side} x {side} cells, while scores and areas "
            "are those of single cells."
        )
        if unbuffered is not None:
            sentences.append("The maps go beyond the buffer; scores and areas keep to it.")
    note = Note(RECORDS_HIDDEN, " ".join(sentences))
    return replace(hidden, findings=add_notes(summary_without_records(results.summary), [note]))


def _refuse_named(left_out: list[Output], wanted: Names) -> None:
    named = set(map(plain, split_names(wanted)))
    if refused := listing(output.name for output in left_out if plain(output.name) in named):
        raise InputError(
            f"{spelled('hide_records', True)} cannot make {refused} safe: such a map measures the "
            f"way to single records, even over blocks. Leave it out of {spelled('outputs')}."
        )


def _on_files(maps: list[str]) -> list[str]:
    names = ", ".join(["the model", "held_out.csv", "dropped.csv", *maps])
    return [
        f"The records are hidden, so these were not written: {names}, and any of the method's "
        "tables that count records by their layer values.",
        f"To get them, run again without {spelled('hide_records', True)} into another folder.",
    ]


def _as_sent(output: Output, layers: Layers) -> Output:
    """Without the model's tag, blocks cannot be taken for a baseline."""
    tags = {name: value for name, value in output.tags.items() if name != MODEL_TAG}
    return replace(captioned_as_blocks(output, layers.grid), tags=tags)


def with_hidden_pictures(
    results: Results[Summary], uncut: Layers, had_buffer: bool
) -> Results[Summary]:
    """The files keep every cell, and only the report's pictures are in blocks.

    After a buffer the pictures cover the ``uncut`` layers, and a baseline may still show its discs.
    """
    layers = results.layers
    assert layers is not None
    keeps_to_buffer = had_buffer and layers.footprint is not None
    shown = [output for output in results.outputs if not output.locates_records]
    if had_buffer:
        shown = [output for output in shown if output.name != "range_change"]

    def views(painted: Painted) -> list[View]:
        if not any(output.caption for output in shown):
            return []
        previews = painted.previews
        if keeps_to_buffer or "prediction" not in previews:  # other maps have outlines of their own
            pictured = uncut if keeps_to_buffer else layers
            inside, previews = paint_previews(pictured, shown, results.workers)
        else:
            inside = ~np.isnan(previews["prediction"])
        return views_in_blocks(shown, previews, inside, layers.grid)

    findings = add_notes(results.findings, [BEYOND_BUFFER] if keeps_to_buffer else [])
    return replace(results, views=views, findings=findings)
