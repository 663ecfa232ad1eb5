"""Fit the transitions between two land maps."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone

from likelymap.applicability.estimator import Applicability
from likelymap.change.census import Census, Domain, Pair
from likelymap.change.change_model import ChangeModel, polytomous
from likelymap.change.fitted_change import sample_change
from likelymap.change.given_weights import Given, breaks, read_given
from likelymap.change.matrices import multi_step, transition_rates
from likelymap.change.patch_survey import survey_patches
from likelymap.change.stack import Stack
from likelymap.change.transitions import TASK, Tested, block_folds, fit_transition
from likelymap.change.weighing import correlate, weigh
from likelymap.data.cells import Places
from likelymap.data.names import find_name, plain, split_names
from likelymap.errors import InputError, listing
from likelymap.methods.choice import choose_methods
from likelymap.methods.schema import Schema
from likelymap.methods.settings import OTHERS, for_each_layer
from likelymap.methods.unused_settings import Reasons, refuse_unused_settings, settings_made_with
from likelymap.methods.weights.weights_of_evidence import DINAMICA_SETTINGS, WeightsOfEvidence
from likelymap.model.readings import describe_readings
from likelymap.model.units import SAMPLE, frame_km2, keep_probes, usual_ranges
from likelymap.notes import Note
from likelymap.options import SEED, FoldOptions, Options, check_seed
from likelymap.report.exports import as_plain_data
from likelymap.report.wording import counted
from likelymap.spelling import spelled
from likelymap.summary import MOST_STEPS, ChangeSummary, Range, with_notes
from likelymap.validation.procedure import Procedure

LIKE_DINAMICA = {"ranges": "dinamica", "prior": "even", "textbook": True}
CALIBRATION_ROUNDS = 50
EVEN_PRIOR = Note(
    "even-prior", "With prior odds of 1, as in Dinamica, the maps are scores, not probabilities."
)
GIVEN_WEIGHTS = Note(
    "given-weights",
    "The weights came from a file, so scores flatter them if they were fitted here.",
)


@dataclass(frozen=True)
class ChangeOptions(Options):
    """All that decides a land-change model, besides the maps and the layers."""

    transitions: str | Iterable[Pair] | None = None
    steps: int = 1
    method: str | BaseEstimator = "weights"
    settings: Mapping[str, Any] | None = None
    non_events: str = "all"
    like_dinamica: bool = False
    fix_abnormal_weights: bool = False
    ranges: str | Path | None = None
    weights: str | Path | None = None
    fold_count: int = FoldOptions.fold_count
    seed: int = SEED

    def __post_init__(self) -> None:
        check_seed(self.seed)
        if self.steps > MOST_STEPS:
            raise InputError(
                f"{spelled('steps')} must be at most {MOST_STEPS:,}, not {self.steps}."
            )
        if not 2 <= self.fold_count <= 20:
            raise InputError("Give from 2 to 20 folds.")
        if self.ranges and self.weights:
            raise InputError(
                f"A weights file holds its own ranges. Give {spelled('weights')} or "
                f"{spelled('ranges')}."
            )
        if self.weights:
            self.refuse(["fix_abnormal_weights"], "for counted weights, and a file gives these")

    @property
    def all_settings(self) -> dict[str, Any]:
        return settings_made_with([self.method]) | dict(self.settings or {})


def change_method(options: ChangeOptions) -> tuple[str, BaseEstimator]:
    """The method's name, and the estimator with Dinamica's presets."""
    settings = options.settings or {}
    ((name, method),) = choose_methods([options.method], TASK, settings, options.seed)
    presets: dict[str, object] = dict(LIKE_DINAMICA) if options.like_dinamica else {}
    if options.fix_abnormal_weights:
        presets["empty_classes"] = "fix"
    if not isinstance(method, WeightsOfEvidence):
        of_dinamica = ["like_dinamica", "fix_abnormal_weights", "ranges", "weights"]
        options.refuse(of_dinamica, f"for weights, not {name}", f"leave out {spelled('method')}")
        return name, method
    if any(plain(key).partition(".")[0] in DINAMICA_SETTINGS for key in settings):
        presets["ranges"] = "dinamica"
    # What the user set stands, even if it is the default.
    own = {plain(key) for key in options.all_settings}
    if "empty_classes" in own and method.empty_classes != "fix":
        options.refuse(["fix_abnormal_weights"], "overruled by the setting empty_classes")
    for key, value in presets.items():
        if key not in own and not isinstance(getattr(method, key), dict):
            method.set_params(**{key: value})
    if "ranges" in presets and isinstance(method.ranges, dict):
        method.set_params(ranges={OTHERS: presets["ranges"]} | method.ranges)
    return name, method


def fit_transitions(
    stack: Stack, method: Procedure, options: ChangeOptions, notes: list[Note]
) -> ChangeModel:
    """``notes`` are those made so far, and are added to."""
    drivers, estimator, workers = stack.drivers, method.estimator, method.workers
    non_events = find_name(options.non_events, ["all", "stayed"], "kind of non-events", "likelymap")
    file = options.weights or options.ranges
    has_weights = options.weights is not None
    given = read_given(file, drivers.names) if file else {}
    census = Census(stack, options.seed, workers)
    # A simulation applies the rates to the cells that have layers, so they are counted there.
    rates = transition_rates(census.usable_counts)
    tables = {"counts": census.counts, "single_step": rates}
    tables["multi_step"] = multi_step(rates, options.steps)
    pairs = _choose_pairs(options.transitions, census, given, notes)
    _refuse_unused_settings(estimator, options, stack, [given.get(pair, {}) for pair in pairs])
    domains = {start: census.domain(start) for start in sorted({start for start, _ in pairs})}
    methods = {
        pair: _with_ranges(estimator, given.get(pair), drivers.names, has_weights)
        for pair in pairs
        if domains[pair[0]].non_events(pair, non_events).any()
    }
    is_calibrated, is_score = True, False
    if isinstance(estimator, WeightsOfEvidence):
        is_score = estimator.prior == "even"
        is_corrected = (
            not estimator.textbook if estimator.correction is None else estimator.correction
        )
        is_calibrated = is_corrected and not is_score
        if methods:
            adopted = given if has_weights else {}
            tables["weights"] = weigh(methods, domains, stack, non_events, adopted, workers)
            tables["correlation"] = correlate(tables["weights"], stack, workers)
    tables |= vars(survey_patches(stack.land(), pairs, domains))

    procedures = {
        pair: replace(method, estimator=one, is_given=has_weights) for pair, one in methods.items()
    }
    transitions = []
    described = []
    areas = {}
    for start, domain in domains.items():
        area = census.study_area(start, workers)
        tested = [
            fit_transition(pair, procedures.get(pair), domain, area, non_events, options.fold_count)
            for pair in pairs
            if pair[0] == start
        ]
        shifts = _shifts(tested, domain) if is_calibrated else np.zeros(len(tested))
        for one, shift in zip(tested, shifts.tolist(), strict=True):
            transitions.append(replace(one.transition, shift=shift))
            described.append(one.summary)
        if applicability := _applicability(tested, domain, options.fold_count, stack):
            areas[start] = applicability
        notes += _domain_notes(start, domain, tested)
    if is_score:
        notes.append(EVEN_PRIOR)
    if has_weights:
        notes.append(GIVEN_WEIGHTS)

    before, after = stack.maps
    summary: ChangeSummary = {
        "task": "land change",
        "method": method.name,
        "before": before.name,
        "after": after.name,
        "layers": drivers.names,
        "categorical": drivers.categorical,
        "reading": describe_readings(drivers.layers),
        "land_classes": list(before.class_names.items()),
        "training_area": {"frame_km2": frame_km2(stack), "ranges": _ranges(list(domains.values()))},
        "steps": options.steps,
        "non_events": non_events,
        "transitions": described,
        # The commonest transition is most of what a simulation does.
        "validation": max(described, key=lambda one: one["changed"])["validation"],
        "seed": options.seed,
        **with_notes([*notes, *_census_notes(census), *drivers.notes]),
    }
    first = next(iter(domains.values()))
    rows = np.random.default_rng(0).permutation(len(first.cells))
    places = Places.of_cells(first.cells[rows], stack.earth)
    summary["training_area"]["probes"] = keep_probes(first.table.iloc[rows], places)
    changed_cells = sample_change(domains, stack.grid)
    return ChangeModel(as_plain_data(summary), transitions, areas, tables, changed_cells)


def _refuse_unused_settings(
    method: BaseEstimator, options: ChangeOptions, stack: Stack, given: list[Given]
) -> None:
    """``given`` is what a file holds for each transition."""
    names = stack.drivers.names
    of_ranges = ["ranges", "quantiles", "cut", *DINAMICA_SETTINGS]
    overruled: Reasons = {
        name: dict.fromkeys(of_ranges, f"is overruled by {spelled('ranges')}")
        for name in names
        if all(name in layers for layers in given)
    }
    if options.weights:
        of_weights = [*of_ranges, "empty_classes", "generalise", "least_t"]
        reasons = dict.fromkeys(of_weights, f"is overruled by {spelled('weights')}")
        overruled = dict.fromkeys(names, reasons)
    schema = Schema(names, {name: [] for name in stack.drivers.categorical})
    refuse_unused_settings([(method, {})], options.all_settings, schema, TASK, overruled)


def _ranges(domains: list[Domain]) -> dict[str, Range]:
    """Each layer's usual range over the classes that change. Samples are rich in changed cells."""
    table = pd.concat([domain.table.select_dtypes("number") for domain in domains])
    units = np.concatenate([domain.units for domain in domains])
    rows = np.random.default_rng(0).choice(len(table), SAMPLE, p=units / units.sum())
    return usual_ranges(table.iloc[rows])


