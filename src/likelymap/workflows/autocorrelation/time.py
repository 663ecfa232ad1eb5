"""The autocorrelation of a series, as tables and a report."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.experiment import Experiment, noise_experiment
from likelymap.autocorrelation.matched_series import default_window, simulate_series
from likelymap.autocorrelation.memory import assess_memory
from likelymap.autocorrelation.series import running_mean
from likelymap.errors import InputError
from likelymap.mapping.workers import Progress, Workers
from likelymap.notes import Note
from likelymap.options import changed_options, from_keywords
from likelymap.report.wording import percent
from likelymap.results.provenance import Command, file_of
from likelymap.results.results import check_folder, deliver
from likelymap.spelling import spelled, spelling_as
from likelymap.workflows.autocorrelation import study
from likelymap.workflows.autocorrelation.study import Findings, StudySummary
from likelymap.workflows.autocorrelation.time_exhibits import (
    comparison_exhibits,
    experiment_exhibit,
)
from likelymap.workflows.autocorrelation.time_models import (
    add_memory,
    add_models,
    add_series_correlation,
)
from likelymap.workflows.autocorrelation.time_table import (
    SeriesOptions,
    Timeline,
    has_coordinates,
    open_table,
    read_series,
)

FILES = ("series.csv", "acf.csv", "experiment.csv", "surrogates.csv")


@spelling_as(renamed={name: name for name in ("where", "sheet", "encoding")})
def describe_series(
    source: str | Path | ArrayLike,
    folder: str | Path | None = None,
    *,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> StudySummary | Any:
    """Measure the autocorrelation of a series, beside random ones that are fitted to it.

    Parameters
    ----------
    source : str, Path, DataFrame, Series or array
    folder, overwrite, progress : path, bool, callable
        As for :func:`run`.
    **options : dict
        Those of ``likelymap autocorrelation``: ``column``, ``versus``, ``log``, ``surrogates``,
        ``kind``, ``time``, ``start`` and ``end`` (its ``--from`` and ``--to``), ``interpolate``,
        ``lags``, ``window``, ``experiment``, ``repeats``, ``held_out`` and ``seed``; and ``where``,
        ``sheet`` and ``encoding`` as for :func:`read_records`.

    Returns
    -------
    dict or Results
        The folder's summary; or with no folder, the results, ready to write.

    References
    ----------
    Stockwell (2007), Niche Modeling, chapter 8.

    Examples
    --------
    >>> round(lm.describe_series([1, -1] * 50).summary["lag_one"], 2)
    -0.99
    """
    chosen = from_keywords(SeriesOptions, options)
    workers = Workers(1, progress)
    check_folder(folder, overwrite, FILES)
    table, notes = open_table(source, chosen)
    place = Path(source).name if isinstance(source, str | Path) else "the table"
    times, values = read_series(table, place, chosen, notes)
    values = study.logged(values) if chosen.log else values
    findings = _findings(times, values, chosen, notes, workers)
    command = _command(source, chosen, table, times.name)
    return deliver(findings.results(command, chosen.seed, workers), folder, overwrite)


def _command(source: object, options: SeriesOptions, table: pd.DataFrame, time: str) -> Command:
    recipe = changed_options(options) | {"source": file_of(source), "seed": options.seed}
    recipe["where"] = [f"{name}={value}" for name, value in dict(options.where or {}).items()]
    for keyword, option in (("start", "from"), ("end", "to")):
        if keyword in recipe:
            recipe[option] = str(recipe.pop(keyword))
    command = Command.of("autocorrelation", [], recipe)
    if has_coordinates(list(table)):
        # The command takes such a table for points unless a time is named, so it needs one.
        command.recipe.update({"time": time} if time in table else {"source": pd.DataFrame})
    return command


def _findings(
    times: Timeline,
    values: pd.DataFrame,
    options: SeriesOptions,
    notes: list[Note],
    workers: Workers,
) -> Findings:
    series = checked_values(values.iloc[:, 0], study.FEWEST_VALUES)
    count = len(series)
    labels = times.labels
    window = default_window(count) if options.window is None else options.window
    if options.lags < 1 or not 1 <= window <= count // 2:
        raise InputError(
            f"Give at least one lag, and a {spelled('window')} from 1 to {count // 2:,}."
        )
    findings = Findings(
        {"variable": values.columns[0], "count": count, "from": labels[0], "to": labels[-1]}, notes
    )
    memory = assess_memory(series)
    add_memory(findings, series, memory)
    add_models(findings, series)
    if options.versus is not None:
        add_series_correlation(findings, values, memory)
    random = np.random.default_rng(options.seed)
    compared = pd.DataFrame(
        {"observed": series, "smoothed": running_mean(series, window)}, times.moments
    )
    for name in ("independent", "ar", "walk", "farima"):
        compared[name] = simulate_series(series, name, 1, random)[0]
    written = pd.DataFrame({times.name: labels})
    findings.exhibits += comparison_exhibits(compared, written, window, options.lags)
    if options.experiment:
        result = noise_experiment(
            series,
            options.repeats,
            options.seed,
            held_out=options.held_out,
            window=window,
            progress=workers.progress,
        )
        _add_experiment(findings, result)
        findings.exhibits.append(experiment_exhibit(result, compared["observed"], times.name))
    if options.surrogates:
        kind = options.kind
        draws = simulate_series(series, kind, options.surrogates, random, window=window)
        text = f"Random series ({kind}) that are fitted to this one, and unrelated to anything."
        study.add_surrogates(findings, text, written, draws)
    return findings


def _add_experiment(findings: Findings, result: Experiment) -> None:
    table = result.table.reset_index()
    findings.summary["experiment"] = {
        "repeats": result.repeats,
        "held_out": result.held_out,
        "window": result.window,
        "cases": table.to_dict("records"),
    }
    tests = table.query("period == 'test' and smoothing == 'raw'")
    shares = (f"{percent(case.passed)} of tests {case.split} range" for case in tests.itertuples())
    findings.sentences.append(f"Pure noise passes for skill in {' and '.join(shares)}.")
    if unscored := result.repeats - tests["repeats"].min():
        text = (
            f"In up to {unscored:,} repeats no random series correlated with the training values."
        )
        findings.notes.append(Note("unscored-repeats", f"{text} Those have no scores."))
