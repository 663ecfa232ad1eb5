"""Background that shares the presences' sampling bias, so that the bias cancels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.data.opening import LayersLike, open_layers
from likelymap.data.records import Records
from likelymap.errors import InputError
from likelymap.kernels.drawing import draw_cells
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Workers


def target_group_cells(group: Records, layers: Layers, own: np.ndarray, seed: int) -> np.ndarray:
    """The distinct cells where any species of the group was recorded (Phillips et al. 2009).

    The group is already on the layers. The cells are shuffled, so the first of them are a sample.
    """
    theirs = layers.grid.cells_at(group.x[group.used], group.y[group.used])
    return np.random.default_rng(seed).permutation(np.union1d(theirs, own))


def effort_cells(
    effort: LayersLike, layers: Layers, own: np.ndarray, count: int, seed: int, workers: Workers
) -> tuple[np.ndarray, np.ndarray]:
    """About so many cells, in proportion to area times effort. A cell can come several times.

    Also which of the presences' ``own`` cells had no effort, and so no background to compare with.
    """
    given = open_layers(effort)
    if len(given) != 1:
        raise InputError(f"The survey effort must be one layer, and {effort} holds {len(given)}.")
    stack = layers.beside(replace(given.layers[0], name="survey effort", is_categorical=False))
    own_rows, own_columns = np.divmod(own, stack.grid.width)
    is_unsought = np.zeros(len(own), bool)

    def each_window[Result](work: Callable[[Window, np.ndarray], Result]) -> list[Result]:
        def weigh(window: Window, values: np.ndarray) -> Result:
            inside = stack.in_study_area(values)
            efforts = np.where(inside, np.nan_to_num(values[-1]), 0)
            rows, columns = own_rows - window.row_off, own_columns - window.col_off
            here = (rows >= 0) & (rows < window.height) & (columns >= 0) & (columns < window.width)
            is_unsought[here] = (inside & (efforts == 0))[rows[here], columns[here]]
            if efforts.min() < 0:
                raise InputError("The survey effort has negative values. Make them 0 or more.")
            return work(window, efforts * stack.earth.cell_areas(window))

        results: list[Result] = []
        over_windows(stack, weigh, lambda _, one: results.append(one), workers, "Reading effort")
        return results

    # Rounded, so that the order of adding cannot change the draw.
    total = float(np.float32(sum(each_window(lambda _, weights: weights.sum()))))
    if total == 0:
        raise InputError("The survey effort is 0 or missing over the whole study area. Check it.")
    width = stack.grid.width

    def draw(window: Window, weights: np.ndarray) -> np.ndarray:
        chances, certain = np.modf(weights * count / total)
        first = window.row_off * width + window.col_off
        places = np.empty(weights.size, np.int64)
        tickets = np.empty(weights.size)
        lucky = draw_cells(weights > 0, chances, first, width, seed, 1.0, places, tickets)
        repeated = np.repeat(np.arange(weights.size), certain.ravel().astype(int))
        rows, columns = np.divmod(np.append(repeated, places[:lucky]), window.width)
        return first + rows * width + columns

    return np.sort(np.concatenate(each_window(draw))), is_unsought
