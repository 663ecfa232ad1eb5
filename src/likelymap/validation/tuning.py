"""Which of a method's settings to try."""

from collections.abc import Mapping

from sklearn.base import BaseEstimator

from likelymap.data.names import plain
from likelymap.errors import InputError
from likelymap.methods.choice import find_setting
from likelymap.methods.foreign import Foreign
from likelymap.methods.settings import refuse_spelt_twice
from likelymap.methods.unused_settings import Candidates, refuse_set_and_tried
from likelymap.options import LearningOptions
from likelymap.spelling import by_interface

INNER = "estimator__"  # what scikit-learn puts before the settings of an estimator that we wrap


def tuning_candidates(name: str, estimator: BaseEstimator, learning: LearningOptions) -> Candidates:
    """Those that were given, or for True the method's own that were not set."""
    if isinstance(learning.tune, Mapping):
        refuse_spelt_twice(learning.tune)
        refuse_set_and_tried(learning.settings or {}, learning.tune)
        prefix = ""
        if isinstance(estimator, Foreign):
            estimator = estimator.estimator
            prefix = INNER
        given = learning.tune.items()
        return {prefix + find_setting(key, estimator, name): values for key, values in given}
    if not learning.tune:
        return {}
    fixed = set(map(plain, learning.settings or ()))
    usual = getattr(estimator, "tuning_grid", {})
    candidates = {key: values for key, values in usual.items() if key not in fixed}
    if not candidates:
        example = by_interface("--try NAME=A,B,C", "tune={NAME: [A, B, C]}")
        raise InputError(f"{name} has no usual settings left to tune. Name some with {example}.")
    return candidates
