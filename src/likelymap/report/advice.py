"""Each weakness that a summary shows, with something that the user can do about it."""

from collections import Counter

import numpy as np

from likelymap.data.response import Task
from likelymap.report.wording import SCORES, percent, transition_names
from likelymap.spelling import spelled
from likelymap.summary import RecordCounts, Summary, TransitionSummary, ValidationSummary

# Past these, the advice names a weakness.
FEW_RECORDS = 50
LOW_SHARE_INSIDE = 0.8
FAR_BEYOND_FOLDS = 3
FLATTERING_GAP = 0.05
ALIKE_ERRORS = 0.1
MANY_DROPPED = 0.2


def advice(summary: Summary, is_carried: bool = False) -> list[str]:
    records = summary["records"]
    sentences = _verdict_advice(summary["validation"], is_carried)
    if records["used"] < FEW_RECORDS:
        sentences.append(
            f"With only {records['used']} records, every figure is rough. Add records, or keep to "
            f"a few layers with {spelled('use')}."
        )
    sentences += _area_advice(summary, is_carried)
    return sentences + _validation_advice(summary) + _dropped_advice(records)


def _verdict_advice(validation: ValidationSummary, is_carried: bool) -> list[str]:
    verdict = validation["verdict"]
    is_proven = validation["layers_verdict"] == "proven"
    if "null_score" not in validation:
        return [
            "An earlier release tested this model, and its intervals, omission and area of "
            "applicability can flatter. Fit it again before quoting them."
        ]
    if verdict == "no skill" and not is_proven:
        return [
            "These layers do not predict new places. Check the records' coordinates, and look for "
            "layers that bear more directly on what you map."
        ]
    if verdict != "skill" and is_proven:
        return [
            "The layers bear on the records, but this map has not shown that it holds at new "
            f"places. Treat it as a hypothesis. Try another {spelled('method')}, or keep to the "
            f"most important layers with {spelled('use')}."
        ]
    if verdict == "unproven":
        return [
            "The score could be luck. Treat the map as a hypothesis, and look for layers that bear "
            "more directly on what you map. Any new records help most if they are far from these."
        ]
    if is_proven:
        return []
    if is_carried:
        return [
            "The model may only have learnt where its records lie. Treat what it says of other "
            "places or times as a hypothesis, and check it against records from there."
        ]
    return [
        "Use the map for this area as it is now. It may only have learnt where the records lie, so "
        "do not carry it to other places or times, or take its important layers for causes."
    ]


def _area_advice(summary: Summary, is_carried: bool) -> list[str]:
    share = summary["applicability"]["share_inside"]
    is_usable = summary["validation"]["verdict"] != "no skill"
    if "points" in summary or share is None or share >= LOW_SHARE_INSIDE or not is_usable:
        return []
    sentence = (
        f"The error is unknown on {percent(1 - share)} of the area. Show "
        "prediction_applicable.tif, which leaves that out."
    )
    has_random_background = summary["background"] and "background" not in summary["note_codes"]
    if has_random_background and not is_carried:
        sentence += (
            f" If that ground was searched too, say so with {spelled('effort')} or "
            f"{spelled('target_group')}."
        )
    return [sentence]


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


def _dropped_advice(records: RecordCounts) -> list[str]:
    # Records that were filtered or thinned out were never wanted.
    unwanted = {
        why for why, code in records["dropped_codes"].items() if code in ("where", "thinned")
    }
    dropped = Counter(
        {why: rows for why, rows in records["dropped"].items() if why not in unwanted}
    )
    lost = dropped.total()
    if lost <= MANY_DROPPED * (lost + records["used"]):
        return []
    return [
        f"{lost:,} of {lost + records['used']:,} records were dropped, most often as: "
        f"{dropped.most_common()[0][0]}. Check that you meant to lose them."
    ]


def change_advice(transitions: list[TransitionSummary]) -> list[str]:
    unplaced, unexplained = [], []
    for one in transitions:
        if one["validation"]["verdict"] != "skill":
            unplaced.append(one)
        elif one["validation"]["layers_verdict"] != "proven":
            unexplained.append(one)
    sentences = []
    if names := transition_names(unplaced):
        sentences.append(
            f"The model has not shown that it can place {names}. Rely on the amount of "
            "that change and not on its place, or add layers that drive it."
        )
    if names := transition_names(unexplained):
        sentences.append(
            f"The model places {names} in the fitted period, but may only have "
            "learnt where that lay. Before relying on its places in another period, compare a "
            "simulation with a third date."
        )
    tested = [one["validation"] for one in transitions if "interval" in one["validation"]]
    if any("null_p" not in validation for validation in tested):
        sentences.append("This model was never tested against unrelated layers. Fit it again.")
    return sentences
