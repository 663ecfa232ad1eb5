"""Dempster-Shafer site prediction as a scikit-learn estimator."""

from collections.abc import Collection, Mapping, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from likelymap.data.names import find_name, plain, split_names
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.kernels.masses import finish_products
from likelymap.methods.belief.bias import attribute_bias, checked_bias, mean_by_class
from likelymap.methods.belief.classes import Classes
from likelymap.methods.belief.clustering import effective_sites, spatial_blocks
from likelymap.methods.belief.mass_assignment import interval_masses, manual_masses
from likelymap.methods.belief.mass_charts import MAP_CAPTIONS, exhibits
from likelymap.methods.belief.rules import (
    OPTIONAL_MAPS,
    RULES,
    USUAL_MAPS,
    Combined,
    belief_maps,
    combine_masses,
    discounted,
)
from likelymap.methods.binning import Bins
from likelymap.methods.context import Context
from likelymap.methods.contract import State
from likelymap.methods.lookup import Lookup, LookupMethod, look_up
from likelymap.methods.settings import check_choice, check_number, for_each_layer
from likelymap.methods.state import table_from_state, table_to_state
from likelymap.methods.tallies import Tally, counts_every_cell, spread_of, tally_layers

VACUOUS = [0.0, 0.0, 1.0]
SITES_PER_CLASS = 5


