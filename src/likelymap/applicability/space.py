"""The weighted, standardised predictor space in which dissimilarity is a plain distance."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.errors import InputError
from likelymap.kernels.cells import project
from likelymap.methods.schema import Encoding, Schema


@dataclass(frozen=True, eq=False)
class PredictorSpace:
    schema: Schema
    centres: np.ndarray  # per layer
    matrix: np.ndarray  # a row per numeric layer; per class layer one for unseen, then its classes

    def __post_init__(self) -> None:
        sizes = self._sizes(self.schema)
        if (self.centres.shape, len(self.matrix), self.matrix.ndim) != (
            (len(sizes),),
            sum(sizes),
            2,
        ):
            raise ValueError("the predictor space does not match the layers")

    @staticmethod
    def _sizes(schema: Schema) -> list[int]:
        return [len(schema.classes.get(name, ())) + 1 for name in schema.names]

    @classmethod
    def fit(cls, schema: Schema, cells: np.ndarray, weights: np.ndarray) -> "PredictorSpace":
        """Standardise, weight, and turn to principal axes, which changes no distance."""
        sizes = cls._sizes(schema)
        is_class = np.array([name in schema.classes for name in schema.names])
        columns = Encoding.one_hot(schema).columns(cells).astype(float)
        spread = columns.std(axis=1, ddof=1)
        varies = np.ptp(columns, axis=1) > 0
        factors = weights.repeat(sizes - is_class) * varies / np.where(varies, spread, 1)
        used = factors > 0
        if not used.any():
            raise InputError(
                "No layer both varies and has a weight above zero, so nothing can be dissimilar. "
                "Give a varying layer a positive weight."
            )
        _, axes = np.linalg.eigh(np.atleast_2d(np.cov(columns[used] * factors[used, None])))
        unseen_rows = (np.cumsum(sizes) - sizes)[is_class]
        rows = np.delete(np.arange(sum(sizes)), unseen_rows)[used]
        matrix = np.zeros((sum(sizes), len(axes)))
        matrix[rows] = axes[:, ::-1] * factors[used, None]
        return cls(schema, np.where(is_class, 0, cells.mean(axis=1, dtype=float)), matrix)

    def shrunk(self, divisor: float) -> "PredictorSpace":
        return replace(self, matrix=self.matrix / divisor)

    def project(self, cells: np.ndarray) -> np.ndarray:
        """From layers x cells to axes x cells."""
        sizes = self._sizes(self.schema)
        projected = np.empty((self.matrix.shape[1], cells.shape[1]), np.float32)
        project(
            np.require(cells, requirements="CW"),
            self.centres.astype(float),
            np.cumsum(sizes) - sizes,
            np.array([name in self.schema.classes for name in self.schema.names]),
            np.require(self.matrix, float, "CW"),
            projected,
        )
        return projected
