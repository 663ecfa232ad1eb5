"""Minimise log Σ exp(η) over the background - mean η at the presences + the lasso's penalties."""

import numpy as np

from likelymap.kernels.terms import descend_lasso
from likelymap.methods.maxent.features import Features, Moments

MOST_STEPS = 200
NEWCOMERS_PER_LAYER = 3
SETTLED = 1e-5


def solve(
    features: Features, background: np.ndarray, targets: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Newton steps on the few features in play, letting in those that most want to.

    The problem is convex, every feature has a penalty, and no step is taken that does not lower
    the objective, so it always converges.
    """
    moments = Moments(features, background)
    terms = np.zeros(len(targets))
    sums = np.zeros(moments.count)
    weights = np.full(moments.count, 1 / moments.count)
    objective = np.log(moments.count)
    for _ in range(MOST_STEPS):
        means = moments.means(weights)
        slopes = means - targets
        excess = (np.abs(slopes) / penalties - 1) * (terms == 0)
        playing = np.union1d(np.flatnonzero(terms), _newcomers(features, excess))
        if len(playing) == 0:
            break
        columns = features.columns(background, playing)
        columns -= means[playing, None].astype(np.float32)
        rooted = columns * np.sqrt(weights, dtype=np.float32)
        curvature = (rooted @ rooted.T).astype(float) + 1e-7 * np.eye(len(playing))
        proposal = terms[playing]
        descend_lasso(curvature, slopes[playing], penalties[playing], proposal)
        step = proposal - terms[playing]
        change = step.astype(np.float32) @ columns + step @ means[playing]
        for share in 0.5 ** np.arange(30):
            trial = terms.copy()
            trial[playing] += share * step
            moved = sums + share * change
            relative = np.exp(moved - moved.max())
            normaliser = moved.max() + np.log(relative.sum())
            reached = normaliser - trial @ targets + penalties @ np.abs(trial)
            if reached < objective:
                break
        else:
            break
        if objective - reached < SETTLED:
            return trial
        terms, sums, objective = trial, moved, reached
        weights = relative / relative.sum()
    return terms


def _newcomers(features: Features, excess: np.ndarray) -> np.ndarray:
    """Features whose pull exceeds their penalty by more than their neighbours' do: the best few."""
    padded = np.pad(excess, 1, constant_values=-np.inf)
    peaks = np.flatnonzero((excess > 1e-3) & (excess >= padded[:-2]) & (excess >= padded[2:]))
    room = NEWCOMERS_PER_LAYER * (features.terms[:, 1].max(initial=0) + 4)
    return peaks[np.argsort(-excess[peaks], kind="stable")[:room]]
