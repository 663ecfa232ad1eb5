"""What fitted models say of a series: its memory, its effective size, and its correlations."""

import numpy as np
import pandas as pd

from likelymap.autocorrelation.effective_sizes import CorrelationTest
from likelymap.autocorrelation.long_memory import fit_long_memory, periodogram_d
from likelymap.autocorrelation.memory import Memory, assess_memory
from likelymap.autocorrelation.series import acf, fit_ar
from likelymap.exhibits import Exhibit
from likelymap.notes import Note
from likelymap.report.wording import number
from likelymap.workflows.autocorrelation.study import Findings, add_correlation

ANSWERS = {
    "yes": "{} has long memory",
    "no": "{} shows no long memory",
    "unclear": "{} may or may not have long memory, as short memory fits it too",
    "trend": "{} may only seem to have long memory, as a straight trend explains it as well",
    "wanders": "{} trends or wanders, so whether it has long memory cannot be told",
}


def add_memory(findings: Findings, series: np.ndarray, memory: Memory) -> None:
    """The opening sentences."""
    summary, model = findings.summary, memory.model
    low, high = memory.interval
    summary["memory"] = {
        "answer": memory.answer,
        "d": memory.d,
        "d_interval": [low, high],
        "cycle_periods": memory.periods,
        "model": {"d": model.d, "coefficients": model.short.coefficients},
    }
    summary["lag_one"] = lag_one = acf(series, 1)[1]
    summary["effective_size"] = model.effective_size
    summary["effective_size_range"] = list(memory.size_range)
    summary["chance_correlation"] = model.chance_correlation

    findings.sentences += [
        f"From {summary['from']} to {summary['to']}, "
        f"{ANSWERS[memory.answer].format(summary['variable'])}: d is {memory.d:z.2f} (95% interval "
        f"{low:z.2f} to {high:z.2f}), where 0 is none and 0.5 or more is wandering.",
        _worth(memory),
        "By chance, one in twenty unrelated series like it would correlate with it beyond "
        f"±{model.chance_correlation:.2f}.",
        f"Its autocorrelation at lag 1 is {lag_one:z.2f}.",
    ]
    if memory.periods:
        findings.sentences.append(
            f"It has a regular cycle of {number(max(memory.periods))} steps, which is left out of "
            "d and of the values' worth, but not of the correlations."
        )


def _worth(memory: Memory) -> str:
    fewest, most = map(_rounded, memory.size_range)
    start = f"For a mean, its {memory.model.count:,} values are worth"
    if memory.answer == "wanders":
        return f"{start} no more than {_independent(most)}, as it has no steady level."
    spread = "" if fewest == most else f" ({fewest} to {most}, depending on d)"
    return f"{start} about {_independent(_rounded(memory.model.effective_size))}{spread}."


def _independent(size: str) -> str:
    return "a single value" if size == "1" else f"{size} independent ones"


def _rounded(size: float) -> str:
    """To two digits, as an effective size is never surer than that."""
    return f"{float(f'{size:.2g}'):,.0f}"


def add_models(findings: Findings, series: np.ndarray) -> None:
    """The table of simple models, each with the errors that its parameters leave."""
    first = fit_ar(series, 1)
    chosen = fit_ar(series)
    noise = _root_mean_square(chosen.errors(series))
    long = fit_long_memory(series)
    free_d = periodogram_d(series)
    summary = findings.summary
    summary["ar"] = {"order": chosen.order, "coefficients": chosen.coefficients, "sd": noise}
    summary["long_memory"] = {
        "d": long.d,
        "hurst": long.hurst,
        "sd": long.sd,
        "periodogram_d": free_d,
    }
    if long.is_at_bound:
        text = (
            f"Fitted alone, d is {long.d:.3f}, at its bound of 0.5. So the random long-memory "
            "series in this report are only roughly like this one."
        )
        findings.notes.append(Note("d-at-bound", text))
    terms = ", ".join(f"{term:.3f}" for term in chosen.coefficients) or "none"
    rows = [
        ("Independent", f"mean {number(series.mean())}", series.std()),
        ("AR(1)", f"a = {first.coefficients[0]:.3f}", _root_mean_square(first.errors(series))),
        (f"AR({chosen.order}), chosen by AIC", f"a = {terms}", noise),
        ("Random walk", "a = 1", _root_mean_square(np.diff(series))),
        ("Long memory (FARIMA)", f"d = {long.d:.3f}, Hurst = {long.hurst:.3f}", long.sd),
    ]
    text = (
        "The noise is what each model leaves when it predicts every value from those before. More "
        "parameters always leave a little less. Here d is fitted alone, so short memory raises it "
        "too; the d at the top of this report allows for that."
    )
    if np.isfinite(free_d):
        text += f" From the periodogram, which sets it no bound, d is {free_d:.2f}."
    shown = pd.DataFrame(rows, columns=["model", "parameters", "sd of noise"])
    findings.exhibits.append(Exhibit("Fitted models", text, shown))


def _root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def add_series_correlation(findings: Findings, values: pd.DataFrame, memory: Memory) -> None:
    """The correlations come from each series' model, as bands of lags would blur short memory."""
    first, second = values.to_numpy().T
    size = memory.model.size_for_correlation(assess_memory(second).model)
    r = float(np.corrcoef(first, second)[0, 1])
    add_correlation(findings, values, CorrelationTest.of(r, len(values), size))
