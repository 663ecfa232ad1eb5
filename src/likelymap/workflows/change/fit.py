"""Fit the transitions between two land maps."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import likelymap.defaults as defaults
from likelymap.applicability.estimator import Applicability
from likelymap.change.census import Census, Domain, Pair
from likelymap.change.given_weights import Given, breaks, read_given
from likelymap.change.matrices import multi_step, transition_rates
from likelymap.change.model import ChangeModel, polytomous
from likelymap.change.patch_survey import survey_patches
from likelymap.change.stack import Stack, open_land_maps, without_land_maps
from likelymap.change.validating import TASK, Tested, block_folds, validate
from likelymap.change.weighing import correlate, weigh
from likelymap.data.layers import open_layers
from likelymap.data.names import find_name, split_names
from likelymap.errors import InputError, listing
from likelymap.mapping.staging import Destination
from likelymap.mapping.workers import Progress, Workers
from likelymap.methods.choice import choose_method
from likelymap.methods.settings import OTHERS, for_each_layer
from likelymap.methods.weights.weights_of_evidence import WeightsOfEvidence
from likelymap.model.matching import SAMPLE, frame_km2, usual_ranges
from likelymap.model.readings import describe_readings
from likelymap.report.tables import as_plain_data
from likelymap.results.provenance import file_of, how_to_repeat, recipe_of
from likelymap.version import __version__
from likelymap.workflows.change.fit_results import FIT_FILES, write_fit

LIKE_DINAMICA = {"ranges": "dinamica", "prior": "even", "textbook": True}
DINAMICA_RANGES = {"increment", "minimum_delta", "maximum_delta", "tolerance_angle"}
CALIBRATION_ROUNDS = 50


def fit_change(
    before: Any,
    after: Any,
    layers: Any,
    folder: str | Path | None = None,
    *,
    transitions: str | Iterable[Pair] | None = None,
    steps: int = 1,
    method: Any = "weights",
    settings: Mapping[str, Any] | None = None,
    categorical: str | Iterable[str] | None = None,
    non_events: str = "all",
    like_dinamica: bool = False,
    fix_abnormal_weights: bool = False,
    ranges: str | Path | None = None,
    weights: str | Path | None = None,
    fold_count: int = defaults.FOLD_COUNT,
    seed: int = defaults.SEED,
    threads: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> ChangeModel:
    """Learn where each class changed into each other, and validate that on spatial folds.

    Parameters
    ----------
    before, after, layers
        Two maps of class codes on one grid, and the layers as they were at the first date.
    folder
        Where to write the maps, tables, report and model. Left out, nothing is written.
    transitions
        As ``"1:2,1:3"`` or ``[(1, 2), (1, 3)]``; all that occur by default.
    steps
        How many steps of a simulation the period spans, such as its years.
    method, settings
        As in :func:`fit`. Any of ``increment``, ``minimum_delta``, ``maximum_delta`` and
        ``tolerance_angle`` turns on Dinamica EGO's ranges.
    non_events
        Compare a transition's cells with "all" others of their class, or those that "stayed".
    like_dinamica
        Its ranges, prior odds of 1, zero for abnormal weights, and no correction.
    fix_abnormal_weights
        Dinamica's very large weights for ranges with an empty count.
    ranges, weights
        A ``.dcf`` or CSV file from which to take the ranges alone, or the weights too.
    """
    workers = Workers(threads, progress)
    non_events = find_name(non_events, ["all", "stayed"], "kind of non-events", "likelymap")
    if not 0 <= seed < 1 << 32 or not 2 <= fold_count <= 20:
        raise InputError("Give a seed from 0 to 4,294,967,295, and from 2 to 20 folds.")
    if ranges and weights:
        raise InputError("A weights file holds its own ranges. Give --weights or --ranges.")
    destination = Destination(folder, FIT_FILES, overwrite) if folder else None
    name, estimator = choose_method(method, TASK, settings or {}, seed)
    is_weights = isinstance(estimator, WeightsOfEvidence)
    if is_weights:
        _apply_presets(estimator, settings or {}, like_dinamica, fix_abnormal_weights)
    elif like_dinamica or fix_abnormal_weights or ranges or weights:
        raise InputError(f"Dinamica's options are for weights, not {name}. Leave out --method.")
    maps = open_land_maps(before, after)
    drivers, notes = without_land_maps(open_layers(layers, categorical=categorical), maps, workers)
    stack, file = Stack.of(maps, drivers.for_method(estimator)), weights or ranges
    given = read_given(file, drivers.names) if file else {}

    with threadpool_limits(1):
        census = Census(stack, seed, workers)
        rates = transition_rates(census.counts)
        tables = {
            "counts": census.counts,
            "single_step": rates,
            "multi_step": multi_step(rates, steps),
        }
        pairs = _choose_pairs(transitions, census, given, notes)
        domains = {start: census.domain(start) for start in sorted({start for start, _ in pairs})}
        methods = {
            pair: _with_ranges(estimator, given.get(pair), drivers.names, bool(weights))
            for pair in pairs
            if domains[pair[0]].non_events(pair, non_events).any()
        }
        if is_weights and methods:
            tables["weights"] = weigh(
                methods, domains, stack, non_events, given if weights else {}, workers
            )
            tables["correlation"] = correlate(tables["weights"], stack, workers)
        tables |= vars(survey_patches(stack.land(), pairs))
        is_score = is_weights and estimator.prior == "even"
        is_corrected = not is_weights or (
            not estimator.textbook if estimator.correction is None else estimator.correction
        )
        fitted, areas, described = [], {}, []
        for start, domain in domains.items():
            tested = [
                validate(
                    pair,
                    methods.get(pair),
                    domain,
                    stack.drivers,
                    workers,
                    non_events=non_events,
                    is_given=bool(weights),
                    fold_count=fold_count,
                    seed=seed,
                )
                for pair in pairs
                if pair[0] == start
            ]
            shifts = _shifts(tested, domain) * (is_corrected and not is_score)
            fitted += [
                replace(one.transition, shift=shift)
                for one, shift in zip(tested, shifts.tolist(), strict=True)
            ]
            described += [_describe(one, domain) for one in tested]
            if (area := _applicability(tested, domain, fold_count, stack)) is not None:
                areas[start] = area
            notes += _domain_notes(start, domain, tested)

    if is_score:
        notes.append(
            "With prior odds of 1, as in Dinamica, the maps are scores, not probabilities."
        )
    if weights:
        notes.append(
            "The weights came from a file, so scores flatter them if they were fitted here."
        )
    summary = {
        "task": "land change",
        "method": name,
        "before": maps[0].name,
        "after": maps[1].name,
        "layers": drivers.names,
        "categorical": drivers.categorical,
        "reading": describe_readings(drivers.layers),
        "land_classes": [list(pair) for pair in maps[0].class_names.items()],
        "training_area": {
            "frame_km2": frame_km2(stack),
            "ranges": _starting_ranges(domains.values()),
        },
        "steps": steps,
        "non_events": non_events,
        "transitions": described,
        # The commonest transition is most of what a simulation does.
        "validation": max(described, key=lambda one: one["changed"])["validation"],
        "seed": seed,
        "version": __version__,
        "notes": [*notes, *_census_notes(census), *stack.drivers.notes],
    }
    model = ChangeModel(summary, fitted, areas, tables)
    if destination is None:
        return model
    inputs = [*stack.files, *([Path(file)] if file else [])]
    destination.check(FIT_FILES, inputs)
    asked = {
        "steps": steps,
        "method": method,
        "settings": settings or None,
        "non_events": non_events,
    }
    asked |= {
        "like_dinamica": like_dinamica,
        "fix_abnormal_weights": fix_abnormal_weights,
        "fold_count": fold_count,
    }
    recipe = {
        "before": file_of(before),
        "after": file_of(after),
        **drivers.recipe,
        **recipe_of(fit_change, asked),
    }
    recipe |= {
        "ranges": ranges and file_of(ranges),
        "weights": weights and file_of(weights),
        "seed": seed,
    }
    recipe["transitions"] = transitions and ",".join(
        f"{one.start}:{one.end}" for one in model.transitions
    )
    model.summary["repeat"] = how_to_repeat(
        "change fit", recipe, destination.folder, inputs, workers
    )
    return write_fit(
        model, replace(Stack.of(maps[:1], stack.drivers), starts=model.starts), destination, workers
    )


def _starting_ranges(domains: Iterable[Domain]) -> dict[str, list[float]]:
    """Each layer's usual range over the classes that change. Samples are rich in changed cells."""
    table = pd.concat([domain.table.select_dtypes("number") for domain in domains])
    units = np.concatenate([domain.units for domain in domains])
    rows = np.random.default_rng(0).choice(len(table), SAMPLE, p=units / units.sum())
    return as_plain_data(usual_ranges(table.iloc[rows]))