def _choose_pairs(
    wanted: str | Iterable[Pair] | None,
    census: Census,
    given: Mapping[Pair, Given],
    notes: list[Note],
) -> list[Pair]:
    occurring = sorted(pair for pair in census.usable if pair[0] != pair[1])
    if not occurring:
        raise InputError("No cell changed between the two land maps. Give maps of two dates.")
    offered = [pair for pair in occurring if pair in given or not given]
    if not offered:
        raise InputError(
            "None of the file's transitions occurs between the maps. Check the class codes."
        )
    if wanted is None:
        if absent := listing(written(pair for pair in given if pair not in occurring)):
            notes.append(
                Note("absent-transitions", f"Left out, since no cell changed so: {absent}.")
            )
        return offered
    pairs = set()
    choice = listing(written(offered))
    for text in split_names(wanted if isinstance(wanted, str) else written(wanted)):
        match = re.fullmatch(r"(-?\d+)\s*:\s*(-?\d+)", text)
        if not match:
            raise InputError(f"Write a transition as FROM:TO, not '{text}'. Choose from: {choice}.")
        pair = int(match[1]), int(match[2])
        if pair not in offered:
            cause = (
                "is not in the file" if pair in occurring else "has no events: no cell changed so"
            )
            raise InputError(f"The transition {text} {cause}. Choose from: {choice}.")
        pairs.add(pair)
    return sorted(pairs) or offered


