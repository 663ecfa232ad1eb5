"""Mean AUC on the NCEAS surveys, with default settings"""

import time

import numpy as np
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from benchmarks.measuring import header, row
from benchmarks.nceas import FOLDER, all_species
from likelymap.methods.registry import METHODS, method_class


def assess(method, background):
    """The mean AUC over the species, and the mean CPU seconds of a fit."""
    results = []
    for species in all_species():
        training, (sites, found) = species.training(background), species.survey()
        start = time.process_time()
        fitted = clone(method).fit(*training)
        spent = time.process_time() - start
        results.append((roc_auc_score(found, fitted.predict_proba(sites)[:, 1]), spent))
    return np.mean(results, axis=0)


def run(scratch):
    if not FOLDER.exists():
        return
    header("Method", "Random background", "Target-group background", "CPU seconds a fit (random)")
    for name in METHODS:
        method = method_class(name)()
        (random, spent), (target, _) = assess(method, "random"), assess(method, "target group")
        row(name, f"{random:.4f}", f"{target:.4f}", spent)
