"""A virtual species that answers to the layers' principal components (Leroy et al. 2016)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from rasterio.windows import Window

from likelymap.data.layers import Layers
from likelymap.errors import InputError, listing
from likelymap.mapping.engine import over_windows
from likelymap.mapping.workers import Workers
from likelymap.spelling import spelled


@dataclass(frozen=True, eq=False)
class VirtualSpecies:
    centres: np.ndarray  # per layer
    scales: np.ndarray
    axes: np.ndarray  # components x layers; each points along its largest loading
    means: np.ndarray  # per component
    widths: np.ndarray
    cell_count: int
    limits: tuple[float, float] = (-np.inf, 0.0)  # of the log response over the area

    @classmethod
    def fit(
        cls, layers: Layers, means: Sequence[float], widths: Sequence[float], workers: Workers
    ) -> VirtualSpecies:
        """Two passes over the layers: one for the components, and one for the response's range."""
        if others := [one.name for one in layers.layers if one.is_categorical or one.turn]:
            raise InputError(
                f"Class layers and directions have no principal components: {listing(others)}. "
                f"Leave them out with {spelled('use')}, or name them in {spelled('continuous')}."
            )
        is_paired = 0 < len(means) == len(widths) <= len(layers)
        if not (is_paired and np.isfinite([means, widths]).all() and min(widths) > 0):
            raise InputError(
                "Give a mean and a width above 0 for each component, and no more components than "
                f"layers ({len(layers)}), with {spelled('means')} and {spelled('widths')}."
            )
        parts = _each_window(layers, workers, _moments)
        if not parts:
            raise InputError(
                f"No cell has data in every layer. Leave one out with {spelled('use')}."
            )
        counts, middles, scatters = map(np.array, zip(*parts, strict=True))
        centres = counts @ middles / counts.sum()
        gaps = middles - centres
        covariance = (scatters.sum(axis=0) + gaps.T * counts @ gaps) / counts.sum()
        scales = np.sqrt(np.diag(covariance))
        constant = np.array(layers.names)[scales <= 1e-10 * np.abs(centres)]
        if len(constant):
            raise InputError(
                f"These layers are constant: {listing(constant)}. "
                f"Leave them out with {spelled('use')}."
            )
        axes = np.linalg.eigh(covariance / np.outer(scales, scales))[1].T[::-1][: len(means)]
        axes = axes * np.sign(np.take_along_axis(axes, np.abs(axes).argmax(axis=1)[:, None], 1))
        species = cls(centres, scales, axes, np.array(means), np.array(widths), int(counts.sum()))
        ends = _each_window(layers, workers, lambda cells: np.quantile(species._log(cells), [0, 1]))
        return replace(species, limits=(float(np.min(ends)), float(np.max(ends))))

    def _log(self, cells: np.ndarray) -> np.ndarray:
        scores = (cells.T - self.centres) / self.scales @ self.axes.T
        return -(((scores - self.means) / self.widths) ** 2).sum(axis=1) / 2

    def suitability(self, cells: np.ndarray) -> np.ndarray:
        """From 0 to 1 over the area, for layers x cells."""
        # Relative to the best cell, so that a niche far from every cell does not underflow.
        least = np.exp(self.limits[0] - self.limits[1])
        return (np.exp(self._log(cells) - self.limits[1]) - least) / (1 - least)


def _moments(cells: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    middle = cells.mean(axis=1, dtype=float)
    centred = cells - middle[:, None]
    return cells.shape[1], middle, centred @ centred.T


def _each_window[Measure](
    layers: Layers, workers: Workers, measure: Callable[[np.ndarray], Measure]
) -> list[Measure]:
    def work(_: Window, values: np.ndarray) -> list[Measure]:
        cells = values[:, layers.in_study_area(values)]
        return [measure(cells)] if cells.size else []

    found: list[Measure] = []
    over_windows(layers, work, lambda _, part: found.extend(part), workers, "Reading layers")
    return found
