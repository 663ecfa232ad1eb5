"""Why one place got its score."""

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from rasterio.windows import Window

from likelymap.data.cells import Cells, Places
from likelymap.data.grid import CrsLike
from likelymap.data.layers import Layers
from likelymap.data.placing import place_records
from likelymap.data.record_files import read_records
from likelymap.errors import InputError, listing
from likelymap.mapping.workers import Workers
from likelymap.model.maps import Maps
from likelymap.report import wording
from likelymap.spelling import spelled, spelling_as

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PATHS = 400
PLACE = "(place)"  # for a method that needs places, it contributes as a layer does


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

    def plot(self, **options: Any) -> Axes:
        """Draw the contributions as bars.

        Parameters
        ----------
        **options : dict
            For pandas, which draws them.

        Returns
        -------
        matplotlib.axes.Axes
        """
        bars = self.layers["contribution"][::-1].rename(lambda name: name.replace("$", r"\$"))
        return bars.plot.barh(**options)


@spelling_as(renamed={"crs": "crs"})
def explain_place(
    maps: Maps, layers: Layers, x: float, y: float, crs: CrsLike | None
) -> Explanation:
    cell = _find_place(layers, x, y, crs)
    layers = layers.judged(Workers(1), cell)
    values = _values_at(layers, cell)
    here = Cells.at(layers.table(values), Places.of_cells(cell, layers.earth))
    scores = maps.predictor.scores(here)
    subject = wording.subject(maps.summary)
    if classes := list(maps.summary["classes"]):
        subject = f"Probability of the likeliest class, {classes[scores.argmax()]}"

    # Shapley values: from a training row, take on the place's values one layer at a time.
    area = maps.area_maps.area
    training_places = maps.training_places
    names = [*layers.names, PLACE] if training_places else layers.names
    random = np.random.default_rng(0)
    rows = random.permutation(area.cells_.shape[1])[:PATHS]
    rows = np.tile(rows, -(-PATHS // len(rows)))
    starts = area.space_.schema.table(area.cells_[:, rows]).to_numpy(np.float32).T
    turns = random.permuted(np.tile(np.arange(len(names))[:, None], len(rows)), axis=0)

    def scores_after(step: int) -> np.ndarray:
        has_moved = turns < step
        places = None
        if training_places:
            start = training_places.take(rows)
            end = here.places.measured_on(training_places.earth)
            x, y = np.where(has_moved[-1], [end.x, end.y], [start.x, start.y])
            places = Places(x, y, start.earth)
        table = layers.table(np.where(has_moved[: len(layers)], values, starts))
        found = maps.predictor.scores(Cells.at(table, places))
        return found.reshape(len(rows), -1)[:, scores.argmax()]

    along = np.array([scores_after(step) for step in range(len(names) + 1)])
    ranges = maps.summary["training_area"]["ranges"]
    table = pd.DataFrame({"value": values[:, 0].astype(float)}, layers.names).reindex(names)
    table = table.join(pd.DataFrame(ranges, ["usual low", "usual high"], dtype=float).T)
    table["contribution"] = np.take_along_axis(np.diff(along, axis=0), turns, axis=0).mean(axis=1)
    table = table.sort_values("contribution", key=abs, ascending=False)
    usual = float(along[0].mean())
    return Explanation(subject, float(scores.max()), usual, table, _remarks(maps, here))


def _find_place(layers: Layers, x: float, y: float, crs: CrsLike | None) -> np.ndarray:
    """The cell under a place."""
    place = read_records(pd.DataFrame({"x": [x], "y": [y]}), crs=crs)
    try:
        place = place_records(place, layers.grid)
    except InputError:
        west, south, east, north = layers.grid.bounds
        raise InputError(
            f"That place cannot be found on the layers, which span x {west:.8g} to {east:.8g} and "
            f"y {south:.8g} to {north:.8g}. Give the longitude or easting first, and the "
            f"coordinate system with {spelled('crs')}."
        ) from None
    return layers.grid.cells_at(place.x, place.y)


def _values_at(layers: Layers, cell: np.ndarray) -> np.ndarray:
    row, column = divmod(int(cell[0]), layers.grid.width)
    values = layers.read(Window(column, row, 1, 1))[:, 0]
    if not layers.in_study_area(values)[0]:
        empty = listing(np.array(layers.names)[np.isnan(values[:, 0])])
        raise InputError(
            f"That place is not on the map: {empty} have no data there. Choose another."
        )
    return values


def _remarks(maps: Maps, here: Cells) -> list[str]:
    area, method = maps.area_maps.area, maps.predictor.estimator
    why = area.why_outside(here.table).iloc[0]
    index = area.dissimilarity(here.table)[0]
    figures = f"dissimilarity {wording.number(index)}, threshold {wording.number(area.threshold_)}"
    remarks = [f"It is inside the area of applicability ({figures})."]
    if why.reason != "inside":
        remarks = [
            f"It is outside the area of applicability ({figures}): {why.layer}, {why.reason}."
        ]
    own = maps.predictor.bands(here)
    single = {name: np.ravel(bands)[0] for name, bands in own.items() if np.size(bands) == 1}
    if single:
        said = (f"{name.replace('_', ' ')} {wording.number(one)}" for name, one in single.items())
        remarks.append(f"The method's own maps give: {listing(said)}.")
    if number := int(single.get("rule", 0)):
        rules = method.rule_table(list(maps.summary["classes"]) or method.conclusions_)
        remarks.append(
            f"In the most typical list, this rule fired: {rules['rule'].iloc[number - 1]}"
        )
    return remarks