def _apply_presets(
    method: WeightsOfEvidence, settings: Mapping[str, Any], like_dinamica: bool, fix: bool
) -> None:
    presets: dict[str, Any] = dict(LIKE_DINAMICA) if like_dinamica else {}
    if any(key.partition(".")[0] in DINAMICA_RANGES for key in settings):
        presets["ranges"] = "dinamica"
    if fix:
        presets["empty_classes"] = "fix"
    usual, chosen = WeightsOfEvidence().get_params(), method.get_params()
    method.set_params(**{key: value for key, value in presets.items() if chosen[key] == usual[key]})
    if "ranges" in presets and isinstance(method.ranges, dict):
        method.set_params(ranges={OTHERS: presets["ranges"]} | method.ranges)


def _choose_pairs(
    wanted: str | Iterable[Pair] | None,
    census: Census,
    given: Mapping[Pair, Given],
    notes: list[str],
) -> list[Pair]:
    occurring = sorted(pair for pair in census.usable if pair[0] != pair[1])
    if not occurring:
        raise InputError("No cell changed between the two land maps. Give maps of two dates.")
    offered = [pair for pair in occurring if pair in given or not given]
    choice = listing(f"{start}:{end}" for start, end in offered)
    if not offered:
        raise InputError(
            "None of the file's transitions occurs between the maps. Check the class codes."
        )
    if wanted is None:
        if absent := [f"{start}:{end}" for start, end in given if (start, end) not in occurring]:
            notes.append(f"Left out, since no cell changed so: {listing(absent)}.")
        return offered
    pairs = set()
    for text in split_names(
        wanted if isinstance(wanted, str) else [f"{start}:{end}" for start, end in wanted]
    ):
        if not (match := re.fullmatch(r"(-?\d+)\s*:\s*(-?\d+)", text)):
            raise InputError(f"Write a transition as FROM:TO, not '{text}'. Choose from: {choice}.")
        if (pair := (int(match[1]), int(match[2]))) not in offered:
            cause = (
                "is not in the file" if pair in occurring else "has no events: no cell changed so"
            )
            raise InputError(f"The transition {text} {cause}. Choose from: {choice}.")
        pairs.add(pair)
    return sorted(pairs) or offered


