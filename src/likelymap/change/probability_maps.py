"""The maps of a land-change model. A cell's first value is its class, and the rest are layers."""

from dataclasses import replace
from functools import partial

import numpy as np

from likelymap.applicability.area_maps import APPLICABLE, DISSIMILARITY, OUTSIDE
from likelymap.change.change_model import ChangeModel, map_tags
from likelymap.data.cells import Cells
from likelymap.mapping.output import Output

MOST_SHOWN = 20


def change_outputs(model: ChangeModel) -> list[Output]:
    """The commonest transition comes first."""
    all_maps = partial(_all_maps, model)

    def values(name: str, cells: Cells) -> np.ndarray:
        return cells.once(all_maps)[name]

    pairs = zip(model.transitions, model.summary["transitions"], strict=True)
    ranked = [transition for transition, _ in sorted(pairs, key=lambda pair: -pair[1]["changed"])]
    tags = map_tags(model)
    outputs = []
    for rank, one in enumerate(ranked):
        caption = (
            f"How likely each cell of class {one.start} was to become class {one.end} in the "
            "period."
        )
        output = Output(
            one.name,
            [one.name],
            tags=tags,
            title=f"{one.start} to {one.end}",
            caption=caption if rank < MOST_SHOWN else "",
            veil=OUTSIDE,
        )
        outputs.append(output)
    outputs += [DISSIMILARITY, APPLICABLE]
    return [replace(output, values=partial(values, output.name)) for output in outputs]


def _all_maps(model: ChangeModel, cells: Cells) -> dict[str, np.ndarray]:
    names = [*(one.name for one in model.transitions), "dissimilarity"]
    maps = {name: np.full(len(cells), np.nan, np.float32) for name in names}
    maps["applicable"] = np.zeros(len(cells), np.uint8)
    land = cells.table.iloc[:, 0].to_numpy()
    drivers = cells.with_table(cells.table.iloc[:, 1:])
    for start in model.starts:
        rows = np.flatnonzero(land == start)
        if len(rows) == 0:
            continue
        mine = drivers.take(rows)
        for transition, chances in model.probabilities(start, mine).items():
            maps[transition.name][rows] = chances
        if area := model.areas.get(start):
            maps["dissimilarity"][rows] = index = area.dissimilarity(mine.table)
            maps["applicable"][rows] = area.applicable(mine.table, index)
    return maps