def written(pairs: Iterable[Pair]) -> list[str]:
    return [f"{start}:{end}" for start, end in pairs]


def _with_ranges(
    method: BaseEstimator, given: Given | None, names: list[str], is_complete: bool
) -> BaseEstimator:
    if given is None:
        return clone(method)
    others = for_each_layer([] if is_complete else method.ranges, names, "auto")
    ranges = others | {name: breaks(rows) for name, rows in given.items()}
    return clone(method).set_params(ranges=ranges)


def _shifts(tested: list[Tested], domain: Domain) -> np.ndarray:
    """What makes each transition's mean probability its observed rate.

    A sample is richer in events than the map, and rival transitions take from one another.
    """
    shares = domain.units / domain.units.sum()
    logits = np.array([one.logits for one in tested])
    rates = np.array([shares[domain.ends == one.transition.end].sum() for one in tested])

    def against_the_rest(parts: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(parts, 1e-300) / max(1 - parts.sum(), 1e-9))

    shifts = np.zeros(len(tested))
    for _ in range(CALIBRATION_ROUNDS):
        means = polytomous(logits + shifts[:, None]) @ shares
        shifts += against_the_rest(rates) - against_the_rest(means)
    return shifts


def _applicability(
    tested: list[Tested], domain: Domain, fold_count: int, stack: Stack
) -> Applicability | None:
    """One area for a starting class, in which a layer counts as much as for any transition."""
    complete = domain.table.notna().all(axis=1).to_numpy()
    table = domain.table[complete]
    if (table.nunique() <= 1).all():
        return None
    places = Places.of_cells(domain.cells[complete], stack.earth)
    splits = block_folds(places, np.ones(len(table)), fold_count).splits
    found = [one.summary["importance"] for one in tested]
    importance = {name: max(one.get(name, 0) for one in found) for name in table}
    area = Applicability(importance if max(importance.values()) > 0 else None)
    return area.fit(table, folds=splits if len(splits) > 1 else None)


def _domain_notes(start: int, domain: Domain, tested: list[Tested]) -> list[Note]:
    notes = []
    for one in tested:
        if one.summary["validation"]["scheme"] == "none":
            name = f"{start} to {one.transition.end}"
            text = f"{name} has too few changed or unchanged cells to validate."
            notes.append(Note("not-validated", text))
    varies = domain.extremes[:, 0] < domain.extremes[:, 1]
    if constant := listing(domain.table.columns[~varies]):
        text = f"These layers do not vary in class {start}, and say nothing: {constant}."
        notes.append(Note("constant-layers", text))
    return notes


def _census_notes(census: Census) -> list[Note]:
    counts = census.counts
    notes = []
    for date, mine, other in (("earlier", "from", "to"), ("later", "to", "from")):
        cells = counts.groupby(mine)["cells"].sum()
        lone = cells[~cells.index.isin(counts[other])]
        if alone := listing(f"{code} ({counted(count, 'cell')})" for code, count in lone.items()):
            notes.append(Note("lone-classes", f"Classes that only the {date} map has: {alone}."))
    if lost := counts["cells"].sum() - census.usable.total():
        text = (
            f"{lost:,} cells lack layers. They do not count in the rates, and get no probability."
        )
        notes.append(Note("cells-without-layers", text))
    return notes
