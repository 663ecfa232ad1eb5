"""A summary in plain words, the same in the terminal and in the report."""

from typing import Any

import pandas as pd

Summary = dict[str, Any]

SCORES = {
    "auc": ("AUC", "How often a presence scores above a place without one. Chance is 0.5."),
    "boyce": ("Boyce index", "Whether presences get denser as the score rises, from -1 to 1."),
    "tss": ("TSS", "Presences found minus false alarms, at the best threshold. Chance is near 0."),
    "omission": ("Omission", "The share of presences missed at that threshold."),
    "threshold": ("Threshold", "The score at which TSS is greatest."),
    "accuracy": ("Accuracy", "The share of records given the right class."),
    "kappa": ("Kappa", "Accuracy beyond chance: 0 is guessing and 1 is perfect."),
    "log_loss": ("Log loss", "How surprised the probabilities were by the truth. Lower is better."),
    "rmse": ("RMSE", "The typical error, in the response's units, with large ones counting more."),
    "mae": ("MAE", "The mean size of an error, in the response's units."),
    "re": ("RE", "The reduction of error, against predicting the training mean."),
    "ce": ("CE", "The coefficient of efficiency, against the held-out mean. It is the stricter."),
    "r2": ("R²", "The share of variation explained. At 0, the mean would do as well."),
}
SCHEMES = {
    "knndm": "kNNDM",
    "nndm": "NNDM",
    "loo": "leave-one-out",
    "predictors": "predictor-space",
}
THRESHOLDS = {
    "max-tss": "the threshold with the greatest TSS",
    "10th-percentile": "the threshold that nine in ten held-out presences reach",
    "given": "the threshold given",
}
DEMO_ERRORS = {
    "random_folds": "Random folds say",
    "spatial_folds": "Spatial folds say",
    "true": "True error, whole map",
    "true_where_applicable": "True error, where applicable",
}


def number(value: float | None) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    if pd.isna(value):
        return "undefined"
    assert value is not None
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def scheme_name(scheme: str) -> str:
    return SCHEMES.get(scheme, scheme)


def percent(share: float) -> str:
    """Rounded, but never to all or nothing."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def subject(summary: Summary) -> str:
    """What the map shows."""
    return {
        "presence-only": "Relative score for presence",
        "presence-absence": f"Probability of presence ({summary['response']})",
        "classes": f"Likeliest class of {summary['response']}",
        "quantity": f"Predicted {summary['response']}",
    }[summary["task"]]


def verdict_sentence(summary: Summary) -> str:
    validation = summary["validation"]
    interval = validation["interval"]
    figures = (
        f"{SCORES[interval['score']][0]} on held-out records is "
        f"{validation['scores'][interval['score']]:.2f} (95% interval {interval['low']:.2f} to "
        f"{interval['high']:.2f}), where chance gives {interval['chance']:g}"
    )
    p = validation.get("null_p")
    unrelated = (
        ""
        if p is None
        else f" Unrelated layers {'rarely' if p <= 0.05 else 'too often'} do as well (p = {p:.2g})."
    )
    return {
        "skill": f"The map has skill: {figures}.{unrelated}",
        "unproven": f"The map's skill is unproven: {figures}.{unrelated} Sample more places.",
        "no skill": f"The map has no skill, so do not rely on it: {figures}.",
    }[validation["verdict"]]


def range_sentences(summary: Summary) -> list[str]:
    binary, sentences = summary.get("binary", {}), []
    if binary.get("km2") is not None:
        sentences.append(
            f"{number(binary['km2'])} km² score {binary['threshold']:.3g} or more "
            f"({THRESHOLDS[binary['rule']]})."
        )
    if change := summary.get("range_change_km2"):
        gain, loss, stable = (number(change[name]) for name in ("gain", "loss", "stable"))
        sentences.append(
            f"Since the baseline, {gain} km² are gained, {loss} lost and {stable} stable."
        )
    return sentences


def comparison_lines(summary: Summary) -> list[str]:
    score, rows = summary["validation"]["interval"]["score"], summary.get("comparison", [])
    return [
        f"{row['method']} {SCORES[score][0]} {number(row['scores'][score])}, "
        + ("mapped" if row is rows[0] else standing(row, rows[0]["method"]))
        for row in rows
    ]


def standing(row: Summary, first: str) -> str:
    """How a method compares with the one that was mapped."""
    low, high = row["difference_interval"]
    if low is None or low <= 0 <= high:
        word = "not clearly different from"
    else:
        word = "better than" if low > 0 else "worse than"
    return f"{word} {first} (difference {number(low)} to {number(high)})"


def applicability_sentence(summary: Summary) -> str:
    share = summary["applicability"]["share_inside"]
    if share is None:
        return "The area of applicability was not mapped."
    sentence = f"That finding applies to {percent(share)} of the mapped area"
    return sentence + ("." if share == 1 else "; the rest is unlike anything it was tested on.")
