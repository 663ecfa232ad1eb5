"""Weights of evidence as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import logit

from likelymap.data.response import Task
from likelymap.errors import InputError, listing
from likelymap.exhibits import Exhibit
from likelymap.mapping.histograms import Histogram
from likelymap.methods.binning import Bins
from likelymap.methods.context import Context
from likelymap.methods.contract import Method, State
from likelymap.methods.lookup import look_up
from likelymap.methods.settings import check_choice, check_number, for_each_layer
from likelymap.methods.state import table_from_state, table_to_state
from likelymap.methods.tallies import Tally, counts_every_cell, spread_of, tally_layers
from likelymap.methods.weights.correction import fit_factors, fit_intercept
from likelymap.methods.weights.formulas import EMPTY_CLASS_RULES
from likelymap.methods.weights.independence import overall_test, pairwise_tests
from likelymap.methods.weights.patterns import Evidence, class_evidence, cumulative_evidence
from likelymap.methods.weights.posterior import Posterior
from likelymap.methods.weights.ranges import automatic_ranges, dinamica_ranges, even_ranges
from likelymap.methods.weights.weight_charts import MAP_CAPTIONS, exhibits

BY_VALUE = ("ascending", "descending", "categorical")
RANGE_KINDS = ("auto", "quantile", "dinamica", *BY_VALUE)
FINE_BINS = 400
# The correction and the tests need only a sample of a large table.
MOST_ROWS_PER_CLASS = 20_000
SQUARE_KILOMETRE = 1e6


class WeightsOfEvidence(Method):
    """The probability of an event, from a weight for each class of each layer.

    Parameters
    ----------
    ranges
        How a numeric layer is cut: "auto", "quantile", "dinamica", "ascending" or "descending" (in
        two), "categorical" (each value apart), or a list of breaks. A dict gives it by layer.
    quantiles
        The number of ranges for "quantile", 10 by default. Giving it turns "auto" into that.
    unit_area
        The area in km² that counts as one trial; by default a cell. With it, every record counts,
        also where several share a cell. It needs the rasters, so a plain table ignores it.
    textbook
        Take the weights as counted and add them up: sets ``empty_classes`` to "zero" and
        ``correction`` to False, unless they are given.
    empty_classes
        "shrink" draws every class towards the prior. Otherwise an empty class gets the weight
        "zero", or Dinamica EGO's "fix".
    correction
        Scale each layer's weights by logistic regression, so that dependent layers count once.
    prior
        The "true" share of units with the event, or "even" odds as in Dinamica EGO.
    generalise, least_t
        Pool a layer's classes whose studentised contrast is below ``least_t`` in size. A cut in two
        must reach it too.
    cut
        What a cut in two makes greatest: "studentised_contrast" or "contrast".
    increment, minimum_delta, maximum_delta, tolerance_angle
        Dinamica EGO's settings for "dinamica" ranges. ``increment`` may be a dict by layer.

    Attributes
    ----------
    weights_
        A table of every layer's classes with their counts, W+, W-, contrast and final weight.
    factors_
        The correction's factor for each layer.
    independence_, pairs_
        The overall test of conditional independence, and a table of pairwise ones.

    Examples
    --------
    >>> rock = pd.DataFrame({"rock": pd.Categorical(["skarn"] * 10 + ["shale"] * 90)})
    >>> found = [1] * 5 + [0] * 5 + [1] * 9 + [0] * 81
    >>> WeightsOfEvidence(textbook=True).fit(rock, found).predict_proba(rock)[[0, -1], 1].round(3)
    array([0.5, 0.1])
    """

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    allows_gaps = True
    counts_areas = True

    def __init__(
        self,
        ranges: str | Sequence[float] | Mapping[str, Any] = "auto",
        *,
        quantiles: int | None = None,
        unit_area: float | None = None,
        textbook: bool = False,
        empty_classes: str | None = None,
        correction: bool | None = None,
        prior: str = "true",
        generalise: bool = False,
        least_t: float = 1.96,
        cut: str = "studentised_contrast",
        increment: float | Mapping[str, float] | None = None,
        minimum_delta: float = 1,
        maximum_delta: float = 500_000,
        tolerance_angle: float = 5,
    ) -> None:
        self.ranges = ranges
        self.quantiles = quantiles
        self.unit_area = unit_area
        self.textbook = textbook
        self.empty_classes = empty_classes
        self.correction = correction
        self.prior = prior
        self.generalise = generalise
        self.least_t = least_t
        self.cut = cut
        self.increment = increment
        self.minimum_delta = minimum_delta
        self.maximum_delta = maximum_delta
        self.tolerance_angle = tolerance_angle

    def _check_settings(self) -> None:
        check_choice(
            self, textbook=[True, False], generalise=[True, False], correction=[None, True, False]
        )
        check_choice(
            self, empty_classes=[None, *EMPTY_CLASS_RULES], cut=["studentised_contrast", "contrast"]
        )
        check_choice(self, prior=["true", True, "even"])  # the command line reads true as a truth
        if self.quantiles is not None:
            check_number(self, "quantiles", 2, FINE_BINS, whole=True)
        for name in ("least_t", "minimum_delta", "maximum_delta", "tolerance_angle"):
            check_number(self, name, 0, np.inf)
        if self.unit_area is not None:
            check_number(self, "unit_area", 1e-9, 1e9)

    def _kind(self, name: str) -> Any:
        kind = for_each_layer(self.ranges, self.schema_.names, "auto")[name]
        if isinstance(kind, str) and kind not in RANGE_KINDS:
            raise InputError(f"{name} takes breaks or one of {listing(RANGE_KINDS)}, not '{kind}'.")
        if isinstance(kind, str) and kind == "auto":
            if for_each_layer(self.increment, self.schema_.names, None)[name] is not None:
                return "dinamica"
            return "quantile" if self.quantiles else kind
        return kind

    def start_domain(
        self, X: Any, y: Any, classes: Mapping[str, list[int]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """As ``start``, for a sample that may have missed some of the domain's ``classes``."""
        _, observed = self.start(X, y)
        self._check_settings()
        self._set_schema(replace(self.schema_, classes=dict(classes)))
        return self.schema_.cells(X), observed

    def increment_for(self, name: str, values: np.ndarray) -> float | None:
        """The step of a layer's "dinamica" ranges, or None if it has another kind."""
        if not isinstance(kind := self._kind(name), str) or kind != "dinamica":
            return None
        step = for_each_layer(self.increment, self.schema_.names, None)[name]
        return float(10 ** np.floor(np.log10(np.ptp(values) / 30 or 1))) if step is None else step

    def fine_bins(self, name: str, values: np.ndarray, areas: np.ndarray) -> Bins:
        """The bins to count a layer in, given its values; ranges are then made by merging them."""
        kind = self._kind(name)
        if name in self.schema_.classes:
            return Bins.of_classes(len(self.schema_.classes[name]))
        if not isinstance(kind, str):
            return Bins.at(kind)
        if len(values) == 0:
            return Bins.at([])
        if kind in BY_VALUE:
            return Bins.at(values)
        if (step := self.increment_for(name, values)) is None:
            return Bins.by_quantile(values, areas, FINE_BINS)
        return Bins.by_increment(values.min(), values.max(), step)

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        self._check_settings()
        schema, on_rasters = self.schema_, context if counts_every_cell(context) else None
        self.notes_: list[str] = []
        if on_rasters and self.unit_area:
            if on_rasters.repeats.max() > 1:
                self.notes_.append(
                    "Records that share a cell are left out of the scores and listed as dropped, "
                    "but with a unit area each counts in the weights."
                )
            cells, observed = (
                cells.repeat(on_rasters.repeats, axis=1),
                observed.repeat(on_rasters.repeats),
            )
        bins = []
        for layer, name in enumerate(schema.names):
            values, areas = spread_of(schema, cells, observed, context, layer)
            if not on_rasters and isinstance(kind := self._kind(name), str) and kind in BY_VALUE:
                # The spread of a long table is from a sample, which misses rare values.
                values = Histogram.of(cells[layer], np.ones(len(observed))).values
            bins.append(self.fine_bins(name, values, areas))
        tallies, unit = tally_layers(schema, bins, cells, observed, context), 1.0
        if on_rasters:
            unit = self.unit_area * SQUARE_KILOMETRE if self.unit_area else on_rasters.cell_area
            tallies = [replace(tally, areas=tally.areas / unit) for tally in tallies]
        else:
            tallies = [replace(tally, areas=tally.areas + tally.events) for tally in tallies]
        rows = sample_of_each_class(observed, MOST_ROWS_PER_CLASS)
        cells, observed = cells[:, rows], observed[rows]
        self.fit_tallies(tallies, cells, observed, are_units=not on_rasters)
        if context is None or context.is_whole:
            self._test_independence(cells, observed, on_rasters, unit)

    def fit_tallies(
        self,
        tallies: Sequence[Tally],
        cells: np.ndarray,
        observed: np.ndarray,
        are_units: bool = True,
    ) -> Self:
        """Learn from counts over the whole domain, in ``fine_bins``. Areas include the events.

        ``cells`` and ``observed`` are a sample of events and others, for the correction. They
        ``are_units`` of the domain unless the others are background. ``start`` comes first.
        """
        self._check_settings()
        area, events = tallies[0].areas.sum(), tallies[0].events.sum()
        if not 0 < events < area:
            raise InputError(
                f"Weights need units without the event too, and {events:g} of {area:g} have it. "
                "If you gave a unit_area, make it smaller."
            )
        rule = self.empty_classes or ("zero" if self.textbook else "shrink")
        names = self.schema_.names
        self._evidence = [
            self._weigh(name, tally, rule) for name, tally in zip(names, tallies, strict=True)
        ]
        self._prior = float(logit(events / area))
        self._units = np.where(
            observed == 1, events / np.sum(observed == 1), (area - events) / np.sum(observed == 0)
        )
        self.events_ = float(events)
        factors, intercept = np.ones(len(names)), self._prior
        if not self.textbook if self.correction is None else self.correction:
            alone = [
                self._without_itself(*parts, observed, are_units)
                for parts in zip(self._evidence, cells, strict=True)
            ]
            factors = fit_factors(np.array(alone), observed, self._units, self._prior)
            intercept = fit_intercept(
                self._combined(factors, 0).logits(cells), observed, self._units, are_units
            )
        self.posterior_ = self._combined(
            factors, intercept - (self._prior if self.prior == "even" else 0)
        )
        self.factors_ = dict(zip(names, factors.tolist(), strict=True))
        tables = {name: one.table for name, one in zip(names, self._evidence, strict=True)}
        self.weights_ = (
            pd.concat(tables, names=["layer"]).reset_index("layer").reset_index(drop=True)
        )
        self.independence_: dict[str, float] = {}
        self.pairs_ = pd.DataFrame()
        return self

    def _weigh(self, name: str, tally: Tally, rule: str) -> Evidence:
        kind, classes = self._kind(name), self.schema_.classes.get(name)
        kind = kind if isinstance(kind, str) else "given"
        areas, events = tally.areas[:-1], tally.events[:-1]
        if kind in ("ascending", "descending") and areas.any():
            if classes is not None:
                raise InputError(
                    f"The classes of {name} have no order to be {kind} in. Take it as numbers."
                )
            values = np.append(tally.bins.edges[:1] - 1, tally.bins.edges)
            return cumulative_evidence(
                tally, values, kind == "ascending", rule, self.cut, self.least_t
            )
        if classes is None and kind == "dinamica":
            deltas = self.minimum_delta, self.maximum_delta, self.tolerance_angle
            tally = tally.merged(dinamica_ranges(areas, events, *deltas, rule == "fix"))
        elif classes is None and kind == "auto":
            tally = tally.merged(automatic_ranges(areas, events))
        elif classes is None and kind != "given":
            tally = tally.merged(
                even_ranges(areas, (self.quantiles or 10) if kind == "quantile" else len(areas))
            )
        return class_evidence(tally, classes, rule, self.least_t if self.generalise else 0)

    @staticmethod
    def _without_itself(
        evidence: Evidence, values: np.ndarray, observed: np.ndarray, is_unit: bool
    ) -> np.ndarray:
        both = [evidence.weights(without)[0] for without in ((int(is_unit), 0), (1, 1))]
        return look_up(evidence.tally.bins, np.column_stack(both), values)[
            np.arange(len(values)), observed
        ]

    def _combined(self, factors: np.ndarray, intercept: float) -> Posterior:
        weights, variances = zip(*(one.weights() for one in self._evidence), strict=True)
        known = [np.append(one.tally.areas[:-1], 0) for one in self._evidence]
        return Posterior(
            [one.tally.bins for one in self._evidence],
            [factor * part for factor, part in zip(factors, weights, strict=True)],
            [factor**2 * part for factor, part in zip(factors, variances, strict=True)],
            [areas / (areas.sum() or 1) for areas in known],
            float(intercept),
            1 / self.events_,
            bool(self.textbook),
        )

    def _test_independence(
        self, cells: np.ndarray, observed: np.ndarray, context: Context | None, unit: float
    ) -> None:
        added = replace(self._combined(np.ones(len(cells)), self._prior), is_textbook=True)
        if context is None:
            histograms = [
                Histogram.of(values, self._units) for values in added.with_deviations(cells)
            ]
        else:
            histograms = context.tabulate(
                lambda table: added.with_deviations(self.schema_.cells(table))
            )
        self.independence_ = overall_test(self.events_, histograms[0], histograms[1], unit)
        pairs = zip(self._evidence, cells, strict=True)
        classes = [
            look_up(one.tally.bins, np.append(one.groups, -1), values) for one, values in pairs
        ]
        self.pairs_ = pairwise_tests(self.schema_.names, np.array(classes, int), observed)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self.posterior_.probabilities(cells)[:, None]

    def predict_bands(self, X: Any) -> dict[str, Any]:
        """The posterior's standard deviation, the confidence (posterior over that), and what each
        layer adds to the logit."""
        cells = self._cells(X)
        chances, deviations = self.posterior_.with_deviations(cells)
        added = self.posterior_.contributions(cells)
        return {
            "posterior_sd": deviations,
            "confidence": chances / np.maximum(deviations, 1e-30),
            "contributions": pd.DataFrame(added.T, columns=self.schema_.names, copy=False),
        }

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        return exhibits(self.weights_, self.factors_, self.independence_, self.pairs_, held_out)

    def map_captions(self) -> dict[str, str]:
        return MAP_CAPTIONS

    def _state(self) -> State:
        tables = {"weights": table_to_state(self.weights_), "pairs": table_to_state(self.pairs_)}
        return {
            "posterior": self.posterior_.to_state(),
            "factors": self.factors_,
            "independence": self.independence_,
            **tables,
        }

    def _restore(self, state: State) -> None:
        self.posterior_ = Posterior.from_state(state["posterior"])
        self.factors_, self.independence_ = dict(state["factors"]), dict(state["independence"])
        self.weights_, self.pairs_ = (
            table_from_state(state["weights"]),
            table_from_state(state["pairs"]),
        )


def sample_of_each_class(observed: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced rows: all of a rare class, and about ``most`` of a common one."""
    rows, ones = [], np.count_nonzero(observed)
    for label, count in enumerate((len(observed) - ones, ones)):
        step = int(count) // most | 1  # an odd step does not keep to one column of a raster
        rows.append(np.flatnonzero(observed[::step] == label) * step)
        if len(rows[-1]) == 0:
            rows[-1] = np.flatnonzero(observed == label)[::step]
    return np.concatenate(rows)
