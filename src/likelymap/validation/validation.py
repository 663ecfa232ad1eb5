"""Test a procedure on held-out samples and against unrelated layers. Every verdict starts here."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.folds.folds import Folds, make_folds, with_scattered_background
from likelymap.mapping.workers import Workers
from likelymap.methods.predictor import Predictor
from likelymap.options import FitOptions, FoldOptions
from likelymap.samples import Samples
from likelymap.summary import NoiseTest, VerdictSummary
from likelymap.validation.area_scale import AreaScale
from likelymap.validation.cross_validation import Fits, cross_validate
from likelymap.validation.held_out import HeldOut
from likelymap.validation.procedure import Procedure
from likelymap.validation.quick_null import quick_null
from likelymap.validation.selection import auxiliary_layers
from likelymap.validation.tasks import TASKS
from likelymap.validation.unrelated_layers import Surrogates
from likelymap.validation.verdict import FEWEST_DRAWS, deciding_interval, judge_layers, judge_map


@dataclass(frozen=True, eq=False)
class Validation:
    procedure: Procedure
    samples: Samples
    folds: Folds
    strict_folds: Folds | None  # if those could flatter the map
    fits: Fits
    tests: list[HeldOut]  # on the folds, and on the strict ones if they score less
    importance_by_chance: dict[str, float]
    noise_test: NoiseTest | None
    summary: VerdictSummary

    @property
    def predictor(self) -> Predictor:
        return self.fits.predictor

    @property
    def predicted(self) -> np.ndarray:
        return self.fits.predicted

    @property
    def ranked_importance(self) -> dict[str, float]:
        return dict(sorted(self.fits.importance.items(), key=lambda item: -item[1]))


def validate(
    procedure: Procedure,
    samples: Samples,
    folds: Folds,
    noise_sets: int = 0,
    threshold: str | float = FitOptions.threshold,
) -> Validation:
    """With ``noise_sets``, the whole procedure is also repeated on so many surrogates."""
    rules = TASKS[samples.task]
    matched = folds if folds.suits_null else make_folds(samples, FoldOptions(), procedure.seed)
    strict_folds = _strict_folds(samples, folds, matched, procedure.seed)
    fits = cross_validate(procedure, samples, folds.splits)
    held_out = HeldOut.of(samples, folds, fits.predicted, threshold)
    tests = with_strict_test(held_out, procedure, samples, strict_folds, fits.scale)

    area = samples.study_area
    surrogates = Surrogates(area.layers, area.lattice, samples.places.x, samples.places.y)
    biases = auxiliary_layers(procedure.estimator, samples.table)
    evidence = samples.with_layers([name for name in samples.table if name not in biases])
    null = quick_null(evidence, matched.of_row, surrogates, procedure.seed)
    if biases:  # they are no evidence, but what they explain is no credit to the layers either
        beside = quick_null(samples, matched.of_row, surrogates, procedure.seed, fixed=biases)
        null = null._replace(p=beside.p)
    noise_test: NoiseTest | None = None
    if noise_sets:
        scores = _noise_scores(procedure, samples, folds, surrogates, biases, noise_sets)
        real = rules.deciding_score(held_out)
        p = (1 + sum(not score < real for score in scores)) / (1 + noise_sets)
        noise_test = {"p": p, "score": rules.deciding, "null": [*scores]}
        if noise_sets >= FEWEST_DRAWS:
            null = null._replace(p=p, score=float(np.median(scores)))

    summary: VerdictSummary = {
        "scheme": folds.scheme,
        "scores": {**rules.scores(held_out)},
        "verdict": judge_map(rules, tests),
        "layers_verdict": judge_layers(null.p),
        "interval": deciding_interval(rules, tests),
        "null_p": null.p,
        "null_score": null.score,
    }
    if len(tests) > 1:
        summary["strict_score"] = rules.deciding_score(tests[1])
    by_chance = null.importance | dict.fromkeys(biases, 0.0)
    return Validation(
        procedure, samples, folds, strict_folds, fits, tests, by_chance, noise_test, summary
    )


def hold_out(
    folds: Folds,
    procedure: Procedure,
    samples: Samples,
    scale: AreaScale | None,
    threshold: str | float,
    title: str,
) -> HeldOut:
    """With presences alone, ``scale`` is that of the map."""
    _, found = procedure.held_out(samples, folds.splits, title)
    predicted = np.full((len(samples), *found.shape[1:]), np.nan)
    predicted[np.concatenate(folds.splits.tests)] = scale.scores_at(found) if scale else found
    return HeldOut.of(samples, folds, predicted, threshold)


def with_strict_test(
    held_out: HeldOut,
    procedure: Procedure,
    samples: Samples,
    strict_folds: Folds | None,
    scale: AreaScale | None,
) -> list[HeldOut]:
    if strict_folds is None:
        return [held_out]
    strict = hold_out(strict_folds, procedure, samples, scale, held_out.threshold, "Strict folds")
    score = TASKS[samples.task].deciding_score
    return [held_out, strict] if score(strict) < score(held_out) else [held_out]


def _strict_folds(samples: Samples, folds: Folds, matched: Folds, seed: int) -> Folds | None:
    """Folds that resemble the mapping task, unless ``folds`` are just those.

    Background that is held out with its nearest presences flatters: they lie in the middle of it,
    and so are the most unlike what the model has seen, whatever the layers are.
    """
    if matched.is_random:
        return None if folds.is_random else matched
    if samples.task.has_background:
        return with_scattered_background(matched, samples, seed)
    return None if matched is folds else matched


def _noise_scores(
    procedure: Procedure,
    samples: Samples,
    folds: Folds,
    surrogates: Surrogates,
    biases: list[str],
    count: int,
) -> list[float]:
    """The deciding score of the whole procedure on each of so many surrogates."""
    on_one_thread = replace(procedure, workers=Workers(1))

    def work(random: np.random.Generator) -> float:
        table = surrogates.table(random)[samples.table.columns]
        table[biases] = samples.table[biases]
        unrelated = samples.with_table(table)
        return TASKS[samples.task].measure(*on_one_thread.held_out(unrelated, folds.splits))

    streams = np.random.default_rng([procedure.seed, 1]).spawn(count)
    return list(procedure.workers.spread("Noise test", work, streams))
