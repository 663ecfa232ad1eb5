"""How a run completes the method that it is given."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import likelymap as lm
from likelymap.data.response import Task
from likelymap.methods.choice import choose_methods
from likelymap.methods.settings import with_settings
from likelymap.methods.state import method_from_state, method_to_state


def choose_method(method, task, settings, seed):
    return choose_methods([method], task, settings, seed)[0]


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("task", list(Task))
def test_an_estimator_gives_the_model_that_its_name_does(task, seed):
    table = np.random.default_rng(0).normal(size=(60, 2))
    states = []
    for method in (lm.Forest(random_state=None), "forest"):
        _, forest = choose_method(method, task, {"n_estimators": 10}, seed)
        states.append(method_to_state(forest.fit(table, table[:, 0] > 1)))
    np.testing.assert_equal(*states)


def test_a_forest_given_absences_predicts_their_prevalence(site):
    records = pd.read_csv(site.records)
    records["rare"] = (np.arange(len(records)) % 10 == 0).astype(int)
    given = lm.Forest(n_estimators=30)
    model = lm.fit(records, site.layers, "rare", method=given)
    assert model.held_out["predicted"].mean() == pytest.approx(0.1, abs=0.04)
    assert (model.estimator.task, given.task) == ("presence-absence", None)


@pytest.mark.parametrize("kind", [lm.Forest, lm.Boosting, lm.Garp])
def test_alone_an_unset_task_is_presence_only(kind):
    table = np.random.default_rng(0).normal(size=(100, 2))
    found = table[:, 0] > 1
    unset = method_from_state(method_to_state(kind().fit(table, found)))
    stated = kind(task="presence-only").fit(table, found)
    np.testing.assert_array_equal(unset.predict_proba(table), stated.predict_proba(table))


def test_the_task_reaches_an_estimator_in_a_pipeline(site):
    pipeline = make_pipeline(StandardScaler(), lm.Forest(n_estimators=10))
    model = lm.fit(site.records, site.layers, "zinc", method=pipeline)
    assert model.estimator[-1].task == "quantity"
    assert pipeline[-1].task is None


@pytest.mark.parametrize("wrap", [clone, make_pipeline])
def test_another_task_than_the_runs_is_refused(site, wrap):
    message = "Forest was given the task presence-only, and the run's task is presence-absence"
    with pytest.raises(lm.InputError, match=message):
        lm.fit(site.records, site.layers, "found", method=wrap(lm.Forest("presence-only")))


def test_a_seed_of_its_own_is_kept():
    _, forest = choose_method(lm.Forest(random_state=7), Task.QUANTITY, {}, seed=3)
    assert forest.random_state == 7


def test_a_subclass_can_add_a_setting():
    class Stumps(lm.Forest):
        def __init__(self, task=None, count=3):
            super().__init__(task, n_estimators=count, max_depth=1)
            self.count = count

    _, stumps = choose_method(Stumps(count=5), Task.QUANTITY, {}, seed=0)
    assert stumps.get_params() == {"task": "quantity", "count": 5}


def test_a_setting_for_one_layer_and_one_for_all_keep_each_other():
    settings = {"ranges.slope": [5], "ranges": "quantile"}
    _, weights = choose_method("weights", Task.PRESENCE_ONLY, settings, seed=0)
    assert weights.ranges == {"slope": [5], "*": "quantile"}
    assert with_settings(weights, {"ranges": "auto"}).ranges == {"slope": [5], "*": "auto"}


def test_listing_the_methods_loads_no_heavy_library():
    code = (
        "import sys, likelymap.methods.registry; "
        "assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_subclass_may_keep_scikit_learns_signature():
    class Contrary(lm.Forest):
        def predict_proba(self, X):
            return 1 - super().predict_proba(X)

    values = np.arange(40.0)[:, None]
    is_high = (values[:, 0] >= 20).astype(int)
    forest = Contrary("presence-absence", n_estimators=5, random_state=0).fit(values, is_high)
    assert list(forest.predict([[0.0], [39.0]])) == [1, 0]
