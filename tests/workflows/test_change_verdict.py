"""Land change meets the same null as any other map."""

import numpy as np

import likelymap as lm
from likelymap.report.wording import simulation_sentence
from likelymap.simulation.fields import random_field
from tests.helpers import write_raster

SHAPE = (60, 80)


def verdict(folder, seed, is_related):
    random = np.random.default_rng(seed)
    cause, *others = (random_field(SHAPE, 10, random) for _ in range(5))
    before = write_raster(folder / "before.tif", np.ones(SHAPE, np.uint8))
    changed = cause + random.normal(0, 0.3, SHAPE) > np.quantile(cause, 0.85)
    after = write_raster(folder / "after.tif", np.uint8(1 + changed))
    layers = write_raster(folder / "layers.tif", [*others[1:], cause if is_related else others[0]])
    validation = lm.fit_change(before, after, layers, threads=1).summary["validation"]
    assert (validation["layers_verdict"] == "proven") == (validation["null_p"] <= 0.05)
    return validation["layers_verdict"]


def test_unrelated_smooth_layers_are_rarely_proven(tmp_path):
    """At a true rate of 5%, five or more of twenty has a chance of 0.003."""
    assert [verdict(tmp_path, seed, False) for seed in range(20)].count("proven") <= 4


def test_the_true_cause_is(tmp_path):
    assert [verdict(tmp_path, seed, True) for seed in range(5)] == ["proven"] * 5


def test_a_simulation_opens_with_what_is_unproven():
    def transition(end, verdict, layers_verdict):
        validation = {"verdict": verdict, "layers_verdict": layers_verdict}
        return {"from": 1, "to": end, "validation": validation}

    sound = transition(2, "skill", "proven")
    assert simulation_sentence([sound]) == "The layers' part is proven for every transition."
    weak = [transition(3, "skill", "unproven"), transition(4, "no skill", "proven")]
    first, second = simulation_sentence([sound, *weak]).split(". ")
    assert "unproven for 1 to 3," in first and second.endswith("place 1 to 4.")
