"""A summary in plain words, the same in the terminal and in the report."""

from collections import Counter
from pathlib import PurePath

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import listing
from likelymap.options import FitOptions
from likelymap.spelling import spelled
from likelymap.summary import (
    ChangeSummary,
    Rival,
    Summary,
    TransitionSummary,
    TransitionValidation,
    VerdictSummary,
)
from likelymap.validation.tasks import TASKS, TaskRules
from likelymap.validation.verdict import SIGNIFICANT_P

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
    if value is None or pd.isna(value):
        return "undefined"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.3g}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def scheme_name(scheme: str) -> str:
    return SCHEMES.get(scheme, scheme)


def percent(share: float) -> str:
    """Rounded, but never to all or nothing."""
    if 0 < share < 0.005 or 0.995 <= share < 1:
        return "under 1%" if share < 0.5 else "over 99%"
    return f"{share:.0%}"


def rules_of(summary: Summary) -> TaskRules:
    return TASKS[Task(summary["task"])]


def subject(summary: Summary) -> str:
    """What the map shows."""
    return rules_of(summary).subject.format(response=summary["response"])


def deciding_figures(validation: VerdictSummary | TransitionValidation) -> str:
    interval = validation["interval"]
    score = validation["scores"][interval["score"]]
    low, high = interval["low"], interval["high"]
    if score is None or low is None or high is None:
        return "undefined"
    return f"{score:.2f} (95% interval {low:.2f} to {high:.2f})"


def null_sentence(p: float) -> str:
    how_often = "rarely" if p <= SIGNIFICANT_P else "too often"
    return f"Unrelated layers {how_often} do as well (p = {p:.2g})."


def verdict_sentence(summary: Summary) -> str:
    validation = summary["validation"]
    interval = validation["interval"]
    figures = (
        f"{SCORES[interval['score']][0]} on held-out records is {deciding_figures(validation)}, "
        f"where chance gives {interval['chance']:g}."
    )
    if validation["verdict"] == "no skill":
        return f"The map has no skill, so do not rely on it: {figures}"
    figures += f" {null_sentence(validation['null_p'])}"
    if validation["verdict"] == "unproven":
        return f"The map's skill is unproven: {figures} Sample more places."
    if interval["low"] is None or interval["low"] <= interval["chance"]:
        figures += " The interval is wide, so how much skill is unsure."
    return f"The map has skill: {figures}"


def range_sentences(summary: Summary) -> list[str]:
    binary = summary.get("binary")
    sentences = []
    if binary and binary.get("km2") is not None:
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


def result_lines(summary: Summary) -> list[str]:
    """What the terminal shows of a model's results."""
    records, validation = summary["records"], summary["validation"]
    scores = ", ".join(
        f"{SCORES[key][0]} {number(one)}" for key, one in validation["scores"].items()
    )
    lines = [
        verdict_sentence(summary),
        *finding_sentences(summary),
        "",
        f"Map:     {subject(summary)}, by {summary['method']}",
        f"Scores:  {scores} ({scheme_name(validation['scheme'])} folds)",
    ]
    score = validation["interval"]["score"]
    rivals = summary.get("comparison", [])
    for row in rivals:
        place = "mapped" if row is rivals[0] else standing(row, summary["method"])
        lines.append(
            f"Compare: {row['method']} {SCORES[score][0]} {number(row['scores'][score])}, {place}"
        )
    lines.append(f"Records: {records['used']:,} used of {records['read']:,}")
    lines += [f"         {count:,} dropped: {why}" for why, count in records["dropped"].items()]
    return lines + [f"Advice:  {sentence}" for sentence in advice(summary)]


def standing(row: Rival, first: str) -> str:
    """How a method compares with the one that was mapped."""
    low, high = row["difference_interval"]
    if low is None or high is None or low <= 0 <= high:
        word = "not clearly different from"
    else:
        word = "better than" if low > 0 else "worse than"
    return f"{word} {first} (difference {number(low)} to {number(high)})"


def applicability_sentence(summary: Summary) -> str:
    share = summary["applicability"]["share_inside"]
    if share is None:
        return "The area of applicability was not mapped."
    return _applies("That finding applies", share, "points" if "points" in summary else "area")


def change_applicability_sentence(summary: ChangeSummary) -> str:
    findings = "Those findings apply" if len(summary["transitions"]) > 1 else "That finding applies"
    return _applies(findings, summary["applicability"]["share_inside"], "area")


def _applies(findings: str, share: float, whole: str) -> str:
    sentence = f"{findings} to {percent(share)} of the {whole}"
    return sentence + ("." if share == 1 else "; the rest is unlike anything it was tested on.")


def source_sentence(summary: Summary, options: FitOptions) -> str:
    noun = "presence record" if Task(summary["task"]).has_background else "record"
    given = summary["repeat"]["settings"] if "repeat" in summary else {}
    is_carried = "model" in given
    source = list(options.where)
    if not is_carried and "records" in given and summary["repeat"]["command"]:
        source.insert(0, PurePath(given["records"]).name)
    sentence = f"Learnt from {counted(summary['records']['used'], noun)}"
    if source:
        sentence += f" ({', '.join(source)})"
    sentence += (
        f" and {counted(len(summary['layers']), 'layer')} by the {summary['method']} method."
    )
    if "points" in summary:
        return f"{sentence} Its predictions at the points given are in predictions.csv."
    return (
        f"{sentence} This map carries that model to the layers given." if is_carried else sentence
    )


