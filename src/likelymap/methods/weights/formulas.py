"""Weights from counts. A pattern covers ``areas`` units, of which ``events`` hold the event."""

import numpy as np
import pandas as pd

SIGNIFICANT_T = 1.96
# A class's rate is drawn towards the prior as if by land that should hold this many events.
SHRINKING = 1.0
EMPTY_CLASS_RULES = ("shrink", "zero", "fix")


def weights_table(
    areas: np.ndarray,
    events: np.ndarray,
    total_area: float,
    total_events: float,
    dispersion: float = 1,
) -> pd.DataFrame:
    """The textbook's statistics for each pattern against the rest of the domain.

    A weight that an empty count leaves undefined is 0, and so is the contrast of its row, which is
    marked ``abnormal``. Variances are multiplied by the events' ``dispersion``.

    >>> weights_table(np.array([3600]), np.array([180]), 10_000, 200)["contrast"].round(5).item()
    2.82075
    """
    a = events
    b = areas - events
    c = total_events - a
    d = total_area - areas - (total_events - a)
    has_plus = (a > 0) & (b > 1e-9 * areas)
    has_both = has_plus & (c > 1e-9) & (d > 1e-9 * total_area)
    with np.errstate(divide="ignore", invalid="ignore"):
        prior = np.log(np.divide(total_events, total_area - total_events))
        plus = np.where(has_plus, np.log(a / b) - prior, 0)
        minus = np.where(has_both, np.log(c / d) - prior, 0)
        plus_variance = np.where(has_plus, dispersion * (1 / a + 1 / b), 0)
        minus_variance = np.where(has_both, dispersion * (1 / c + 1 / d), 0)
        contrast = np.where(has_both, plus - minus, 0)
        spread = np.where(has_both, np.sqrt(plus_variance + minus_variance), 0)
        studentised = np.where(spread > 0, contrast / spread, 0)
    return pd.DataFrame(
        {
            "area": areas,
            "events": events,
            "w_plus": plus,
            "sd_w_plus": np.sqrt(plus_variance),
            "w_minus": minus,
            "sd_w_minus": np.sqrt(minus_variance),
            "contrast": contrast,
            "sd_contrast": spread,
            "studentised_contrast": studentised,
            "significant": np.abs(studentised) > SIGNIFICANT_T,
            "abnormal": ~has_both,
        }
    )


def class_weights(
    areas: np.ndarray, events: np.ndarray, total_area: float, total_events: float, rule: str
) -> tuple[np.ndarray, np.ndarray]:
    """The weight that a cell of each class gets, and its variance.

    "zero" leaves a class with an empty count neutral, as the textbook programs do. "fix" is
    Dinamica EGO's Fix Abnormal Weights. "shrink" draws every class towards the prior.
    """
    others = np.maximum(areas - events, 0)
    total_others = total_area - total_events
    if min(total_events, total_others) <= 0:
        return np.zeros(len(areas)), np.zeros(len(areas))
    if rule == "shrink":
        rarer = min(total_events, total_others)
        a = events + SHRINKING * total_events / rarer
        b = others + SHRINKING * total_others / rarer
        return np.log(a / b * total_others / total_events), 1 / a + 1 / b
    table = weights_table(areas, events, total_area, total_events)
    weights = table["w_plus"].to_numpy()
    if rule == "fix":
        weights = np.where(others == 0, np.log1p(areas * total_others), weights)
        weights = np.where(events == 0, -np.log1p(areas * total_events), weights)
    return weights, table["sd_w_plus"].to_numpy() ** 2
