"""Which rows each fold tests, and which it may train on."""

from collections.abc import Iterator, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.errors import InputError

NO_ROWS = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Splits:
    """A fold trains on all rows but those it tests and those it leaves out, such as a buffer.

    Training rows are not stored, so leaving one out at a time takes little memory.
    """

    count: int  # of rows
    tests: list[np.ndarray]
    left_out: list[np.ndarray]

    @classmethod
    def of_labels(cls, labels: ArrayLike) -> Splits:
        """A fold for each label, in their order. A row with no label is never tested."""
        codes = pd.factorize(pd.Series(np.asarray(labels)), sort=True)[0]
        order = np.argsort(codes, kind="stable")
        tests = np.split(order, np.searchsorted(codes[order], np.arange(codes.max() + 1)))[1:]
        return cls(len(codes), tests, [NO_ROWS] * len(tests))

    @classmethod
    def of(cls, folds: Any, X: Sized, y: ArrayLike | None = None) -> Splits:
        """From a label per row, columns of labels (repeats), (train, test) pairs, or a splitter."""
        if hasattr(folds, "split") and not isinstance(folds, str):
            folds = folds.split(X, y)
        if not isinstance(folds, Splits | np.ndarray | pd.Series | pd.DataFrame):
            folds = list(folds)
        if isinstance(folds, Splits):
            splits = folds
        elif isinstance(folds, list) and folds and isinstance(folds[0], tuple | list):
            everything = np.arange(len(X))
            left_out = [np.setdiff1d(everything, np.append(train, test)) for train, test in folds]
            splits = cls(len(X), [np.asarray(test) for _, test in folds], left_out)
        else:
            repeats = [cls.of_labels(labels) for _, labels in pd.DataFrame(folds).items()]
            tests = [test for repeat in repeats for test in repeat.tests]
            splits = cls(repeats[0].count, tests, [NO_ROWS] * len(tests))
        pairs = zip(splits.tests, splits.left_out, strict=True)
        sizes = [len(test) + len(out) for test, out in pairs]
        if splits.count != len(X) or not sizes or max(sizes) >= len(X):
            raise InputError(
                f"Give a fold for each of the {len(X):,} rows, and at least two folds."
            )
        return splits

    def __len__(self) -> int:
        return len(self.tests)

    def train(self, fold: int) -> np.ndarray:
        is_training = np.ones(self.count, bool)
        is_training[self.tests[fold]] = is_training[self.left_out[fold]] = False
        return np.flatnonzero(is_training)

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        return ((self.train(fold), test) for fold, test in enumerate(self.tests))

    @property
    def of_row(self) -> np.ndarray:
        """The fold that tests each row (the last, if several do), or -1."""
        folds = np.full(self.count, -1)
        folds[np.concatenate(self.tests)] = np.arange(len(self)).repeat(list(map(len, self.tests)))
        return folds

    @property
    def is_plain(self) -> bool:
        """Whether labels say it all: nothing is left out, and no row is tested twice."""
        tested = np.concatenate(self.tests)
        return not any(map(len, self.left_out)) and len(np.unique(tested)) == len(tested)

    def followed_by(self, leaders: np.ndarray) -> Splits:
        """Splits for other rows, each of which goes with one of these. Empty folds are dropped."""
        order = np.argsort(leaders, kind="stable")
        ends = np.searchsorted(leaders[order], np.arange(self.count + 1))
        is_one_each = (np.diff(ends) == 1).all()

        def followers(rows: np.ndarray) -> np.ndarray:
            if is_one_each:  # the usual case, and far quicker for a fold per row
                return np.sort(order[rows])
            sizes = ends[rows + 1] - ends[rows]
            within = np.arange(sizes.sum()) - (np.cumsum(sizes) - sizes).repeat(sizes)
            return np.sort(order[ends[rows].repeat(sizes) + within])

        tests = list(map(followers, self.tests))
        kept = [fold for fold, test in enumerate(tests) if len(test)]
        left_out = [followers(self.left_out[fold]) for fold in kept]
        return Splits(len(leaders), [tests[fold] for fold in kept], left_out)