def error_sentence(summary: Summary) -> str:
    scores = summary["validation"]["scores"]
    if cut := summary.get("binary"):
        missed, flagged = percent(cut["omission"]), percent(cut["flagged"])
        return (
            f"Cut at a score of {number(cut['threshold'])}, it misses {missed} of held-out "
            f"presences and flags {flagged} of the {rules_of(summary).others}."
        )
    if summary["classes"]:
        wrong = percent(1 - (scores["accuracy"] or 0))
        return f"Expect the wrong class at {wrong} of places like the records."
    return (
        f"Expect an error of about {number(scores['rmse'])} in the units of "
        f"{summary['response']} (RMSE; MAE {number(scores['mae'])})."
    )


def finding_sentences(summary: Summary) -> list[str]:
    """What follows the verdict: where it applies, the error to expect, and the range."""
    sentences = [
        applicability_sentence(summary),
        error_sentence(summary),
        *range_sentences(summary),
    ]
    if points := summary.get("points"):
        sentences.append(f"{points['used']:,} of {points['read']:,} points have a prediction.")
        sentences += [f"{count:,} have none: {why}." for why, count in points["dropped"].items()]
    return sentences


def advice(summary: Summary) -> list[str]:
    """Each weakness that the summary shows, with what to do about it."""
    validation, records = summary["validation"], summary["records"]
    share = summary["applicability"]["share_inside"]
    sentences = []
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
            f"a few layers with {spelled('use')}."
        )
    if "points" not in summary and share is not None and share < LOW_SHARE_INSIDE:
        sentences.append(
            f"The error is unknown on {percent(1 - share)} of the area. Publish "
            "prediction_applicable.tif, which leaves that out, or collect records there."
        )
    sentences += _validation_advice(summary)
    # Records that were filtered or thinned out were never wanted.
    unwanted = {
        why for why, code in records["dropped_codes"].items() if code in ("where", "thinned")
    }
    dropped = Counter(
        {why: rows for why, rows in records["dropped"].items() if why not in unwanted}
    )
    lost = dropped.total()
    if lost > MANY_DROPPED * (lost + records["used"]):
        sentences.append(
            f"{lost:,} of {lost + records['used']:,} records were dropped, most often as: "
            f"{dropped.most_common()[0][0]}. Check in the run's dropped.csv that you meant to "
            "lose them."
        )
    return sentences


def _validation_advice(summary: Summary) -> list[str]:
    validation = summary["validation"]
    sentences = []
    score = validation["interval"]["score"]
    bands = validation["residual_correlogram"]
    honest = validation["scores"][score]
    at_random = validation["random_folds"].get(score)
    if validation["scheme"] == "random":
        sentences.append(
            "Random folds flatter a map if the records are clustered. Run again with "
            f"{spelled('folds', 'knndm')} before quoting these scores."
        )
    elif honest is not None and at_random is not None and at_random - honest > FLATTERING_GAP:
        sentences.append(
            f"Random folds would flatter this map ({SCORES[score][0]} {at_random:.2f}). Quote "
            f"{honest:.2f}, and compare it only with studies that validated spatially."
        )
    near = np.median(validation["distances"]["held_out"])
    far = np.median(validation["distances"]["map"])
    if validation["scheme"] != "random" and far > FAR_BEYOND_FOLDS * near > 0:
        sentences.append(
            f"The map's cells are typically {far / near:,.0f} times as far from the records as "
            "held-out records were from training, so its errors are likely larger than these, even "
            f"where it applies. Add distant records, or cut the map with {spelled('buffer')}."
        )
    # At presences alone the errors are just the scores, which are smooth in any map.
    is_telling = not Task(summary["task"]).has_background and bands.get("moran")
    if is_telling and bands["moran"][0] > max(bands["high"][0], ALIKE_ERRORS):
        sentences.append(
            f"Near places err alike (Moran's I {bands['moran'][0]:.2f}), so errors will not cancel "
            "over a district. Look for a missing layer."
        )
    return sentences


def transition_lines(summary: ChangeSummary) -> list[str]:
    """What the terminal shows of a land-change fit."""
    lines = [
        f"{one['from']} to {one['to']}: {one['validation']['verdict']}, "
        f"AUC {number(one['validation']['scores']['auc'])} "
        f"({one['changed']:,} of {one['cells']:,} cells changed)"
        for one in summary["transitions"]
    ]
    return [*lines, change_applicability_sentence(summary)]


def change_advice(transitions: list[TransitionSummary]) -> list[str]:
    sentences = []
    weak = [one for one in transitions if one["validation"]["verdict"] != "skill"]
    if names := listing(f"{one['from']} to {one['to']}" for one in weak):
        sentences.append(
            f"The model has not shown that it can place {names}. Rely on the amount of that change "
            "and not on its place, or add layers that drive it."
        )
    if any("null_p" not in one["validation"] for one in transitions if one not in weak):
        sentences.append(
            "This model was never tested against unrelated layers, so its skill may be luck. "
            "Fit it again."
        )
    return sentences
