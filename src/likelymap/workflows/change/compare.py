"""Judge a simulated map against the map that was later observed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from likelymap.change import agreement
from likelymap.change.baselines import baseline_map, distance_to, distance_to_new_class
from likelymap.change.memory import check_room
from likelymap.data.grid import Grid
from likelymap.data.layers import Layers, open_layers
from likelymap.errors import InputError, listing
from likelymap.mapping.staging import Destination
from likelymap.model.readings import check_same_legend
from likelymap.options import SEED
from likelymap.version import __version__
from likelymap.workflows.change.comparison_page import FILES, write_comparison

# At the peak, which is the sorting for a TOC curve.
BYTES_PER_CELL = 150
MOST_CLASSES = 256
MOST_CURVE_POINTS = 1000
TRANSITION_NAME = re.compile(r"probability_(-?\d+)_to_(-?\d+)")
QUOTED_WINDOW = 5


@dataclass(frozen=True, eq=False)
class Comparison:
    """``summary`` is the content of summary.json, and ``tables`` those of the CSV files."""

    summary: dict[str, Any]
    tables: dict[str, pd.DataFrame] = field(repr=False)
    outcomes: np.ndarray = field(repr=False)  # positions in agreement.OUTCOMES, or NaN


def compare_change(
    before: Any,
    observed: Any,
    simulated: Any,
    output: str | Path | None = None,
    *,
    probability: Any = (),
    seed: int = SEED,
    overwrite: bool = False,
) -> Comparison:
    """Score simulated change, beside the same quantity placed at random and by distance alone.

    Parameters
    ----------
    before, observed, simulated
        Class maps on one grid, as files or xarray objects: the start, the real later map, and the
        model's. ``simulated`` may be the results folder of a simulation.
    output
        A folder for the report, the summary and the tables. Without one, nothing is written.
    probability
        Maps to draw TOC curves for, or a folder of them. One named ``probability_<from>_to_<to>``
        is scored on that transition, and any other on change of any kind.
    seed
        For the baseline maps.
    """
    sources = list(probability) if isinstance(probability, list | tuple) else [probability]
    if _is_simulation(simulated):
        sources = [*Path(simulated).glob("change_probability.tif"), *sources]
        simulated = Path(simulated) / "simulated.tif"
    maps = [open_layers(source) for source in (before, observed, simulated)]
    rankings = [layers for source in sources for layers in _open_probabilities(source)]
    grid = _common_grid([*maps, *rankings])
    first = maps[0].layers[0]
    check_same_legend(first.class_names, first.name, maps[1].layers[0])
    inputs = [file for layers in (*maps, *rankings) for file in layers.files]
    destination = Destination(output, FILES, overwrite, inputs) if output else None
    check_room(grid.width * grid.height, BYTES_PER_CELL, "Comparing")
    notes = [
        note for layers in (*maps, *rankings) for layer in layers.layers for note in layer.notes
    ]
    classes = _read_classes(maps, notes)
    _check_start(simulated, classes[0], classes[2], first.name)
    comparison = _compare(classes, rankings, grid, seed, notes)
    if destination:
        write_comparison(
            destination, comparison.summary, comparison.tables, comparison.outcomes, grid
        )
    return comparison


def _is_simulation(source: Any) -> bool:
    if not (isinstance(source, str | Path) and Path(source).is_dir()):
        return False
    if (Path(source) / "summary.json").exists() and not (Path(source) / "simulated.tif").exists():
        raise InputError(f"{source} holds no simulated.tif. Give the results of change simulate.")
    return (Path(source) / "simulated.tif").exists()


def _check_start(source: Any, before: np.ndarray, simulated: np.ndarray, name: str) -> None:
    """From another start, real change that the simulation was given would count as its hits."""
    if not isinstance(source, str | Path) or Path(source).name != "simulated.tif":
        return
    shares = Path(source).with_name("change_probability.tif")
    if shares.exists():
        untouched = (open_layers(shares).read()[0] == 0) & ~np.isnan(before)
        if count := np.count_nonzero(untouched & (before != simulated)):
            raise InputError(
                f"The simulation did not start from {name}: they differ in {count:,} cells that it "
                "never changed. Name the map that it started from first."
            )


def _open_probabilities(source: Any) -> Iterator[Layers]:
    is_path = isinstance(source, str | Path)
    # Opening a folder would pass over our own maps.
    for part in (is_path and sorted(Path(source).glob("probability_*_to_*.tif"))) or [source]:
        layers = open_layers(part)
        yield from (layers.with_layers([layer]) for layer in layers.layers)


def _label(layers: Layers) -> str:
    return str(layers.files[0]) if layers.files else layers.names[0]


def _common_grid(maps: list[Layers]) -> Grid:
    first = maps[0]
    for layers in maps:
        if len(layers) > 1:
            raise InputError(
                f"{_label(layers)} gives {len(layers)} layers ({listing(layers.names)}). "
                "Give each class map as one file with one band."
            )
        if not layers.grid.matches(first.grid):
            sizes = [f"{each.grid.width} x {each.grid.height}" for each in (layers, first)]
            cause = (
                "its corners or coordinate system differ"
                if sizes[0] == sizes[1]
                else f"it has {sizes[0]} cells, not {sizes[1]}"
            )
            raise InputError(
                f"{_label(layers)} is not on the grid of {_label(first)}: {cause}. Resampling can "
                "look like change, so align the maps first, by nearest neighbour."
            )
    return first.grid


def _read_classes(maps: list[Layers], notes: list[str]) -> list[np.ndarray]:
    """The three maps, with no data wherever any of them has none."""
    arrays = [layers.read()[0] for layers in maps]
    gaps = np.isnan(arrays).sum(axis=0, dtype=np.uint8)
    if gaps.all():
        raise InputError("No cell has data in all three maps. Check that they cover the same area.")
    if partial := np.count_nonzero(gaps % 3):
        notes.append(f"Left out: {partial:,} cells that have data in only some of the three maps.")
    found = []
    for layers, values in zip(maps, arrays, strict=True):
        values[gaps > 0] = np.nan
        codes = pd.unique(values[gaps == 0])
        if len(codes) > MOST_CLASSES or np.any(codes % 1):
            raise InputError(
                f"{_label(layers)} is not a class map: it needs whole numbers, and at most "
                f"{MOST_CLASSES} different ones. Pass a probability map with --probability."
            )
        found.append(set(codes.astype(int).tolist()))
    for name, codes in zip(("first", "observed", "simulated"), found, strict=True):
        if absent := sorted(set.union(*found) - codes):
            notes.append(
                f"The {name} map has no class {listing(absent)}, which another map has. "
                "Check that the maps share one legend."
            )
    return arrays


def _compare(
    maps: list[np.ndarray], rankings: list[Layers], grid: Grid, seed: int, notes: list[str]
) -> Comparison:
    before, observed, simulated = maps
    counted = {
        "observed": agreement.count_transitions(before, observed),
        "simulated": agreement.count_transitions(before, simulated),
    }
    transitions = pd.DataFrame(counted).fillna(0).astype(int).sort_index().reset_index()
    changes = transitions[transitions["from"] != transitions["to"]].set_index(["from", "to"])
    for name in counted:
        if not changes[name].any():
            notes.append(f"The {name} map shows no change from the first map.")
    quantities = changes["simulated"][changes["simulated"] > 0]
    random = np.random.default_rng(seed)
    rivals = {
        "simulated": simulated,
        "random": baseline_map(before, quantities, random),
        "distance": baseline_map(
            before, quantities, random, lambda end: distance_to(before == end, grid)
        ),
    }
    scores, similarities = {}, {}
    for name, rival in rivals.items():
        counts = (
            agreement.expected_outcomes(transitions)
            if name == "random"
            else agreement.count_outcomes(agreement.outcomes(before, observed, rival))
        )
        similarity = agreement.fuzzy_similarity(before, observed, rival).set_index("window")
        similarities[name] = similarity
        scores[name] = {
            "figure_of_merit": agreement.figure_of_merit(counts),
            **counts,
            "fuzzy_similarity": float(similarity["exponential"][QUOTED_WINDOW]),
        }
    del rivals
    areas, curves = _curves(maps, rankings, quantities.index.tolist(), grid, notes)
    summary = {
        "version": __version__,
        "seed": seed,
        "verdict": _verdict(scores, changes),
        "cells": int(transitions["observed"].sum()),
        "changed": {name: int(changes[name].sum()) for name in counted},
        "scores": scores,
        "fuzzy_window": QUOTED_WINDOW,
        "toc": areas,
        "notes": list(dict.fromkeys(notes)),
    }
    tables = {
        "figure_of_merit": pd.DataFrame(scores).T.rename_axis("map").reset_index(),
        "fuzzy_similarity": pd.concat(similarities, names=["map"]).reset_index(),
        "toc": curves,
        "transitions": transitions,
    }
    return Comparison(summary, tables, agreement.outcomes(*maps))


def _verdict(scores: dict[str, dict[str, Any]], changes: pd.DataFrame) -> str:
    if not changes.to_numpy().any():
        return "no change"
    # A lead within twice the counting noise of the baseline's hits is too likely to be luck.
    beats_chance, beats_distance = (
        scores["simulated"]["hits"] > hits + 2 * hits**0.5
        for hits in (scores["random"]["hits"], scores["distance"]["hits"])
    )
    if not beats_chance:
        return "no better than random"
    return "better than both" if beats_distance else "no better than distance"


def _curves(
    maps: list[np.ndarray],
    rankings: list[Layers],
    transitions: list[tuple[int, int]],
    grid: Grid,
    notes: list[str],
) -> tuple[list[dict[str, Any]], pd.DataFrame]:
    """Each ranking's AUC and TOC curve, beside those of distance alone."""
    before, observed, _ = maps
    areas: list[dict[str, Any]] = []
    parts = []
    for name, transition, values in _rankings(maps, rankings, notes):
        distances = distance_to_new_class(before, [transition] if transition else transitions, grid)
        # Classes that the model never changes are left out: they would be easy marks.
        domain = np.isfinite(distances) & np.isfinite(values)
        changed = (observed == transition[1] if transition else observed != before)[domain]
        if changed.all() or not changed.any():
            notes.append(
                f"No TOC curve for {name}: it applies to {len(changed):,} cells, of which "
                f"{changed.sum():,} changed. A curve needs some that changed and some that did not."
            )
            continue
        name += f" ({len(areas) + 1})" if any(area["map"] == name for area in areas) else ""
        model, rival = (agreement.toc(changed, each[domain]) for each in (values, -distances))
        counts = {"cells": len(changed), "changed": int(changed.sum())}
        areas.append({"map": name, **counts, "auc": model.auc, "distance_auc": rival.auc})
        rival.table["threshold"] *= -1
        for ranking, curve in (("model", model), ("distance", rival)):
            kept = np.linspace(0, len(curve.table) - 1, min(len(curve.table), MOST_CURVE_POINTS))
            parts.append(curve.table.iloc[kept.round().astype(int)].assign(map=name, by=ranking))
    columns = ["map", "by", "threshold", "flagged", "hits"]
    return areas, pd.concat(parts, ignore_index=True)[columns] if parts else pd.DataFrame(
        [], None, columns
    )


def _rankings(
    maps: list[np.ndarray], rankings: list[Layers], notes: list[str]
) -> Iterator[tuple[str, tuple[int, int] | None, np.ndarray]]:
    if not rankings:
        notes.append(
            "No probability map was given, so the TOC curve ranks cells only as changed or "
            "unchanged in the simulation. Pass --probability for a full curve."
        )
        yield "simulated change", None, (maps[2] != maps[0]).astype(np.float32)
    for layers in rankings:
        names = [*layers.names, *(file.stem for file in layers.files)]
        match = next(filter(None, map(TRANSITION_NAME.search, names)), None)
        if match:
            yield match[0], (int(match[1]), int(match[2])), layers.read()[0]
        else:
            yield names[0], None, layers.read()[0]
