"""Why one place got its score."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.data.placing import place_records
from likelymap.data.records import read_records
from likelymap.errors import InputError, listing
from likelymap.model.outputs import Maps
from likelymap.report import wording

PATHS = 400


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """``usual`` plus the ``contribution`` of every row of ``layers`` is the ``score``."""

    subject: str
    score: float
    usual: float  # the mean score of training rows
    layers: pd.DataFrame
    remarks: list[str]

    @property
    def _lead(self) -> str:
        return (
            f"{self.subject}: {wording.number(self.score)}, where training rows average "
            f"{wording.number(self.usual)}."
        )

    def __repr__(self) -> str:
        table = self.layers.to_string(float_format=wording.number, na_rep="")
        return "\n".join([self._lead, *self.remarks, "", table])

    def _repr_html_(self) -> str:
        table = self.layers.to_html(float_format=wording.number, na_rep="")
        return f"<p>{escape(' '.join([self._lead, *self.remarks]))}</p>{table}"

    def plot(self, **options: Any) -> Any:
        """The contributions as bars, drawn by pandas, which takes the ``options``."""
        bars = self.layers["contribution"][::-1].rename(lambda name: name.replace("$", r"\$"))
        return bars.plot.barh(**options)


def explain_place(maps: Maps, layers: Layers, x: float, y: float, crs: Any) -> Explanation:
    place = read_records(pd.DataFrame({"x": [x], "y": [y]}), crs=crs)
    try:
        place = place_records(place, layers.grid)
    except InputError:
        west, south, east, north = layers.grid.bounds
        raise InputError(
            f"That place cannot be found on the layers, which span x {west:.8g} to {east:.8g} and "
            f"y {south:.8g} to {north:.8g}. Give the longitude or easting first, and the "
            "coordinate system with --crs."
        ) from None
    row, column = divmod(int(layers.grid.cells_at(place.x, place.y)[0]), layers.grid.width)
    values = layers.read(Window(column, row, 1, 1))[:, 0]
    if not layers.in_study_area(values)[0]:
        empty = [
            name for name, value in zip(layers.names, values[:, 0], strict=True) if np.isnan(value)
        ]
        raise InputError(
            f"That place is not on the map: {listing(empty)} have no data there. Choose another."
        )
    here, area, subject = layers.table(values), maps.area_maps.area, wording.subject(maps.summary)
    schema, scores = area.space_.schema, maps.predictor.scores(here)
    if classes := list(maps.summary["classes"]):
        subject = f"Probability of the likeliest class, {classes[scores.argmax()]}"

    # Shapley values: from a training row, take on the place's values one layer at a time.
    random, count = np.random.default_rng(0), len(layers)
    rows = random.permutation(area.cells_.shape[1])[:PATHS]
    starts = (
        schema.table(area.cells_[:, np.resize(rows, -(-PATHS // len(rows)) * len(rows))])
        .to_numpy(np.float32)
        .T
    )
    turns = random.permuted(np.tile(np.arange(count)[:, None], starts.shape[1]), axis=0)
    steps = (layers.table(np.where(turns < step, values, starts)) for step in range(count + 1))
    along = np.array(
        [maps.predictor.scores(step).reshape(len(step), -1)[:, scores.argmax()] for step in steps]
    )
    ranges = pd.DataFrame(
        maps.summary["training_area"]["ranges"], ["usual low", "usual high"], dtype=float
    ).T
    table = pd.DataFrame({"value": values[:, 0].astype(float)}, layers.names).join(ranges)
    table["contribution"] = np.take_along_axis(np.diff(along, axis=0), turns, axis=0).mean(axis=1)
    table = table.sort_values("contribution", key=abs, ascending=False)
    return Explanation(
        subject, float(scores.max()), float(along[0].mean()), table, _remarks(maps, here)
    )


def _remarks(maps: Maps, here: pd.DataFrame) -> list[str]:
    area, method = maps.area_maps.area, maps.predictor.estimator
    why, index = area.why_outside(here).iloc[0], area.dissimilarity(here)[0]
    figures = f"dissimilarity {wording.number(index)}, threshold {wording.number(area.threshold_)}"
    remarks = [
        f"It is inside the area of applicability ({figures})."
        if why["reason"] == "inside"
        else f"It is outside the area of applicability ({figures}): {why.layer}, {why.reason}."
    ]
    own = {name: np.ravel(bands) for name, bands in maps.predictor.bands(here).items()}
    if single := [
        f"{name.replace('_', ' ')} {wording.number(one[0])}"
        for name, one in own.items()
        if len(one) == 1
    ]:
        remarks.append(f"The method's own maps give: {listing(single)}.")
    if number := int(own.get("rule", [0])[0]):
        rules = method.rule_table(list(maps.summary["classes"]) or method.conclusions_)
        remarks.append(
            f"In the most typical list, this rule fired: {rules['rule'].iloc[number - 1]}"
        )
    return remarks
