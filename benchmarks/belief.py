"""Dempster-Shafer (CPU seconds, one core)"""

import numpy as np

import likelymap as lm
from benchmarks.inputs import simulated_layers, simulated_records
from benchmarks.measuring import best_time, copy_time, header, map_time, row

MAPS = ["belief", "plausibility", "ignorance", "conflict"]


def closed_form(masses):
    site, no_site, either = masses[:, 0], masses[:, 1], masses[:, 2]
    a, b, u = (site + either).prod(axis=0), (no_site + either).prod(axis=0), either.prod(axis=0)
    agreed = a + b - u
    return (a - u) / agreed, (b - u) / agreed, u / agreed, 1 - agreed


def run(scratch):
    header("Work", "likelymap", "Beside", "Its time", "Ours / its")
    for texture in ("smooth", "rough"):
        layers = lm.open_layers(simulated_layers(scratch / texture, texture, 2048))
        presences = simulated_records(layers, 5000)[0].nlargest(800, "response")
        ours = map_time(lm.fit(presences, layers, method="belief"), layers, scratch, MAPS)
        floor = copy_time(layers, scratch, len(MAPS))
        row(
            f"Four maps, 4.2 million {texture} cells x 10 layers",
            ours,
            "reading and writing",
            floor,
            ours / floor,
        )
    masses = np.random.default_rng(0).dirichlet([1] * 3, (10, 4_000_000)).transpose(0, 2, 1).copy()
    np.testing.assert_allclose(lm.combine_masses(masses), closed_form(masses), atol=1e-9)
    ours, plain = (
        best_time(lambda: lm.combine_masses(masses)),
        best_time(lambda: closed_form(masses)),
    )
    row(
        "Combination alone, 4 million cells x 10 layers",
        ours,
        "NumPy's closed form",
        plain,
        ours / plain,
    )
    floor = best_time(masses.max)
    row("The same", ours, "reading the masses once", floor, ours / floor)
