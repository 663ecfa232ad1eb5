"""The weighted, standardised predictor space in which dissimilarity is a plain distance."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.errors import InputError
from likelymap.kernels.compiling import plain_array
from likelymap.kernels.projecting import LANES, NUMERIC, project
from likelymap.kernels.vectors import aligned_zeros
from likelymap.methods.schema import Encoding, Schema

# As a share of the largest; an axis with less is a layer that the others determine.
LEAST_VARIANCE = 1.49e-8


@dataclass(frozen=True, eq=False)
class PredictorSpace:
    schema: Schema
    centres: np.ndarray  # per layer
    matrix: np.ndarray  # a row per numeric layer and per class, and a column per axis

    def __post_init__(self) -> None:
        layers = len(self.schema.names)
        rows = len(_rows(self.schema)[0])
        is_sound = self.matrix.ndim == 2 and len(self.matrix) == rows and self.matrix.size > 0
        if not is_sound or self.centres.shape != (layers,):
            raise ValueError("the predictor space does not match the layers")

    @classmethod
    def fit(
        cls, schema: Schema, cells: np.ndarray, weights: np.ndarray, whiten: bool
    ) -> PredictorSpace:
        """Standardise, weight, and turn to principal axes, which changes no distance.

        To ``whiten`` those axes makes the distance Mahalanobis'.
        """
        columns = Encoding.one_hot(schema).columns(cells).astype(float)
        varies = np.ptp(columns, axis=1) > 0
        spread = np.where(varies, columns.std(axis=1, ddof=1), np.inf)
        largest = weights.max() if weights.any() else 1
        factors = weights[_rows(schema)[0]] / largest / spread
        used = factors > 0
        if not used.any():
            raise InputError(
                "No layer both varies and has a weight above zero, so nothing can be dissimilar. "
                "Give a varying layer a positive weight."
            )
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(columns[used] * factors[used, None])))
        if whiten:
            real = variances > LEAST_VARIANCE * variances.max()
            axes = axes[:, real] / np.sqrt(variances[real])
        matrix = np.zeros((len(columns), axes.shape[1]))
        matrix[used] = axes[:, ::-1] * factors[used, None]
        return cls(schema, cells.mean(axis=1, dtype=float), matrix)

    def shrunk(self, divisor: float) -> PredictorSpace:
        return replace(self, matrix=self.matrix / divisor)

    def project(self, cells: np.ndarray) -> np.ndarray:
        """From layers x cells to axes x cells."""
        projected = np.empty((self.matrix.shape[1], cells.shape[1]), np.float32)
        project(
            plain_array(cells),
            *_rows(self.schema),
            plain_array(self.centres, np.float64),
            plain_array(self.matrix, np.float32),
            aligned_zeros(len(self.matrix) * LANES, np.float32).reshape(-1, LANES),
            projected,
        )
        return projected


def _rows(schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """The layer and the class that each row of the matrix stands for."""
    rows = []
    for layer, name in enumerate(schema.names):
        positions = range(len(schema.classes[name])) if name in schema.classes else [NUMERIC]
        rows += [(layer, position) for position in positions]
    layers, classes = np.array(rows, np.int32).T.copy()
    return layers, classes
