"""Fit a logit rule: ridge logistic regression on its layers and their squares."""

from functools import partial
from typing import Any

import numpy as np

from likelymap.kernels.compiling import step
from likelymap.methods.garp.fitness import Sample
from likelymap.methods.garp.genes import CONCLUSION, HEAD, INTERCEPT, UNUSED

MOST_LAYERS = 4
ROWS_PER_CLASS = 160
RIDGE = 0.5
NEWTON_STEPS = 8
SETTLED = 0.05

_vectorised = partial(step, fastmath=True)


@_vectorised
def fit_logit(sample: Sample, rule: np.ndarray, terms: np.ndarray) -> None:
    """Fit the conclusion against all else, on the rows that the list has not yet matched."""
    places = np.empty(1 + 2 * MOST_LAYERS, np.int64)
    room = ROWS_PER_CLASS * len(sample.weights)
    design = np.empty((len(places), room), np.float32)
    outcomes, weights = np.empty(room, np.float32), np.empty(room, np.float32)
    count = width = 0
    for label in range(len(sample.weights)):
        first = sample.open_starts[label]
        size = sample.open_starts[label + 1] - first
        taken = min(size, ROWS_PER_CLASS)  # rows are in random order, so the first are a sample
        for index in range(count, count + taken):
            design[0, index] = 1
            outcomes[index] = label == rule[CONCLUSION]
            weights[index] = sample.weights[label] * size / taken
        places[0] = INTERCEPT
        width = 1
        for layer in range(len(sample.bins)):
            if rule[HEAD + 2 * layer] != UNUSED:
                for index in range(taken):
                    value = sample.standard[layer, sample.open_rows[first + index]]
                    design[width, count + index] = value
                    design[width + 1, count + index] = value**2
                places[width] = HEAD + 2 * layer
                places[width + 1] = HEAD + 2 * layer + 1
                width += 2
        count += taken
    fitted = ridge_logistic(design[:width], outcomes[:count], weights[:count], SETTLED)
    for place in range(len(terms)):
        terms[place] = 0
    for index in range(width):
        terms[places[index]] = fitted[index]


@_vectorised
def ridge_logistic(
    design: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, settled: float
) -> np.ndarray:
    """Newton's method on terms x rows. The first term is the intercept, and is not shrunk."""
    width, count = len(design), len(outcomes)
    fitted = np.zeros(width)
    system = np.empty((width, width + 1))
    misses, spreads = np.empty(count, np.float32), np.empty(count, np.float32)
    for _ in range(NEWTON_STEPS):
        for row in range(count):
            misses[row] = 0
        for term in range(width):
            for row in range(count):
                misses[row] += np.float32(fitted[term]) * design[term, row]
        for row in range(count):
            chance = _logistic(misses[row])
            misses[row] = weights[row] * (outcomes[row] - chance)
            spreads[row] = weights[row] * chance * (np.float32(1) - chance)
        for term in range(width):
            for other in range(term + 1):
                total = np.float32(0)
                for row in range(count):
                    total += spreads[row] * design[term, row] * design[other, row]
                system[term, other] = system[other, term] = total
            total = np.float32(0)
            for row in range(count):
                total += misses[row] * design[term, row]
            system[term, term] += RIDGE if term else 1e-6
            system[term, width] = total - (RIDGE * fitted[term] if term else 0)
        largest = _solve(system)
        for term in range(width):  # short steps keep Newton from overshooting separable data
            fitted[term] += system[term, width] / max(1.0, largest / 3)
        if largest < settled:
            break
    return fitted


@_vectorised
def _logistic(logit: np.float32) -> np.float32:
    """Good to 1e-5. Unlike a call to exp, this is compiled into vector instructions."""
    small: Any = min(max(-logit, np.float32(-16)), np.float32(16)) * np.float32(1 / 64)
    odds = np.float32(1)
    for order in (6, 5, 4, 3, 2, 1):
        odds = np.float32(1) + odds * small * np.float32(1 / order)
    for _ in range(6):
        odds *= odds
    return np.float32(1) / (np.float32(1) + odds)


@_vectorised
def _solve(system: np.ndarray) -> float:
    """Leave the solution in the last column, and return its largest size."""
    width = len(system)
    largest = 0.0
    for pivot in range(width):
        for row in range(width):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(pivot, width + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(width):
        system[row, width] /= system[row, row]
        largest = max(largest, abs(system[row, width]))
    return largest
