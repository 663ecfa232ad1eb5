"""A summary in plain words, the same in the terminal and in the report."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from likelymap.data.response import Task
from likelymap.errors import listing
from likelymap.options import FitOptions
from likelymap.summary import (
    Binary,
    ChangeSummary,
    Rival,
    Summary,
    TransitionSummary,
    TransitionValidation,
    VerdictSummary,
)
from likelymap.validation.tasks import TASKS, TaskRules

SCORES = {
    "auc": ("AUC", "How often a presence scores above a place without one. At best 1."),
    "boyce": ("Boyce index", "Whether presences get denser as the score rises, from -1 to 1."),
    "tss": ("TSS", "Presences found minus false alarms, at the threshold. At best 1."),
    "omission": ("Omission", "The share of presences missed at the threshold."),
    "threshold": ("Threshold", "The score from which a place counts as suitable."),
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
    "max-tss": "the threshold for the greatest TSS",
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
    rules = TASKS[Task(summary["task"])]
    if summary["is_relative"] and summary["response"]:
        relative = TASKS[Task.PRESENCE_ONLY]
        modelled = rules.modelled.replace("the probability of", "a relative score for")
        return replace(rules, subject=relative.subject, band=relative.band, modelled=modelled)
    return rules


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


def against_unrelated(validation: VerdictSummary | TransitionValidation) -> str:
    """The deciding score, beside what unrelated layers or else chance would give."""
    figures = deciding_figures(validation)
    usual = validation.get("null_score")
    if usual is None:
        return f"{figures}, where chance gives {validation['interval']['chance']:g}"
    return f"{figures}, where unrelated layers score {usual:z.2f}"


def layers_sentence(validation: VerdictSummary | TransitionValidation) -> str:
    """Whether the layers are the reason, which is what carrying a model elsewhere rests on."""
    if "null_p" not in validation:
        return "The layers' part is unproven: they were not tested against unrelated ones."
    verdict = validation["layers_verdict"]
    how_often = "rarely" if verdict == "proven" else "too often"
    return (
        f"The layers' part is {verdict}: unrelated layers {how_often} do as well "
        f"(p = {validation['null_p']:.2g})."
    )


def verdict_sentence(summary: Summary, subject: str = "The map") -> str:
    validation = summary["validation"]
    interval = validation["interval"]
    figures = (
        f"{SCORES[interval['score']][0]} on held-out records is {against_unrelated(validation)}."
    )
    if validation["verdict"] == "no skill":
        return f"{subject} has no skill, so do not rely on it: {figures}"
    if validation["verdict"] == "unproven":
        if (strict := validation.get("strict_score")) is not None:
            figures += f" On strict folds it is {strict:z.2f}."
        return f"{subject}'s skill is unproven: {figures}"
    if interval["low"] is None or interval["low"] <= interval["chance"]:
        figures += " The interval is wide, so how much skill is unsure."
    return f"{subject} has skill: {figures}"


def headlines(summary: Summary, is_carried: bool = False) -> list[str]:
    """The two verdicts. That on the layers comes first for a model that is carried elsewhere."""
    on_layers = layers_sentence(summary["validation"])
    if is_carried:
        return [on_layers, verdict_sentence(summary, "The original map")]
    return [verdict_sentence(summary), on_layers]


def transition_verdicts(validation: TransitionValidation) -> str:
    """A simulation carries the model to another time, so the layers come first."""
    on_map = {"skill": "has skill", "no skill": "has no skill"}.get(
        validation["verdict"], "unproven"
    )
    return f"layers {validation['layers_verdict']}, map {on_map}"


def transition_names(transitions: Iterable[TransitionSummary]) -> str:
    return listing(f"{one['from']} to {one['to']}" for one in transitions)


def simulation_sentence(transitions: list[TransitionSummary]) -> str:
    """On the layers, which carry the places of change from the fitted period to another."""
    unproven = [one for one in transitions if one["validation"]["layers_verdict"] != "proven"]
    unplaced = [one for one in transitions if one["validation"]["verdict"] != "skill"]
    sentence = "The layers' part is proven for every transition."
    if names := transition_names(unproven):
        sentence = f"The layers' part is unproven for {names}, so those places may not carry over."
    if names := transition_names(unplaced):
        sentence += f" The model has not shown that it can place {names}."
    return sentence


def carried_style(validation: VerdictSummary | TransitionValidation) -> str:
    """The weaker of the two verdicts, which colours a page that rests on both."""
    is_doubtful = validation["verdict"] == "skill" and validation["layers_verdict"] != "proven"
    return "unproven" if is_doubtful else validation["verdict"]


def area(km2: float, step: float = 0) -> str:
    """To the nearest step, but to at most three significant digits; with no step, to two."""
    if km2 <= 0:
        return "0"
    size = 10 ** np.floor(np.log10(km2))
    step = np.clip(step, size / 100, size) if step else size / 10
    rounded = round(km2 / step) * step
    return f"{rounded / 1e6:g} million" if rounded >= 1e6 else f"{rounded:,.10g}"


def suitable_area(binary: Binary) -> str:
    """With no more digits than its interval bears out."""
    km2 = binary["km2"] or 0
    low, high = (end or 0 for end in binary.get("km2_interval", (km2, km2)))
    if low == high:
        return f"about {area(km2)} km²"
    step = 10 ** np.floor(np.log10((high - low) / 5))
    return f"about {area(km2, step)} km² (95% interval {area(low, step)} to {area(high, step)})"


def range_sentences(summary: Summary) -> list[str]:
    binary = summary.get("binary")
    sentences = []
    if binary and binary.get("km2") is not None:
        sentences.append(
            f"The suitable area is {suitable_area(binary)}. It scores {binary['threshold']:.3g} or "
            f"more, {THRESHOLDS[binary['rule']]}."
        )
    if change := summary.get("range_change_km2"):
        gain, loss, stable = (area(change[name]) for name in ("gain", "loss", "stable"))
        sentences.append(
            f"Of the {area(sum(change.values()))} km² that the baseline also covers, about {gain} "
            f"become suitable, {loss} cease to be and {stable} stay so."
        )
    return sentences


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
    return _applies(share, "points" if "points" in summary else "area")


def change_applicability_sentence(summary: ChangeSummary) -> str:
    return _applies(summary["applicability"]["share_inside"], "area")


def _applies(share: float, whole: str) -> str:
    sentence = f"Those findings apply to {percent(share)} of the {whole}"
    return sentence + ("." if share == 1 else "; the rest is unlike anything that was tested.")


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
