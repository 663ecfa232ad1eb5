"""A summary in plain words, the same in the terminal and in the report."""

from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from likelymap.errors import listing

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
# Past these, the advice names a weakness.
FEW_RECORDS = 50
LOW_SHARE_INSIDE = 0.8
FAR_BEYOND_FOLDS = 3
FLATTERING_GAP = 0.05
ALIKE_ERRORS = 0.1
MANY_DROPPED = 0.2


def number(value: float | None) -> str:
    """Three significant digits, without an exponent for everyday sizes."""
    if pd.isna(value):
        return "undefined"
    assert value is not None
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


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
    rough = " The interval is wide, so how much skill is unsure." * (
        interval["low"] <= interval["chance"]
    )
    return {
        "skill": f"The map has skill: {figures}.{unrelated}{rough}",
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
            f"Of the {number(sum(change.values()))} km² that the baseline also covers, {gain} are "
            f"gained, {loss} lost and {stable} stable."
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
    findings = (
        "Those findings apply"
        if len(summary.get("transitions", ())) > 1
        else "That finding applies"
    )
    sentence = f"{findings} to {percent(share)} of the area"
    return sentence + ("." if share == 1 else "; the rest is unlike anything it was tested on.")


def given(summary: Summary) -> Summary:
    """The options that the command was given, as far as they are known."""
    return summary.get("repeat", {}).get("settings", {})


def source_sentence(summary: Summary) -> str:
    noun, options = (
        "presence record" if summary["task"] == "presence-only" else "record",
        given(summary),
    )
    has_file = "records" in options and summary["repeat"]["command"]
    source = [PurePath(options["records"]).name, *options.get("where", ())] if has_file else []
    return (
        f"Learnt from {counted(summary['records']['used'], noun)}"
        + f" ({', '.join(source)})" * bool(source)
        + f" and {counted(len(summary['layers']), 'layer')} by the {summary['method']} method."
        + " This map carries that model to the layers given." * ("model" in options)
    )


def error_sentence(summary: Summary) -> str:
    scores = summary["validation"]["scores"]
    if summary["task"] == "quantity":
        return (
            f"Expect an error of about {number(scores['rmse'])} in the units of "
            f"{summary['response']} (RMSE; MAE {number(scores['mae'])})."
        )
    if summary["task"] == "classes":
        return (
            f"Expect the wrong class at {percent(1 - scores['accuracy'])} of places like the "
            "records."
        )
    others = "background" if summary["task"] == "presence-only" else "absences"
    cut = summary["binary"]
    return (
        f"Cut at a score of {number(cut['threshold'])}, it misses {percent(cut['omission'])} "
        f"of held-out presences and flags {percent(cut['flagged'])} of the {others}."
    )


def finding_sentences(summary: Summary) -> list[str]:
    """What follows the verdict: where it applies, the error to expect, and the range."""
    return [applicability_sentence(summary), error_sentence(summary), *range_sentences(summary)]


def advice(summary: Summary) -> list[str]:
    """Each weakness that the summary shows, with what to do about it."""
    validation, records = summary["validation"], summary["records"]
    share, sentences = summary["applicability"]["share_inside"], []
    if validation["verdict"] == "no skill":
        sentences.append(
            "These layers do not predict new places. Check the records' coordinates, and look for "
            "layers that bear more directly on what you map."
        )
    if validation["verdict"] == "unproven":
        sentences.append(
            "The score could be luck. Treat the map as a hypothesis, and test it with records from "
            "new places, far from those you have."
        )
    if records["used"] < FEW_RECORDS:
        sentences.append(
            f"With only {records['used']} records, every figure is rough. Add records, or keep to "
            "a few layers with --use."
        )
    if share is not None and share < LOW_SHARE_INSIDE:
        sentences.append(
            f"The error is unknown on {percent(1 - share)} of the area. Publish "
            "prediction_applicable.tif, which leaves that out, or collect records there."
        )
    sentences += _validation_advice(summary)
    # Records that --where or --thin left out were never wanted.
    asked = tuple(
        f"{one.partition('=')[0].strip()} is not ".lower()
        for one in given(summary).get("where", ())
    )
    dropped = {
        why: rows
        for why, rows in records["dropped"].items()
        if not why.lower().startswith((*asked, "thinned"))
    }
    lost = sum(dropped.values())
    if lost > MANY_DROPPED * (lost + records["used"]):
        reason = max(dropped, key=lambda why: dropped[why])
        sentences.append(
            f"{lost:,} of {lost + records['used']:,} records were dropped, most often as: "
            f"{reason}. Check "
            "in the run's dropped.csv that you meant to lose them."
        )
    return sentences


def _validation_advice(summary: Summary) -> list[str]:
    validation, sentences = summary["validation"], []
    score, bands = validation["interval"]["score"], validation["residual_correlogram"]
    honest, at_random = validation["scores"][score], validation["random_folds"].get(score)
    if validation["scheme"] == "random":
        sentences.append(
            "Random folds flatter a map if the records are clustered. Run again with --folds knndm "
            "before quoting these scores."
        )
    elif at_random is not None and at_random - honest > FLATTERING_GAP:
        sentences.append(
            f"Random folds would flatter this map ({SCORES[score][0]} {at_random:.2f}). Quote "
            f"{honest:.2f}, and compare it only with studies that validated spatially."
        )
    near, far = (
        np.median(np.array(validation["distances"][name], float)) for name in ("held_out", "map")
    )
    if validation["scheme"] != "random" and far > FAR_BEYOND_FOLDS * near > 0:
        sentences.append(
            f"The map's cells are typically {far / near:,.0f} times as far from the records as "
            "held-out records were from training, so its errors are likely larger than these, even "
            "where it applies. Add distant records, or cut the map with --buffer."
        )
    # At presences alone the errors are just the scores, which are smooth in any map.
    is_telling = summary["task"] != "presence-only" and bands and bands["moran"]
    if is_telling and bands["moran"][0] > max(bands["high"][0], ALIKE_ERRORS):
        sentences.append(
            f"Near places err alike (Moran's I {bands['moran'][0]:.2f}), so errors will not cancel "
            "over a district. Look for a missing layer."
        )
    return sentences


def auc_text(validation: Summary) -> str:
    interval = validation["interval"]
    return (
        f"{validation['scores']['auc']:.2f} (95% interval {interval['low']:.2f} to "
        f"{interval['high']:.2f})"
    )


def change_advice(transitions: list[Summary]) -> list[str]:
    weak = [one for one in transitions if one["validation"]["verdict"] != "skill"]
    names = listing(f"{one['from']} to {one['to']}" for one in weak)
    return [
        f"The model has not shown that it can place {names}. Rely on the amount of that change and "
        "not on its place, or add layers that drive it."
    ] * bool(weak)
