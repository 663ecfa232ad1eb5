"""The autocorrelation of a series, as a folder of tables and a report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.autocorrelation.checks import checked_values
from likelymap.autocorrelation.experiment import Experiment, noise_experiment
from likelymap.autocorrelation.long_memory import fit_long_memory, periodogram_d
from likelymap.autocorrelation.matched_series import default_window, simulate_series
from likelymap.autocorrelation.series import LAGS, acf, fit_ar, running_mean
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.mapping.workers import Progress
from likelymap.options import SEED
from likelymap.report.wording import number, percent
from likelymap.workflows.autocorrelation.columns import logged
from likelymap.workflows.autocorrelation.findings import (
    Findings,
    add_correlation,
    numbered,
    write_findings,
)
from likelymap.workflows.autocorrelation.time_exhibits import (
    comparison_exhibits,
    experiment_exhibit,
)
from likelymap.workflows.autocorrelation.time_table import open_table, read_series

FILES = (REPORT, SUMMARY, "series.csv", "acf.csv", "experiment.csv", "surrogates.csv")
SHORTEST = 10


def describe_series(
    source: Any,
    folder: str | Path,
    *,
    column: str | None = None,
    versus: str | None = None,
    log: bool = False,
    time: str | None = None,
    start: Any = None,
    end: Any = None,
    interpolate: bool = False,
    lags: int = LAGS,
    window: int | None = None,
    experiment: bool = False,
    repeats: int = 500,
    held_out: int | None = None,
    surrogates: int = 0,
    kind: str = "farima",
    where: Mapping[str, Any] | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    seed: int = SEED,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> dict[str, Any]:
    """Write tables, a report and a summary for a column of a file or DataFrame; return the summary.

    The options are those of ``likelymap autocorrelation``; ``start`` and ``end`` are its ``--from``
    and ``--to``.
    """
    inputs = [Path(source)] if isinstance(source, str | Path) else []
    table, notes = open_table(source, [column, time], sheet, encoding)
    times, values = read_series(
        table,
        inputs[0].name if inputs else "the table",
        notes,
        column=column,
        versus=versus,
        time=time,
        span=(start, end),
        where=dict(where or {}),
        interpolate=interpolate,
    )
    destination = Destination(folder, FILES, overwrite, inputs)
    values = logged(values) if log else values
    series, labels = checked_values(values.iloc[:, 0], SHORTEST), times.labels
    window = default_window(len(series)) if window is None else window
    if lags < 1 or not 1 <= window <= len(series) // 2:
        raise InputError(f"Give at least one lag, and a --window from 1 to {len(series) // 2:,}.")

    findings = Findings(
        {"variable": values.columns[0], "count": len(series), "from": labels[0], "to": labels[-1]},
        notes,
    )
    _add_models(findings, series)
    if versus is not None:
        add_correlation(findings, np.arange(len(series))[:, None], values, None)
    random, written = np.random.default_rng(seed), pd.DataFrame({times.name: labels})
    compared = pd.DataFrame(
        {"observed": series, "smoothed": running_mean(series, window)}
        | {
            name: simulate_series(series, name, 1, random)[0]
            for name in ("independent", "ar", "walk", "farima")
        },
        times.moments,
    )
    findings.exhibits += comparison_exhibits(compared, written, window, lags)
    if experiment:
        result = noise_experiment(
            series, repeats, seed, held_out=held_out, window=window, progress=progress
        )
        _add_experiment(findings, result)
        findings.exhibits.append(experiment_exhibit(result, compared["observed"], times.name))
    if surrogates:
        draws = numbered(simulate_series(series, kind, surrogates, random, window=window))
        text = f"Random series ({kind}) that are fitted to this one, and unrelated to anything."
        files = {"surrogates": pd.concat([written, draws], axis=1)}
        findings.exhibits.append(Exhibit("Surrogates", text, files=files))
    return write_findings(destination, findings, seed)


def _add_models(findings: Findings, series: np.ndarray) -> None:
    count, summary = len(series), findings.summary
    lag_one, first, chosen = acf(series, 1)[1], fit_ar(series, 1), fit_ar(series)
    memory, free_d = fit_long_memory(series), periodogram_d(series)
    size = chosen.effective_size(count)
    summary |= {
        "lag_one": lag_one,
        "effective_size": size,
        "ar": {
            "order": chosen.order,
            "coefficients": chosen.coefficients,
            "sd": chosen.variance**0.5,
        },
        "long_memory": {
            "d": memory.d,
            "hurst": memory.hurst,
            "sd": memory.sd,
            "periodogram_d": free_d,
        },
    }
    findings.sentences.append(
        f"From {summary['from']} to {summary['to']}, {summary['variable']} has an autocorrelation "
        f"of {lag_one:z.2f} at lag 1. For a mean, its {count:,} values are worth about "
        f"{size:,.0f} independent ones."
    )
    if memory.is_at_bound:
        findings.notes.append(
            f"d is {memory.d:.3f}, at its bound of 0.5: the series trends or wanders. That is no "
            "evidence of stationary long memory, and the effective size is only a rough guide."
        )
    terms = ", ".join(f"{term:.3f}" for term in chosen.coefficients) or "none"
    rows = [
        ("Independent", f"mean {number(series.mean())}", series.std(ddof=1)),
        ("AR(1)", f"a = {lag_one:.3f}", first.variance**0.5),
        (f"AR({chosen.order}), chosen by AIC", f"a = {terms}", chosen.variance**0.5),
        ("Random walk", "a = 1", np.diff(series).std(ddof=1)),
        ("Long memory (FARIMA)", f"d = {memory.d:.3f}, Hurst = {memory.hurst:.3f}", memory.sd),
    ]
    text = "The smaller the noise that a model leaves, the better it predicts the next value."
    if np.isfinite(free_d):
        text += f" From the periodogram, which sets it no bound, d is {free_d:.2f}."
    shown = pd.DataFrame(rows, columns=["model", "parameters", "sd of noise"])
    findings.exhibits.append(Exhibit("Fitted models", text, shown))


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
    if tests["repeats"].min() < result.repeats:
        findings.notes.append(
            f"In up to {result.repeats - tests['repeats'].min():,} repeats no random series "
            "correlated with the training values. Those have no scores."
        )