def _with_ranges(method: Any, given: Given | None, names: list[str], is_complete: bool) -> Any:
    method = clone(method)
    if given is None:
        return method
    others = for_each_layer([] if is_complete else method.ranges, names, "auto")
    return method.set_params(ranges=others | {name: breaks(rows) for name, rows in given.items()})


def _shifts(tested: list[Tested], domain: Domain) -> np.ndarray:
    """What makes each transition's mean probability its observed rate.

    A sample is richer in events than the map, and rival transitions take from one another.
    """
    shares, logits = domain.units / domain.units.sum(), np.array([one.logits for one in tested])
    rates = np.array([shares[domain.ends == one.transition.end].sum() for one in tested])

    def against_the_rest(parts: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(parts, 1e-300) / max(1 - parts.sum(), 1e-9))

    shifts = np.zeros(len(tested))
    for _ in range(CALIBRATION_ROUNDS):
        shifts += against_the_rest(rates) - against_the_rest(
            polytomous(logits + shifts[:, None]) @ shares
        )
    return shifts


def _describe(tested: Tested, domain: Domain) -> dict[str, Any]:
    transition = tested.transition
    cells, changed = round(domain.units.sum()), domain.count(domain.ends == transition.end)
    return {
        "from": transition.start,
        "to": transition.end,
        "cells": cells,
        "changed": changed,
        "rate": changed / cells,
        "validation": tested.validation,
        "importance": dict(sorted(tested.importance.items(), key=lambda item: -item[1])),
    }


def _applicability(
    tested: list[Tested], domain: Domain, fold_count: int, stack: Stack
) -> Applicability | None:
    """One area for a starting class, in which a layer counts as much as for any transition."""
    whole = domain.table.notna().all(axis=1).to_numpy()
    table = domain.table[whole]
    if (table.nunique() <= 1).all():
        return None
    _, folds = block_folds(
        *stack.grid.centres(domain.cells[whole]), np.ones(len(table)), fold_count
    )
    importance = {name: max(one.importance.get(name, 0) for one in tested) for name in table}
    area = Applicability(importance if max(importance.values()) > 0 else None)
    return area.fit(table, folds=folds if np.ptp(folds) else None)


def _domain_notes(start: int, domain: Domain, tested: list[Tested]) -> list[str]:
    notes = [
        f"{start} to {one.transition.end} has too few changed or unchanged cells to validate."
        for one in tested
        if one.validation["scheme"] == "none"
    ]
    names = domain.table.columns[~(domain.extremes[:, 0] < domain.extremes[:, 1])]
    if len(names):
        notes.append(
            f"These layers do not vary in class {start}, and say nothing: {listing(names)}."
        )
    return notes


def _census_notes(census: Census) -> list[str]:
    counts, notes = census.counts, []
    for date, mine, other in (("earlier", "from", "to"), ("later", "to", "from")):
        if alone := sorted(set(counts[mine]) - set(counts[other])):
            notes.append(f"Classes that only the {date} map has: {listing(alone)}.")
    if lost := counts["cells"].sum() - census.usable.total():
        notes.append(
            f"{lost:,} cells lack layers. They count in the matrices, but get no probability."
        )
    return notes
