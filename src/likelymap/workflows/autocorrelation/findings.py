"""What a study of autocorrelation finds, be it of a series or in space, and its folder."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.autocorrelation.effective_sizes import dutilleul
from likelymap.data.earth import Earth
from likelymap.exhibits import Exhibit
from likelymap.mapping.staging import REPORT, SUMMARY, Destination
from likelymap.report.atlas import Atlas
from likelymap.report.page import write_page
from likelymap.report.tables import as_plain_data, write_summary, write_table
from likelymap.report.wording import number
from likelymap.version import __version__


@dataclass
class Findings:
    summary: dict[str, Any]
    notes: list[str]
    sentences: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    atlas: Atlas | None = None
    rasters: dict[str, Callable[[Path], None]] = field(default_factory=dict)  # each file's writer


def write_findings(destination: Destination, findings: Findings, seed: int) -> dict[str, Any]:
    tables = {
        f"{name}.csv": table for part in findings.exhibits for name, table in part.files.items()
    }
    lead, closing = (
        " ".join(findings.sentences),
        {"notes": findings.notes, "seed": seed, "version": __version__},
    )
    summary = as_plain_data({"finding": lead} | findings.summary | closing)
    title = f"Autocorrelation of {summary['variable']}"
    with destination.staged() as stage:
        for name, table in tables.items():
            write_table(table, stage / name)
        for write in findings.rasters.values():
            write(stage)
        write_page(stage / REPORT, title, lead, summary, findings.atlas, findings.exhibits)
        write_summary(summary, stage / SUMMARY)
    return summary


def add_correlation(
    findings: Findings, positions: np.ndarray, values: pd.DataFrame, earth: Earth | None
) -> None:
    """Dutilleul's test of two columns."""
    first, second = values.columns
    test = dutilleul(positions, values[first], values[second], earth)
    figures = {key: getattr(test, key) for key in ("r", "effective_size", "f", "p", "naive_p")}
    findings.summary["correlation"] = {"versus": second} | figures
    findings.sentences.append(
        f"Its correlation with {second} is {test.r:.2f}, which autocorrelation alone "
        f"{'does not' if test.p < 0.05 else 'could'} explain ({p_text(test.p)})."
    )
    shown = {
        "test": ["Dutilleul's", "ordinary"],
        "r": test.r,
        "sample size": [test.effective_size, len(values)],
        "p": [test.p, test.naive_p],
    }
    text = (
        "Two smooth variables often correlate by chance. For their correlation, these "
        f"{len(values):,} pairs of values are worth {number(test.effective_size)} independent ones."
    )
    findings.exhibits.append(Exhibit(f"Correlation with {second}", text, pd.DataFrame(shown)))


def p_text(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.2g}"


def numbered(draws: np.ndarray) -> pd.DataFrame:
    """Surrogates x values, as a column for each surrogate."""
    return pd.DataFrame(draws.T, columns=[f"surrogate_{n + 1}" for n in range(len(draws))])
