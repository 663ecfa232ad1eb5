"""A table with a planted rule, for GARP to find."""

import numpy as np
import pandas as pd

import likelymap as lm


def landscape(count=3000, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, 40, (count, 5)), columns=list("abcde"))
    return table.assign(rock=pd.Categorical(random.choice(list("uvwxyz"), count)))


def planted(table):
    return table["a"].between(10, 24) & (table["c"] >= 20) & table["rock"].isin(["v", "y"])


def garp_rules():
    table = landscape(300)
    return lm.Garp(3, n_jobs=1).fit(table, planted(table)).rules_["rule"].tolist()
