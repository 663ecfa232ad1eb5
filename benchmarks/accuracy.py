"""Mean AUC on the NCEAS surveys, with default settings"""

import time
from itertools import product

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import header, row
from benchmarks.nceas import FOLDER, all_species
from likelymap.methods.registry import METHODS, method_class

VARIABLE_SETS = {"all": "variables", "Valavi's": "valavi_variables"}


def assess(method, background, variable_set):
    """The mean AUC over the species, and the mean CPU seconds of a fit."""
    results = []
    for species in all_species(variable_set):
        training, (sites, found) = species.training(background), species.survey()
        start = time.process_time()
        fitted = clone(method).fit(*training)
        spent = time.process_time() - start
        results.append((roc_auc_score(found, fitted.predict_proba(sites)[:, 1]), spent))
    return np.mean(results, axis=0)


def run(scratch):
    if not FOLDER.exists():
        return
    header("Method", "Variables", "Random background", "Target group", "CPU seconds a fit (random)")
    for name, (label, variable_set) in product(METHODS, VARIABLE_SETS.items()):
        (random, spent), (target, _) = (
            assess(method_class(name)(), background, variable_set)
            for background in ("random", "target group")
        )
        row(name, label, f"{random:.4f}", f"{target:.4f}", spent)
