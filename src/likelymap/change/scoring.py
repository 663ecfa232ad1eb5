"""Score a simulation against the map that was later observed, beside two baselines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple, TypedDict

import numpy as np
import pandas as pd

from likelymap.change import agreement
from likelymap.change.baselines import baseline, distance_to, distance_to_new_class
from likelymap.change.census import Pair
from likelymap.change.forecast import Forecast
from likelymap.change.leads import Blocks, Lead, is_clear
from likelymap.data.grid import Grid
from likelymap.data.layers import Layers
from likelymap.notes import Note
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, Figures, with_notes

MOST_CURVE_POINTS = 1000
TRANSITION_NAME = re.compile(r"probability_(-?\d+)_to_(-?\d+)")
QUOTED_WINDOW = 5
FEW_BLOCKS = 5
NO_TEST = "no test"


class LandMaps(NamedTuple):
    before: np.ndarray
    observed: np.ndarray
    simulated: np.ndarray


class Origin(NamedTuple):
    """What is known of where a simulated map came from."""

    chances: Iterable[tuple[int, np.ndarray]] | None  # of ending in each class, in any replicate
    may_change: np.ndarray  # not the cells that lacked layers, which the baselines avoid too
    is_fitted_period: bool | None  # None if it does not say what its model was fitted on


class TocSummary(TypedDict):
    map: str
    cells: int
    changed: int
    auc: float
    distance_auc: float


class ComparisonSummary(BaseSummary):
    seed: int
    verdict: str
    judged: Literal["simulation", "one map"]
    fitted_period: bool | None
    cells: int
    changed: dict[str, int]
    scores: dict[str, Figures]
    leads: dict[str, Lead]
    blocks: float
    fuzzy_window: int
    toc: list[TocSummary]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What :func:`compare_change` returns: the content of summary.json and of the CSV files."""

    summary: ComparisonSummary
    tables: dict[str, pd.DataFrame] = field(repr=False)
    outcomes: np.ndarray = field(repr=False)  # positions in agreement.OUTCOMES, or NaN


def score_change(
    maps: LandMaps, origin: Origin, rankings: list[Layers], grid: Grid, seed: int, notes: list[Note]
) -> Comparison:
    """``notes`` are those made so far, and are added to."""
    before, observed, _ = maps
    blocks = Blocks.of((observed != before) & ~np.isnan(before), grid)
    scores: dict[str, Figures] = {}
    similarities, hits = {}, {}
    for name, forecast in _rivals(maps, origin, grid, seed):
        counts = forecast.count_outcomes(before, observed)
        hits[name] = blocks.totals(forecast.hits)
        similarity = agreement.fuzzy_similarity(before, observed, forecast.example)
        similarities[name] = similarity.set_index("window")
        scores[name] = {"figure_of_merit": agreement.figure_of_merit(counts), **counts}
        scores[name]["fuzzy_similarity"] = float(similarities[name]["exponential"][QUOTED_WINDOW])
        quantities = forecast.quantities  # which all three share
        del forecast  # the next one, and then the curves, need its memory
    transitions = _transitions(maps, quantities)
    changes = transitions[transitions["from"] != transitions["to"]].set_index(["from", "to"])
    for name in changes:
        if not changes[name].any():
            notes.append(Note("no-change", f"The {name} map shows no change from the first map."))
    if 0 < blocks.effective_count < FEW_BLOCKS:
        text = (
            "Most of the observed change lies in a few patches, so even a large lead could be "
            "luck. Compare over a wider area."
        )
        notes.append(Note("few-patches", text))
    leads = {name: blocks.lead(hits["simulated"], hits[name]) for name in ("random", "distance")}
    verdict = _verdict(leads) if changes.to_numpy().any() else "no change"
    pairs = changes.index[changes["simulated"] > 0].tolist()
    areas, curves = _curves(maps, rankings, pairs, grid, notes)
    summary: ComparisonSummary = {
        "seed": seed,
        "verdict": NO_TEST if origin.is_fitted_period else verdict,
        "judged": "one map" if origin.chances is None else "simulation",
        "fitted_period": origin.is_fitted_period,
        "cells": int(transitions["observed"].sum()),
        "changed": {name: int(changes[name].sum()) for name in changes},
        "scores": scores,
        "leads": leads,
        "blocks": blocks.effective_count,
        "fuzzy_window": QUOTED_WINDOW,
        "toc": areas,
        **with_notes(notes),
    }
    tables = {
        "figure_of_merit": pd.DataFrame(scores).T.rename_axis("map").reset_index(),
        "fuzzy_similarity": pd.concat(similarities, names=["map"]).reset_index(),
        "toc": curves,
        "transitions": transitions,
    }
    return Comparison(summary, tables, agreement.outcomes(*maps))


