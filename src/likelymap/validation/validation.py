"""Test a procedure on held-out samples and against unrelated layers. Every verdict starts here."""

from dataclasses import dataclass, replace

import numpy as np

from likelymap.folds.folds import Folds, make_folds
from likelymap.mapping.workers import Workers
from likelymap.methods.predictor import Predictor
from likelymap.options import FoldOptions
from likelymap.samples import Samples
from likelymap.summary import NoiseTest, VerdictSummary
from likelymap.validation.cross_validation import cross_validate
from likelymap.validation.procedure import Procedure
from likelymap.validation.quick_null import quick_null
from likelymap.validation.tasks import TASKS
from likelymap.validation.unrelated_layers import Surrogates
from likelymap.validation.verdict import FEWEST_DRAWS, judge


@dataclass(frozen=True, eq=False)
class Validation:
    procedure: Procedure
    samples: Samples
    folds: Folds
    predictor: Predictor  # fitted on every row
    predicted: np.ndarray  # while held out; NaN for a row that no fold tests
    importance: dict[str, float]  # for each layer that the predictor uses, in its order
    importance_by_chance: dict[str, float]
    noise_test: NoiseTest | None
    summary: VerdictSummary

    @property
    def ranked_importance(self) -> dict[str, float]:
        return dict(sorted(self.importance.items(), key=lambda item: -item[1]))


def validate(
    procedure: Procedure, samples: Samples, folds: Folds, noise_sets: int = 0
) -> Validation:
    """With ``noise_sets``, the whole procedure is also repeated on so many surrogates."""
    predictor, predicted, importance = cross_validate(procedure, samples, folds.splits)
    rules = TASKS[samples.task]
    tested = folds.of_row >= 0
    observed = samples.observed[tested]
    held_out = predicted[tested]

    area = samples.study_area
    surrogates = Surrogates(area.layers, area.lattice, samples.places.x, samples.places.y)
    null_folds = folds if folds.suits_null else make_folds(samples, FoldOptions(), procedure.seed)
    null_p, by_chance = quick_null(samples, null_folds.of_row, surrogates, procedure.seed)
    noise_test: NoiseTest | None = None
    if noise_sets:
        real = rules.measure(observed, held_out)
        null = _noise_scores(procedure, samples, folds, surrogates, noise_sets)
        p = (1 + sum(not score < real for score in null)) / (1 + noise_sets)
        noise_test = {"p": p, "score": rules.deciding, "null": [*null]}
        if noise_sets >= FEWEST_DRAWS:
            null_p = p

    verdict, interval = judge(rules, observed, held_out, folds.blocks[tested], null_p)
    summary: VerdictSummary = {
        "scheme": folds.scheme,
        "scores": {**rules.scores(observed, held_out)},
        "verdict": verdict,
        "interval": interval,
        "null_p": null_p,
    }
    return Validation(
        procedure, samples, folds, predictor, predicted, importance, by_chance, noise_test, summary
    )


def _noise_scores(
    procedure: Procedure, samples: Samples, folds: Folds, surrogates: Surrogates, count: int
) -> list[float]:
    """The deciding score of the whole procedure on each of so many surrogates."""
    on_one_thread = replace(procedure, workers=Workers(1))

    def work(random: np.random.Generator) -> float:
        unrelated = samples.with_table(surrogates.table(random)[samples.table.columns])
        return TASKS[samples.task].measure(*on_one_thread.held_out(unrelated, folds.splits))

    streams = np.random.default_rng([procedure.seed, 1]).spawn(count)
    return list(procedure.workers.spread("Noise test", work, streams))
