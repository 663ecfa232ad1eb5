"""Stockwell's plots of a series beside random ones, and his experiment's table."""

import numpy as np
import pandas as pd

from likelymap.autocorrelation.experiment import R2_BAR, Experiment
from likelymap.autocorrelation.series import acf, pacf
from likelymap.exhibits import Chart, Exhibit
from likelymap.report.wording import percent

# Below this, an autocorrelation is mostly sampling noise, which a logarithm would blow up.
LEAST_LOGGED = 0.01
MATCHED = ["observed", "independent", "ar", "farima"]
PERSISTENT = ["observed", "smoothed", "walk"]


def comparison_exhibits(
    series: pd.DataFrame, labels: pd.DataFrame, window: int, lags: int
) -> list[Exhibit]:
    """``series`` has a column for each kind, over time. ``labels`` is the times as written."""
    known = {str(name): values.dropna().to_numpy() for name, values in series.items()}
    known = {name: values for name, values in known.items() if len(values) > 3 and np.ptp(values)}
    correlations = pd.DataFrame({name: pd.Series(acf(row, lags)) for name, row in known.items()})
    partial = pd.DataFrame({"partial": pacf(series["observed"], lags)})[1:]
    chance = 1.96 / len(series) ** 0.5
    table = correlations.assign(observed_partial=partial).rename_axis("lag").reset_index()
    pairs = pd.concat(pd.DataFrame({name: row[1:]}, row[:-1]) for name, row in known.items())
    matched = correlations.filter(MATCHED)
    axis = str(labels.columns[0])
    return [
        Exhibit(
            "The series beside random ones",
            "From the top: the series; then independent noise, an autoregression (ar) and a "
            "long-memory series (farima), each fitted to it. They share a scale, and are moved "
            "down to keep them apart.",
            files={"series": pd.concat([labels, series.reset_index(drop=True)], axis=1)},
            chart=Chart(_stacked(series[MATCHED]), axis),
        ),
        Exhibit(
            "Differences",
            "The share of steps that change by each amount. Persistent series take small steps.",
            chart=Chart(_difference_shares(series[MATCHED]), "Change from one step to the next"),
        ),
        Exhibit(
            "Autocorrelation",
            "The correlation of values that are a given lag apart. For independent values, it is "
            f"within {chance:.2f} of 0 at 95% of lags.",
            files={"acf": table},
            chart=Chart(matched, "Lag"),
        ),
        Exhibit(
            "Autocorrelation on a log scale",
            "0 is a correlation of 1, -1 is 0.1 and -2 is 0.01, where the lines stop. Short memory "
            "falls in a straight line, and long memory levels out.",
            chart=Chart(np.log10(matched.where(matched.cummin() >= LEAST_LOGGED)), "Lag"),
        ),
        Exhibit(
            "Partial autocorrelation",
            "What each lag adds to the shorter ones. An autoregression has none beyond its order.",
            chart=Chart(partial.assign(most_by_chance=chance, least_by_chance=-chance), "Lag"),
        ),
        Exhibit(
            "Smoothing, and a random walk",
            f"The series, its running mean over {window} steps, and a walk with steps as large.",
            chart=Chart(series[PERSISTENT], axis),
        ),
        Exhibit(
            "Their autocorrelation",
            "Smoothing adds autocorrelation, and so makes chance correlations look stronger.",
            chart=Chart(correlations.filter(PERSISTENT), "Lag"),
        ),
        Exhibit(
            "Lag plots",
            "Each value against the one before. Autocorrelation draws the cloud into a diagonal.",
            chart=Chart(pairs, "The value one step before", "points"),
        ),
    ]


def _stacked(series: pd.DataFrame) -> pd.DataFrame:
    """Each column moved down to clear the one before."""
    tops = series.max()
    drops = (1.08 * (tops - series.min())).cumsum().shift(fill_value=0)
    return series - tops - drops + tops.iloc[0]


def _difference_shares(series: pd.DataFrame) -> pd.DataFrame:
    changes = series.diff()
    edges = np.linspace(-1, 1, 16) * changes.abs().quantile(0.99).max()
    counts = {name: np.histogram(steps.dropna(), edges)[0] for name, steps in changes.items()}
    return pd.DataFrame(counts, (edges[1:] + edges[:-1]) / 2) / changes.count()


def experiment_exhibit(experiment: Experiment, observed: pd.Series, axis: str) -> Exhibit:
    table = experiment.table.reset_index()
    scores = {
        name: [f"{mean:.2f} ({sd:.2f})" for mean, sd in table[[key, f"{key}_sd"]].to_numpy()]
        for name, key in (("r2 (sd)", "r2"), ("RE (sd)", "re"), ("CE (sd)", "ce"))
    }
    shown = table[["split", "period", "smoothing"]].assign(
        **scores, passed=table["passed"].map(percent)
    )
    examples = experiment.examples.add_prefix("noise, ").add_suffix(" range")
    lines = pd.concat([observed, examples.set_axis(observed.index)], axis=1)
    return Exhibit(
        "How skilful pure noise looks",
        "Random long-memory series that happen to correlate with the training values are averaged "
        f"into a model, {experiment.repeats:,} times; the chart shows one. It is tested on "
        f"{experiment.held_out:,} values, chosen at random (within range) or the earliest (beyond "
        f"range). It has no skill, so each pass of r2 > {R2_BAR} and RE > 0 is false. RE compares "
        "errors with the training mean, and CE with the test mean.",
        shown,
        {"experiment": table},
        Chart(lines, axis),
    )
