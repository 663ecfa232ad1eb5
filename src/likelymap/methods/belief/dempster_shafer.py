"""Dempster-Shafer site prediction as a scikit-learn estimator."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from likelymap.data.names import find_name, plain, split_names
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.kernels.masses import finish_products
from likelymap.methods.belief import rules
from likelymap.methods.belief.bias import land_bias, mean_by_class, trust_in_sites
from likelymap.methods.belief.classes import Classes
from likelymap.methods.belief.clustering import Clustering
from likelymap.methods.belief.mass_assignment import (
    SiteShares,
    interval_masses,
    manual_masses,
    shares_kept,
    surviving_share,
)
from likelymap.methods.belief.mass_charts import MAP_CAPTIONS, exhibits
from likelymap.methods.belief.rules import Combined, belief_maps, combine_masses, discounted
from likelymap.methods.binning import Bins, Ranges
from likelymap.methods.context import Context
from likelymap.methods.contract import Bands, Scale, State
from likelymap.methods.lookup import Lookup, LookupMethod, look_up
from likelymap.methods.schema import Table
from likelymap.methods.settings import check_choice, check_number
from likelymap.methods.state import table_from_state, table_to_state
from likelymap.methods.tallies import TrainingRows, shares_of, stacked
from likelymap.notes import Note

VACUOUS = [0.0, 0.0, 1.0]
SITES_PER_CLASS = 5
MORE_SURVEY = 2  # the survey priority is what so many times the sites would settle


class _Counted(NamedTuple):
    """One layer, class by class."""

    classes: Classes
    shares: np.ndarray  # of the area
    sites: np.ndarray
    trust: np.ndarray  # in SITE, and in NO SITE
    declustered: SiteShares


@dataclass(eq=False, repr=False)
class DempsterShafer(LookupMethod):
    """Belief for and against a site, and how much is simply not known.

    ``predict_proba`` gives the pignistic probability: belief plus half the ignorance. It ranks
    places, and is not the chance of finding a site, unless a run with absences has calibrated it.

    Parameters
    ----------
    rule : {"dempster", "yager", "cautious", "pcr6"}, default="dempster"
        How layers are combined. "cautious" is for dependent layers.
    masses : {"interval", "manual"}, default="interval"
        "interval" takes them from exact intervals, allowing for clustered sites and pooling
        neighbouring classes. "manual" is the original's z or t test with its chi-square safeguard.
    perror : float, default=0.05
        The significance level of either.
    ranges, classes, width : str or list of float, int and float, default="auto", None and None
        A numeric layer is cut by "quantile", into a "count" of equal steps, by "width", into
        "circular" sectors, or at a list of breaks; "auto" is quantiles, or sectors for aspect.
        ``classes`` is their number. Each may be a dict by layer.
    reliability : float or dict, default=1.0
        From 0 to 1, the share of its support that a layer keeps. It may be a dict by layer.
    no_site_bias : str or list of str, default=None
        Layers from 0 to 1 that say how little a lack of sites means there. They are no evidence.
    site_bias : str or list of str, default=None
        Columns of the records, or of the table, from 0 to 1, that say how doubtful each site is.

    Attributes
    ----------
    masses_ : DataFrame
        A table of every layer's classes, with counts, p-values, bias and masses.

    References
    ----------
    Benjamin Ducke, the manual of r.dst.bpn in the GRASS DST modules.

    Examples
    --------
    >>> soil = pd.DataFrame({"soil": pd.Categorical(["loess"] * 50 + ["clay"] * 90)})
    >>> masses = DempsterShafer().fit(soil, [1] * 40 + [0] * 100).masses_
    >>> masses[["class", "site", "no_site"]].round(2).to_numpy().tolist()
    [['clay', 0.0, 0.9], ['loess', 0.89, 0.0]]
    """

    rule: str = "dempster"
    _: KW_ONLY
    masses: str = "interval"
    perror: float = 0.05
    ranges: Ranges | Mapping[str, Ranges] = "auto"
    classes: int | Mapping[str, int] | None = None
    width: float | Mapping[str, float] | None = None
    reliability: float | Mapping[str, float] = 1.0
    no_site_bias: str | Sequence[str] | None = None
    site_bias: str | Sequence[str] | None = None

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    allows_gaps = True
    takes_directions = True
    counts_areas = True
    optional_maps = rules.OPTIONAL_MAPS
    _captions = MAP_CAPTIONS
    _labels_poorly = True  # it would rather say "either" than guess a label

    @property
    def auxiliary_layers(self) -> list[str]:
        """The layers that it needs, but not as evidence."""
        return split_names(self.no_site_bias) + split_names(self.site_bias)

    @property
    def _scale(self) -> Scale:
        return "rank"

    def _unused_settings(self, layer: str, task: Task) -> dict[str, str]:
        cutting = ["ranges", "classes", "width"]
        if plain(layer) in map(plain, self.auxiliary_layers):
            return dict.fromkeys(
                [*cutting, "reliability"], f"is for evidence, and {layer} is a bias"
            )
        if layer in self.schema_.classes:
            return dict.fromkeys(cutting, f"is for numeric layers, and {layer} holds classes")
        kind = self._for_layer(self.ranges, layer, "auto")
        if not isinstance(kind, str):
            return dict.fromkeys(["classes", "width"], f"is overruled by the breaks of {layer}")
        if kind == "width" or (kind == "auto" and self._for_layer(self.width, layer, None)):
            return {"classes": f"is overruled by the width of the classes of {layer}"}
        return {"width": f"is for ranges by width, and those of {layer} are {kind}"}

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        check_choice(self, rule=rules.RULES, masses=["interval", "manual"])
        check_number(self, "perror", 1e-9, 0.5)
        names = self.schema_.names
        training = TrainingRows(self.schema_, cells, observed, context)
        self.notes_: list[Note] = []
        land_biases = [
            find_name(one, names, "layer", "the layers") for one in split_names(self.no_site_bias)
        ]
        site_trust, site_biases = trust_in_sites(split_names(self.site_bias), training)
        self.layers_ = [name for name in names if name not in land_biases + site_biases]
        if not self.layers_:
            raise InputError("Every layer is a bias, so none is left as evidence. Add a layer.")

        cut = [self._cut(name, training) for name in names]
        tallies = training.tallies([classes.bins for classes in cut])
        clustering = Clustering.of(None if context is None else context.positions, observed)
        counted = []
        for name in self.layers_:
            layer = names.index(name)
            classes = cut[layer]
            of_row = look_up(classes.bins, np.append(classes.of_bin, -1), cells[layer]).astype(int)
            trust = np.ones((2, len(classes.names)))
            doubts = 1 - site_trust[observed == 1]
            trust[0] -= mean_by_class(of_row[observed == 1], doubts, len(classes.names))
            for bias in land_biases:
                trust[1] *= 1 - land_bias(bias, layer, classes, of_row, training)
            declustered = SiteShares.declustered(classes, of_row, clustering)
            areas = np.bincount(classes.of_bin, tallies[layer].areas[:-1])
            sites = np.bincount(classes.of_bin, tallies[layer].events[:-1])
            counted.append(_Counted(classes, shares_of(areas), sites, trust, declustered))

        self.bins_ = [one.classes.bins for one in counted]
        self.tables_ = []  # per layer: bins, then no data, x masses
        self.surveyed_: list[np.ndarray] = []  # the same after more survey
        kept, p_values = self._after_clustering(counted, 1)
        kept_later, _ = self._after_clustering(counted, MORE_SURVEY)
        logs = {}
        for layer, name in enumerate(self.layers_):
            shares = kept[layer], kept_later[layer]
            logs[name] = self._weigh(name, counted[layer], *shares, p_values[layer])
        self.masses_ = stacked(logs)

    def _after_clustering(
        self, counted: list[_Counted], more: int
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """With so many times the sites: the share of its support that each layer keeps, and p."""
        shares = np.full(len(counted), np.nan)
        p_values = [np.ones(len(one.sites)) for one in counted]
        for layer, one in enumerate(counted):
            if self.masses == "interval" and one.sites.any():
                sites = SiteShares.as_counted(more * one.sites), one.declustered.times(more)
                shares[layer], p_values[layer] = surviving_share(
                    one.classes, one.shares, *sites, self.perror, len(counted)
                )
        return shares_kept(shares), p_values

    def _cut(self, name: str, training: TrainingRows) -> Classes:
        if name not in self.layers_:
            return Classes(Bins.at([]), np.zeros(1, int), ["all"])
        sites = int(np.sum(training.observed == 1))
        kind = self._for_layer(self.ranges, name, "auto")
        count = self._for_layer(self.classes, name, None)
        width = self._for_layer(self.width, name, None)
        if count is not None and not (isinstance(count, int | np.integer) and 2 <= count <= 10_000):
            raise InputError(f"The classes of {name} must number from 2 to 10,000, not {count!r}.")
        labels = self.schema_.classes.get(name)
        if labels is None:
            spread = training.spread(self.schema_.names.index(name))
            classes = Classes.cut(name, spread, kind, count, width, sites)
        else:
            classes = Classes.of_layer(labels)
        number = len(classes.names if labels is None else labels)
        problem = f"{name} has {number:,} classes for {sites:,} sites"
        was_asked = labels is None and (count or width or not isinstance(kind, str))
        if training.is_whole and was_asked and number > max(sites, 2):
            raise InputError(f"{problem}, which is more than they can support. Ask for fewer.")
        if number * SITES_PER_CLASS > sites and number > 2:
            text = f"{problem}, so most can say little. Fewer classes would say more."
            self.notes_.append(Note("few-sites-per-class", text))
        return classes

    def _weigh(
        self, name: str, counted: _Counted, kept: float, kept_later: float, p: np.ndarray
    ) -> pd.DataFrame:
        """Add the layer's tables of masses, and return its log."""
        reliability = self._for_layer(self.reliability, name, 1.0)
        if not (isinstance(reliability, Real) and 0 <= float(reliability) <= 1):
            raise InputError(f"The reliability of {name} must be from 0 to 1, not {reliability!r}.")
        classes, shares, sites, trust, declustered = counted
        occurs = shares + sites > 0
        reliabilities = np.where(occurs, float(reliability), 0)

        def assess(trust: np.ndarray, sites: np.ndarray, kept: float) -> np.ndarray:
            if not sites.any():
                return np.tile(VACUOUS, (len(sites), 1)).T
            if self.masses == "manual":
                masses, _ = manual_masses(shares, sites, self.perror, trust)
            else:
                counts = SiteShares.as_counted(sites)
                masses = interval_masses(classes, shares, counts, self.perror, trust)
            return discounted(masses, kept * reliabilities)

        if self.masses == "manual" and sites.any():
            _, p = manual_masses(shares, sites, self.perror, trust)
        masses = assess(trust, sites, kept)
        unbiased = assess(np.ones_like(trust), sites, kept)
        surveyed = assess(
            np.array([trust[0], np.ones(len(sites))]), MORE_SURVEY * sites, kept_later
        )
        self.tables_.append(np.vstack([masses.T[classes.of_bin], VACUOUS]))
        self.surveyed_.append(np.vstack([surveyed.T[classes.of_bin], VACUOUS]))
        log = {"class": classes.names, "area_share": shares, "sites": sites}
        log |= {"effective_sites": declustered.effective, "p": p}
        log |= {"site_bias": 1 - trust[0], "no_site_bias": 1 - trust[1]}
        log["moved_by_bias"] = masses[2] - unbiased[2]
        log["site"], log["no_site"], log["either"] = masses
        log["support_kept"] = kept
        return pd.DataFrame(log)[occurs]

    def _evidence(self, cells: np.ndarray) -> np.ndarray:
        rows = list(map(self.schema_.names.index, self.layers_))
        return cells if len(rows) == len(cells) else cells[rows]

    def _by_layer(self, cells: np.ndarray, tables: list[np.ndarray]) -> np.ndarray:
        layers = zip(self.bins_, tables, cells, strict=True)
        return np.array([look_up(bins, table, values).T for bins, table, values in layers])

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

    def predict_bands(self, X: Table, names: Collection[str] | None = None) -> Bands:
        """Belief, plausibility, ignorance, conflict and survey priority, or the maps named.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)
        names : collection of str, default=None
            Any of those maps, and of ``optional_maps``.

        Returns
        -------
        dict of str to ndarray or DataFrame
        """
        names = (*rules.USUAL_MAPS, "survey_priority") if names is None else names
        cells = self._evidence(self._cells(X))
        combined = self._combine(cells, self.tables_)
        by_layer = cache(lambda: self._by_layer(cells, self.tables_))
        maps = belief_maps(combined, by_layer, self.layers_, names)
        if "prediction" in maps:
            maps["prediction"] = self._calibrated(combined.pignistic)
        if "survey_priority" in names:
            surveyed = self._combine(cells, self.surveyed_)
            maps["survey_priority"] = np.maximum(combined.either - surveyed.either, 0)
        return maps

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        return exhibits(self.masses_, held_out)

    def _state(self) -> State:
        log = table_to_state(self.masses_)
        return super()._state() | {"layers": self.layers_, "surveyed": self.surveyed_, "log": log}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.layers_ = list(state["layers"])
        self.surveyed_ = state["surveyed"]
        self.masses_ = table_from_state(state["log"])