class DempsterShafer(LookupMethod):
    """Belief for and against a site, and how much is simply not known.

    ``predict_proba`` gives the pignistic probability: belief plus half the ignorance. It ranks
    places, and is not the chance of finding a site.

    Parameters
    ----------
    rule
        "dempster", "yager", "cautious" (for dependent layers) or "pcr6".
    masses
        "interval" takes them from exact intervals, allowing for clustered sites. "manual" is the
        original's z or t test with its chi-square safeguard.
    perror
        The significance level of either.
    ranges, classes, width
        A numeric layer is cut by "quantile", into a "count" of equal steps, by "width", into
        "circular" sectors, or at a list of breaks; "auto" is quantiles, or sectors for aspect.
        ``classes`` is their number. Each may be a dict by layer.
    reliability
        From 0 to 1, the share of its support that a layer keeps. It may be a dict by layer.
    no_site_bias
        Layers from 0 to 1 that say how little a lack of sites means there. They are no evidence.
    site_bias
        Columns of the records, or of the table, from 0 to 1, that say how doubtful each site is.

    Attributes
    ----------
    masses_
        A table of every layer's classes, with counts, p-values, bias and masses.

    Examples
    --------
    >>> soil = pd.DataFrame({"soil": pd.Categorical(["loess"] * 50 + ["clay"] * 90)})
    >>> masses = DempsterShafer().fit(soil, [1] * 40 + [0] * 100).masses_
    >>> masses[["class", "site", "no_site"]].round(2).to_numpy().tolist()
    [['clay', 0.0, 0.9], ['loess', 0.89, 0.0]]
    """

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    allows_gaps = True
    counts_areas = True
    optional_maps = OPTIONAL_MAPS

    def __init__(
        self,
        rule: str = "dempster",
        *,
        masses: str = "interval",
        perror: float = 0.05,
        ranges: str | Sequence[float] | Mapping[str, Any] = "auto",
        classes: int | Mapping[str, int] | None = None,
        width: float | Mapping[str, float] | None = None,
        reliability: float | Mapping[str, float] = 1.0,
        no_site_bias: str | Sequence[str] | None = None,
        site_bias: str | Sequence[str] | None = None,
    ) -> None:
        self.rule = rule
        self.masses = masses
        self.perror = perror
        self.ranges = ranges
        self.classes = classes
        self.width = width
        self.reliability = reliability
        self.no_site_bias = no_site_bias
        self.site_bias = site_bias

    @property
    def auxiliary_layers(self) -> list[str]:
        return split_names(self.no_site_bias)

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_choice(self, rule=RULES, masses=["interval", "manual"])
        check_number(self, "perror", 1e-9, 0.5)
        names = self.schema_.names
        self.notes_: list[str] = []
        land_biases = [
            names.index(find_name(name, names, "layer", "the layers"))
            for name in self.auxiliary_layers
        ]
        site_trust, others = self._site_trust(cells, observed, context)
        self.layers_ = [
            name for layer, name in enumerate(names) if layer not in land_biases + others
        ]
        if not self.layers_:
            raise InputError("Every layer is a bias, so none is left as evidence. Add a layer.")

        is_final = context is None or context.is_whole
        cut = [self._cut(layer, cells, observed, context, is_final) for layer in range(len(names))]
        tallies = tally_layers(self.schema_, [one.bins for one in cut], cells, observed, context)
        blocks = [] if context is None else spatial_blocks(context.positions, observed)
        self.bins_, self.tables_ = [], []  # per layer: bins, then no data, x masses

        self.surveyed_: list[np.ndarray] = []  # the same after more survey
        logs = {}
        for layer in map(names.index, self.layers_):
            classes, count = cut[layer], len(cut[layer].names)
            of_row = look_up(classes.bins, np.append(classes.of_bin, -1), cells[layer]).astype(int)
            trust = np.ones((2, count))
            trust[0] -= mean_by_class(of_row[observed == 1], 1 - site_trust[observed == 1], count)
            for bias in land_biases:
                trust[1] *= 1 - self._land_bias(
                    layer, bias, classes, of_row, cells, observed, context
                )
            known = of_row >= 0
            effective = effective_sites(
                of_row[known], observed[known], [block[known] for block in blocks]
            )
            logs[names[layer]] = self._weigh(
                names[layer], classes, tallies[layer], trust, effective
            )
        self.masses_ = pd.concat(logs, names=["layer"]).reset_index("layer").reset_index(drop=True)

    def _site_trust(
        self, cells: np.ndarray, observed: np.ndarray, context: Context | None
    ) -> tuple[np.ndarray, list[int]]:
        """How far each row is trusted, and which columns of the table said so."""
        layers, trust, used = list(map(plain, self.schema_.names)), np.ones(len(observed)), []
        for name in split_names(self.site_bias):
            if context is None and plain(name) in layers:
                used.append(layers.index(plain(name)))
                trust *= 1 - checked_bias(name, np.where(observed == 1, cells[used[-1]], 0))
            else:
                trust *= 1 - attribute_bias(name, context)
        return trust, used

    def _cut(
        self,
        layer: int,
        cells: np.ndarray,
        observed: np.ndarray,
        context: Context | None,
        is_final: bool,
    ) -> Classes:
        schema, sites = self.schema_, int(np.sum(observed == 1))
        name = schema.names[layer]
        if name not in self.layers_:
            return Classes(Bins.at([]), np.zeros(1, int), ["all"])
        kind, count, width = (
            for_each_layer(setting, schema.names, usual)[name]
            for setting, usual in ((self.ranges, "auto"), (self.classes, None), (self.width, None))
        )
        if count is not None and not (isinstance(count, int | np.integer) and 2 <= count <= 10_000):
            raise InputError(f"The classes of {name} must number from 2 to 10,000, not {count!r}.")
        if name in schema.classes:
            classes, number = Classes.of_layer(schema.classes[name]), len(schema.classes[name])
        else:
            classes = Classes.cut(
                name,
                *spread_of(schema, cells, observed, context, layer),
                kind,
                int(count or 0),
                width,
                sites,
            )
            number = len(classes.names)
        problem = f"{name} has {number:,} classes for {sites:,} sites"
        was_asked = name not in schema.classes and (count or width or not isinstance(kind, str))
        if is_final and was_asked and number > max(sites, 2):
            raise InputError(f"{problem}, which is more than they can support. Ask for fewer.")
        if number * SITES_PER_CLASS > sites and number > 2:
            self.notes_.append(f"{problem}, so most can say little. Fewer classes would say more.")
        return classes

    def _land_bias(
        self,
        layer: int,
        bias: int,
        classes: Classes,
        of_row: np.ndarray,
        cells: np.ndarray,
        observed: np.ndarray,
        context: Context | None,
    ) -> np.ndarray:
        """A bias layer's mean over each class: over every cell, or in a fold over its
        background."""
        name, count, land = self.schema_.names[bias], len(classes.names), observed == 0
        if context is None or not (counts_every_cell(context) and context.is_whole):
            return mean_by_class(of_row[land], checked_bias(name, cells[bias])[land], count)
        checked_bias(name, context.histograms[name].values)

        def class_and_bias(table: pd.DataFrame) -> list[np.ndarray]:
            values = self.schema_.cells(
                table
            )  # one number holds both: the class, plus half the bias
            return [
                look_up(classes.bins, np.append(classes.of_bin, np.nan), values[layer])
                + values[bias] / 2
            ]

        (both,) = context.tabulate(class_and_bias)
        return mean_by_class(both.values.astype(int), 2 * (both.values % 1), count, both.areas)

    def _weigh(
        self, name: str, classes: Classes, tally: Tally, trust: np.ndarray, effective: float
    ) -> pd.DataFrame:
        """Add the layer's tables of masses, and return its log."""
        reliability = for_each_layer(self.reliability, self.schema_.names, 1.0)[name]
        if not (isinstance(reliability, Real) and 0 <= float(reliability) <= 1):
            raise InputError(f"The reliability of {name} must be from 0 to 1, not {reliability!r}.")
        areas, sites = (
            np.bincount(classes.of_bin, counts[:-1]) for counts in (tally.areas, tally.events)
        )
        shares = areas / (areas.sum() or 1)

        def assess(trust: np.ndarray, more: int = 1) -> tuple[np.ndarray, np.ndarray]:
            if sites.sum() == 0:
                return np.tile(VACUOUS, (len(sites), 1)).T, np.ones(len(sites))
            if self.masses == "manual":
                masses, p = manual_masses(shares, more * sites, self.perror, trust)
            else:
                masses, p = interval_masses(shares, sites, more * effective, self.perror)
                masses = discounted(masses, trust)
            return discounted(masses, reliability * (areas + sites > 0)), p

        (masses, p), (unbiased, _) = assess(trust), assess(np.ones_like(trust))
        surveyed, _ = assess(np.array([trust[0], np.ones(len(sites))]), more=2)
        self.bins_.append(classes.bins)
        self.tables_.append(np.vstack([masses.T[classes.of_bin], VACUOUS]))
        self.surveyed_.append(np.vstack([surveyed.T[classes.of_bin], VACUOUS]))
        log = {
            "class": classes.names,
            "area_share": shares,
            "sites": sites,
            "effective_sites": effective,
            "p": p,
        }
        log |= {
            "site_bias": 1 - trust[0],
            "no_site_bias": 1 - trust[1],
            "moved_by_bias": masses[2] - unbiased[2],
        }
        return pd.DataFrame(log | dict(zip(("site", "no_site", "either"), masses, strict=True)))[
            areas + sites > 0
        ]

    def _evidence(self, cells: np.ndarray) -> np.ndarray:
        rows = list(map(self.schema_.names.index, self.layers_))
        return cells if len(rows) == len(cells) else cells[rows]

    def _by_layer(self, cells: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
        return np.array(
            [look_up(*parts).T for parts in zip(self.bins_, tables, cells, strict=True)]
        )

    def _combine(self, cells: np.ndarray, tables: list[np.ndarray]) -> Combined:
        is_safe = np.prod([table[:, 2].min() for table in tables]) > 1e-250  # from underflow
        if self.rule not in ("dempster", "yager") or not is_safe:
            return combine_masses(self._by_layer(cells, tables), self.rule)
        factors = [table @ [[1, 0, 0], [0, 1, 0], [1, 1, 1]] for table in tables]
        results = np.empty((4, cells.shape[1]))
        finish_products(Lookup(self.bins_).product(cells, factors), self.rule == "yager", results)
        return Combined(*results)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self._combine(self._evidence(cells), self.tables_).pignistic[:, None]

    def predict_bands(self, X: Any, names: Collection[str] | None = None) -> dict[str, Any]:
        """Belief, plausibility, ignorance, conflict and survey priority, or the maps named."""
        names = (*USUAL_MAPS, "survey_priority") if names is None else names
        cells = self._evidence(self._cells(X))
        combined = self._combine(cells, self.tables_)
        maps = belief_maps(
            combined, cache(lambda: self._by_layer(cells, self.tables_)), self.layers_, names
        )
        if "survey_priority" in names:
            maps["survey_priority"] = np.maximum(
                combined.either - self._combine(cells, self.surveyed_).either, 0
            )
        return maps

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        return exhibits(self.masses_, held_out)

    def map_captions(self) -> dict[str, str]:
        return MAP_CAPTIONS

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # it would rather say "either" than guess a label
        return tags

    def _state(self) -> State:
        more = {
            "layers": self.layers_,
            "surveyed": self.surveyed_,
            "log": table_to_state(self.masses_),
        }
        return super()._state() | more

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.layers_, self.surveyed_ = list(state["layers"]), state["surveyed"]
        self.masses_ = table_from_state(state["log"])