def _rivals(
    maps: LandMaps, origin: Origin, grid: Grid, seed: int
) -> Iterator[tuple[str, Forecast]]:
    before, observed, simulated = maps
    if origin.chances is None:
        ours = Forecast.of_map(*maps)
    else:
        ours = Forecast.of_chances(before, observed, origin.chances, simulated)
    quantities = ours.quantities.sort_index()
    yield "simulated", ours
    del ours
    random = np.random.default_rng(seed)
    placed = partial(baseline, before, observed, origin.may_change, quantities, random)
    yield "random", placed()
    yield "distance", placed(lambda end: distance_to(before == end, grid))


def _transitions(maps: LandMaps, quantities: pd.Series) -> pd.DataFrame:
    """Observed and simulated cells by (from, to), with those that stayed."""
    observed = agreement.count_transitions(maps.before, maps.observed)
    simulated = quantities.round().to_dict()
    for start, total in observed.groupby("from").sum().items():
        lost = sum(count for (source, _), count in simulated.items() if source == start)
        simulated[start, start] = total - lost
    table = pd.DataFrame({"observed": observed.to_dict(), "simulated": simulated}).fillna(0)
    table = table[table.any(axis=1)].astype(int).sort_index()
    return table.rename_axis(["from", "to"]).reset_index()


def _verdict(leads: dict[str, Lead]) -> str:
    for name, lead in leads.items():
        if not is_clear(lead):
            return f"no better than {name}"
    return "better than both"


def _curves(
    maps: LandMaps, rankings: list[Layers], pairs: list[Pair], grid: Grid, notes: list[Note]
) -> tuple[list[TocSummary], pd.DataFrame]:
    """Each ranking's AUC and TOC curve, beside those of distance alone."""
    areas: list[TocSummary] = []
    parts = []
    for name, pair, values in _rankings(maps, rankings, notes):
        distances = distance_to_new_class(maps.before, [pair] if pair else pairs, grid)
        # Classes that the model never changes are left out: they would be easy marks.
        domain = np.isfinite(distances) & np.isfinite(values)
        changed = (maps.observed == pair[1] if pair else maps.observed != maps.before)[domain]
        cells = len(changed)
        events = int(changed.sum())
        if not 0 < events < cells:
            text = (
                f"No TOC curve for {name}: it applies to {cells:,} cells, of which {events:,} "
                "changed. A curve needs some that changed and some that did not."
            )
            notes.append(Note("no-curve", text))
            continue
        if any(area["map"] == name for area in areas):
            name += f" ({len(areas) + 1})"
        model = agreement.toc(changed, values[domain])
        rival = agreement.toc(changed, -distances[domain])
        rival.table["threshold"] *= -1
        areas.append(
            TocSummary(map=name, cells=cells, changed=events, auc=model.auc, distance_auc=rival.auc)
        )
        for ranking, curve in (("model", model.table), ("distance", rival.table)):
            kept = np.linspace(0, len(curve) - 1, min(len(curve), MOST_CURVE_POINTS))
            parts.append(curve.iloc[kept.round().astype(int)].assign(map=name, by=ranking))
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return areas, table.reindex(columns=["map", "by", "threshold", "flagged", "hits"])


def _rankings(
    maps: LandMaps, rankings: list[Layers], notes: list[Note]
) -> Iterator[tuple[str, Pair | None, np.ndarray]]:
    if not rankings:
        text = (
            "No probability map was given, so the TOC curve ranks cells only as changed or "
            f"unchanged in the simulation. Pass {spelled('probability')} for a full curve."
        )
        notes.append(Note("no-probability", text))
        yield "simulated change", None, (maps.simulated != maps.before).astype(np.float32)
    for layers in rankings:
        names = [*layers.names, *(file.stem for file in layers.files)]
        if match := TRANSITION_NAME.search(" ".join(names)):
            yield match[0], (int(match[1]), int(match[2])), layers.read()[0]
        else:
            yield names[0], None, layers.read()[0]
