"""Stop layers that say the same thing from counting twice."""

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit

# Where the records cannot tell, a layer's factor stays near this.
USUAL_FACTOR = 0.7


def fit_factors(
    weights: np.ndarray, observed: np.ndarray, units: np.ndarray, prior: float
) -> np.ndarray:
    """Logistic regression on the layers' weights (layers x rows), with no factor below zero.

    Each row stands for so many ``units``. Its weights should be counted without that row itself;
    a layer that only fits noise then gets a factor near zero.
    """

    def misfit(terms: np.ndarray) -> tuple[float, np.ndarray]:
        logits = prior + terms[0] + terms[1:] @ weights
        strayed = terms[1:] - USUAL_FACTOR
        slopes = units * (expit(logits) - observed)
        total = units @ (np.logaddexp(0, logits) - observed * logits) + strayed @ strayed / 2
        return total, np.append(slopes.sum(), weights @ slopes + strayed)

    start = np.append(0, np.full(len(weights), USUAL_FACTOR))
    bounds = [(None, None)] + [(0, None)] * len(weights)
    return minimize(misfit, start, jac=True, method="L-BFGS-B", bounds=bounds).x[1:]


def fit_intercept(
    logits: np.ndarray, observed: np.ndarray, units: np.ndarray, are_units: bool
) -> float:
    """The constant that makes the expected number of events the observed one.

    Unless the rows ``are_units``, the others are background, which alone covers the whole area.
    """
    reach = 50 + np.abs(logits).max()
    events = units @ observed
    others = observed == 0
    areas = units if are_units else others * units.sum() / others.sum()
    return float(brentq(lambda shift: areas @ expit(logits + shift) - events, -reach, reach))
