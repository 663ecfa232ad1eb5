"""Stockwell's experiment: how skilful pure noise looks, once it is chosen for fitting a series."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.long_memory import farima, fit_long_memory
from likelymap.autocorrelation.matched_series import default_window
from likelymap.autocorrelation.series import running_mean
from likelymap.autocorrelation.skill import SkillScores, skill_scores
from likelymap.errors import InputError
from likelymap.mapping.workers import Progress, Workers
from likelymap.options import SEED

CASE = ["split", "period", "smoothing"]
SHORTEST = 30
# The chapter takes a test r2 above this, with RE above 0, for skill.
R2_BAR = 0.2


@dataclass(frozen=True)
class Experiment:
    scores: pd.DataFrame  # a row for each repeat and case
    examples: pd.DataFrame  # for each split, the first reconstruction
    repeats: int
    held_out: int
    window: int

    @property
    def table(self) -> pd.DataFrame:
        """Each case's mean scores, their sd, and the share that pass the chapter's bar."""
        passed = (self.scores["r2"] > R2_BAR) & (self.scores["re"] > 0)
        columns = {
            score + suffix: (score, statistic)
            for score in SkillScores._fields
            for suffix, statistic in (("", "mean"), ("_sd", "std"))
        }
        cases = self.scores.assign(passed=passed).groupby(CASE, sort=False)
        return cases.agg(**columns, passed=("passed", "mean"), repeats=("passed", "size"))


def noise_experiment(
    values: ArrayLike,
    repeats: int = 500,
    seed: int = SEED,
    *,
    held_out: int | None = None,
    window: int | None = None,
    candidates: int = 100,
    threads: int | None = 1,
    progress: Progress | None = None,
) -> Experiment:
    """Rebuild a series from random long-memory series that happen to correlate with it.

    Values are held out at random, "within" range, or are the earliest, "beyond" range. Scores are
    of the "raw" series, of both "smoothed" whole, and beyond range also of the test period
    "smoothed apart" from the rest. A repeat in which no candidate correlates has no scores.

    Parameters
    ----------
    values : array-like of shape (n,)
    repeats : int, default=500
    seed : int, default=0
    held_out : int, optional
        How many values to test on; a third by default.
    window : int, optional
        The values in a running mean; by default a fifth of them, and at most 30.
    candidates : int, default=100
        The random series drawn in each repeat.
    threads : int or None, default=1
    progress : callable, optional
        Called with the task's name, the repeats done and their total.

    Returns
    -------
    Experiment
        With each repeat's ``scores``, their means as ``table``, and ``examples``.

    References
    ----------
    Stockwell (2007), *Niche Modeling*, chapter 8.

    Examples
    --------
    >>> table = noise_experiment(np.arange(60), repeats=5).table
    >>> print(table.loc[("within", "test", "raw"), "r2"] > 0.5)  # noise "predicts" a trend
    True
    """
    series = checked_values(values, least=SHORTEST)
    length = len(series)
    held = length // 3 if held_out is None else held_out
    width = default_window(length) if window is None else window
    if repeats < 1 or width < 1 or not width + 2 <= held <= length - width - 2:
        raise InputError(
            "The experiment needs at least one repeat, and training and test periods that are both "
            f"longer than the smoothing window. Now {held} of {length} values are held out, and "
            f"the window is {width}."
        )
    trial = _Trial(series, held, width, candidates, seed)
    rows: list[tuple] = []
    examples: dict[str, np.ndarray] = {}
    for scored, rebuilt in Workers(threads, progress).each("Experiment", trial, range(repeats)):
        rows += scored
        examples = rebuilt | examples
    if not rows:
        raise InputError(
            "No random series correlated with the training values. Check that those vary, or ask "
            "for more repeats."
        )
    table = pd.DataFrame(rows, columns=["repeat", *CASE, *SkillScores._fields])
    return Experiment(table, pd.DataFrame(examples), repeats, held, width)


class _Trial:
    """Call it with a repeat's number, for the rows of scores and each split's reconstruction."""

    def __init__(
        self, series: np.ndarray, held: int, width: int, candidates: int, seed: int
    ) -> None:
        self.series, self.width, self.candidates, self.seed = series, width, candidates, seed
        self.d = fit_long_memory(series).d
        self.earliest = np.arange(len(series)) < held
        self.smooth = running_mean(series, width)
        self.smooth_apart = running_mean(series[self.earliest], width)
        freedom = len(series) - held - 2
        critical = stats.t.isf(0.025, freedom)
        self.least_correlation = critical / np.sqrt(freedom + critical**2)

    def __call__(self, number: int) -> tuple[list[tuple], dict[str, np.ndarray]]:
        series = self.series
        random = np.random.default_rng([self.seed, number])
        noise = farima(len(series), self.d, random, self.candidates)
        tests = {"within": random.permutation(self.earliest), "beyond": self.earliest}
        rows = []
        examples = {}
        for split, test in tests.items():
            rebuilt = _reconstruct(series, noise, ~test, self.least_correlation)
            if rebuilt is None:
                continue
            smoothed = running_mean(rebuilt, self.width)
            cases = {
                ("training", "raw"): (series[~test], rebuilt[~test]),
                ("test", "raw"): (series[test], rebuilt[test]),
                ("training", "smoothed"): (self.smooth[~test], smoothed[~test]),
                ("test", "smoothed"): (self.smooth[test], smoothed[test]),
            }
            if split == "beyond":
                apart = running_mean(rebuilt[test], self.width)
                cases["test", "smoothed apart"] = self.smooth_apart, apart
            for case, (observed, predicted) in cases.items():
                known = ~np.isnan(observed)
                if known.sum() > 2:
                    scores = skill_scores(observed[known], predicted[known], series[~test].mean())
                    rows.append((number + 1, split, *case, *scores))
            examples[split] = rebuilt
        return rows, examples


def _reconstruct(
    series: np.ndarray, noise: np.ndarray, training: np.ndarray, least_correlation: float
) -> np.ndarray | None:
    """The mean of the candidates that correlate in training, each put on the series' scale."""
    mean = series[training].mean()
    known = series[training] - mean
    noise = noise - noise[:, training].mean(axis=1, keepdims=True)
    seen = noise[:, training]
    products = seen @ known
    kept = products > least_correlation * np.linalg.norm(seen, axis=1) * np.linalg.norm(known)
    if not kept.any():
        return None
    slopes = products[kept] / (known @ known)
    return mean + (noise[kept] / slopes[:, None]).mean(axis=0)
