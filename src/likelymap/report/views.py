"""Painted maps as the pictures that a report shows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from likelymap.mapping.output import Output
from likelymap.mapping.painting import Painted
from likelymap.report.previews import View


def painted_views(painted: Painted) -> list[View]:
    return views_of(painted.outputs, painted.previews)


def views_of(outputs: Sequence[Output], previews: Mapping[str, np.ndarray]) -> list[View]:
    """A view for each map that has a caption."""
    views = []
    for output in outputs:
        if not output.caption:
            continue
        values = previews[output.name]
        veil = output.veil
        title = output.title or output.name.replace("_", " ").capitalize()
        view = View(
            output.name, title, values, output.caption, dict(output.legend), mark=output.mark
        )
        if veil and veil.map in previews:
            veiled = veil.covers(previews[veil.map]) & ~np.isnan(values)
            view = replace(view, veiled=veiled, veil_meaning=veil.meaning)
        views.append(view)
    return views
