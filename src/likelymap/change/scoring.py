"""Score a simulated map against the map that was later observed, beside two baselines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypedDict

import numpy as np
import pandas as pd

from likelymap.change import agreement
from likelymap.change.baselines import baseline_map, distance_to, distance_to_new_class
from likelymap.change.census import Pair
from likelymap.data.grid import Grid
from likelymap.data.layers import Layers
from likelymap.notes import Note
from likelymap.spelling import spelled
from likelymap.summary import BaseSummary, Figures, with_notes

MOST_CURVE_POINTS = 1000
TRANSITION_NAME = re.compile(r"probability_(-?\d+)_to_(-?\d+)")
QUOTED_WINDOW = 5


class LandMaps(NamedTuple):
    before: np.ndarray
    observed: np.ndarray
    simulated: np.ndarray


class TocSummary(TypedDict):
    map: str
    cells: int
    changed: int
    auc: float
    distance_auc: float


class ComparisonSummary(BaseSummary):
    seed: int
    verdict: str
    cells: int
    changed: dict[str, int]
    scores: dict[str, Figures]
    fuzzy_window: int
    toc: list[TocSummary]


@dataclass(frozen=True, eq=False)
class Comparison:
    """What :func:`compare_change` returns: the content of summary.json and of the CSV files."""

    summary: ComparisonSummary
    tables: dict[str, pd.DataFrame] = field(repr=False)
    outcomes: np.ndarray = field(repr=False)  # positions in agreement.OUTCOMES, or NaN


def score_change(
    maps: LandMaps, rankings: list[Layers], grid: Grid, seed: int, notes: list[Note]
) -> Comparison:
    """``notes`` are those made so far, and are added to."""
    counted = {
        "observed": agreement.count_transitions(maps.before, maps.observed),
        "simulated": agreement.count_transitions(maps.before, maps.simulated),
    }
    transitions = pd.DataFrame(counted).fillna(0).astype(int).sort_index().reset_index()
    changes = transitions[transitions["from"] != transitions["to"]].set_index(["from", "to"])
    for name in counted:
        if not changes[name].any():
            notes.append(Note("no-change", f"The {name} map shows no change from the first map."))
    quantities = changes["simulated"][changes["simulated"] > 0]
    scores: dict[str, Figures] = {}
    similarities, hits = {}, {}
    for name, rival in _rivals(maps, quantities, grid, seed):
        if name == "random":
            counts = agreement.expected_outcomes(transitions)
        else:
            counts = agreement.count_outcomes(agreement.outcomes(maps.before, maps.observed, rival))
        hits[name] = counts["hits"]
        similarity = agreement.fuzzy_similarity(maps.before, maps.observed, rival)
        similarities[name] = similarity.set_index("window")
        scores[name] = {"figure_of_merit": agreement.figure_of_merit(counts), **counts}
        scores[name]["fuzzy_similarity"] = float(similarities[name]["exponential"][QUOTED_WINDOW])
    del rival  # the curves need its memory
    areas, curves = _curves(maps, rankings, quantities.index.tolist(), grid, notes)
    summary: ComparisonSummary = {
        "seed": seed,
        "verdict": _verdict(hits) if changes.to_numpy().any() else "no change",
        "cells": int(transitions["observed"].sum()),
        "changed": {name: int(changes[name].sum()) for name in counted},
        "scores": scores,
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
    maps: LandMaps, quantities: pd.Series, grid: Grid, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    before = maps.before
    random = np.random.default_rng(seed)
    yield "simulated", maps.simulated
    yield "random", baseline_map(before, quantities, random)
    nearest = baseline_map(before, quantities, random, lambda end: distance_to(before == end, grid))
    yield "distance", nearest


def _verdict(hits: dict[str, float]) -> str:
    # A lead within twice the counting noise of the baseline's hits is too likely to be luck.
    for baseline in ("random", "distance"):
        if hits["simulated"] <= hits[baseline] + 2 * hits[baseline] ** 0.5:
            return f"no better than {baseline}"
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
