"""Weights of evidence as a scikit-learn estimator."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import logit

from likelymap.data.response import Task
from likelymap.errors import InputError, listing
from likelymap.exhibits import Exhibit
from likelymap.mapping.histograms import Histogram
from likelymap.methods.binning import Bins, Ranges
from likelymap.methods.context import Context
from likelymap.methods.contract import Bands, Method, Scale, State
from likelymap.methods.dispersion import Blocks
from likelymap.methods.lookup import look_up
from likelymap.methods.schema import Table
from likelymap.methods.settings import check_choice, check_number
from likelymap.methods.state import table_from_state, table_to_state
from likelymap.methods.tallies import Tally, TrainingRows, shares_of, stacked
from likelymap.methods.weights.correction import fit_factors, fit_intercept
from likelymap.methods.weights.formulas import EMPTY_CLASS_RULES
from likelymap.methods.weights.independence import overall_test, pairwise_tests
from likelymap.methods.weights.patterns import Evidence, class_evidence, cumulative_evidence
from likelymap.methods.weights.posterior import Posterior
from likelymap.methods.weights.ranges import automatic_ranges, dinamica_ranges, even_ranges
from likelymap.methods.weights.weight_charts import MAP_CAPTIONS, exhibits
from likelymap.notes import Note

IN_TWO = ("ascending", "descending")
BY_VALUE = (*IN_TWO, "categorical")
RANGE_KINDS = ("auto", "quantile", "dinamica", *BY_VALUE)
DINAMICA_SETTINGS = ("increment", "minimum_delta", "maximum_delta", "tolerance_angle")
FINE_BINS = 400
# The correction and the tests need only a sample of a large table.
MOST_ROWS_PER_CLASS = 20_000
SQUARE_KILOMETRE = 1e6
Dispersion = Callable[[str, Bins], float]
SHARED_CELLS = Note(
    "shared-cells-counted",
    "Records that share a cell are left out of the scores and listed as dropped, but with a unit "
    "area each counts in the weights.",
)


@dataclass(eq=False, repr=False)
class WeightsOfEvidence(Method):
    """The probability of an event, from a weight for each class of each layer.

    Parameters
    ----------
    ranges : str, list of float or dict, default="auto"
        How a numeric layer is cut: "auto", "quantile", "dinamica", "ascending" or "descending" (in
        two), "categorical" (each value apart), or a list of breaks. A dict gives it by layer.
    quantiles : int, default=None
        The number of ranges for "quantile", 10 by default. Giving it turns "auto" into that.
    unit_area : float, default=None
        The area in km² that counts as one trial; by default a cell. With it, every record counts,
        also where several share a cell. It needs a run on presences alone.
    textbook : bool, default=False
        Take the weights as counted and add them up: sets ``empty_classes`` to "zero" and
        ``correction`` to False, unless they are given. Variances then ignore clustering.
    empty_classes : {"shrink", "zero", "fix"}, default=None
        "shrink" draws every class towards the prior. Otherwise an empty class gets the weight
        "zero", or Dinamica EGO's "fix".
    correction : bool, default=None
        Scale each layer's weights by logistic regression, so that dependent layers count once.
    prior : {"true", "even"}, default="true"
        The "true" share of units with the event, or "even" odds as in Dinamica EGO.
    generalise, least_t : bool and float, default=False and 1.96
        Pool a layer's classes whose studentised contrast is below ``least_t`` in size. A cut in two
        must reach it too.
    cut : {"studentised_contrast", "contrast"}, default="studentised_contrast"
        What a cut in two makes greatest.
    increment, minimum_delta, maximum_delta, tolerance_angle : float, default=None, 1, 500000 and 5
        Dinamica EGO's settings for "dinamica" ranges. ``increment`` may be a dict by layer.

    Attributes
    ----------
    weights_ : DataFrame
        A table of every layer's classes with their counts, W+, W-, contrast and final weight.
    factors_ : dict
        The correction's factor for each layer.
    independence_, pairs_ : dict and DataFrame
        The overall test of conditional independence, and a table of pairwise ones.

    References
    ----------
    Bonham-Carter (1994), chapter 9; for the overall test, Agterberg and Cheng (2002).

    Examples
    --------
    >>> rock = pd.DataFrame({"rock": pd.Categorical(["skarn"] * 10 + ["shale"] * 90)})
    >>> found = [1] * 5 + [0] * 5 + [1] * 9 + [0] * 81
    >>> WeightsOfEvidence(textbook=True).fit(rock, found).predict_proba(rock)[[0, -1], 1].round(3)
    array([0.5, 0.1])
    """

    ranges: Ranges | Mapping[str, Ranges] = "auto"
    _: KW_ONLY
    quantiles: int | None = None
    unit_area: float | None = None
    textbook: bool = False
    empty_classes: str | None = None
    correction: bool | None = None
    prior: str = "true"
    generalise: bool = False
    least_t: float = 1.96
    cut: str = "studentised_contrast"
    increment: float | Mapping[str, float] | None = None
    minimum_delta: float = 1
    maximum_delta: float = 500_000
    tolerance_angle: float = 5

    tasks = (Task.PRESENCE_ONLY, Task.PRESENCE_ABSENCE)
    allows_gaps = True
    takes_directions = True
    counts_areas = True
    _captions = MAP_CAPTIONS

    @property
    def _scale(self) -> Scale:
        return "chosen" if self.prior == "even" else "probability"

    def _check_settings(self) -> None:
        check_choice(self, textbook=[True, False], generalise=[True, False])
        check_choice(self, correction=[None, True, False], empty_classes=[None, *EMPTY_CLASS_RULES])
        check_choice(self, cut=["studentised_contrast", "contrast"])
        check_choice(self, prior=["true", True, "even"])  # the command line reads true as a truth
        if self.quantiles is not None:
            check_number(self, "quantiles", 2, FINE_BINS, whole=True)
        for name in ("least_t", "minimum_delta", "maximum_delta", "tolerance_angle"):
            check_number(self, name, 0, np.inf)
        if self.unit_area is not None:
            check_number(self, "unit_area", 1e-9, 1e9)

    def _kind(self, name: str) -> str:
        """One of RANGE_KINDS, or "given" for a list of breaks."""
        kind = self._for_layer(self.ranges, name, "auto")
        if not isinstance(kind, str):
            return "given"
        if kind not in RANGE_KINDS:
            raise InputError(f"{name} takes breaks or one of {listing(RANGE_KINDS)}, not '{kind}'.")
        if kind == "auto" and self._for_layer(self.increment, name, None) is not None:
            return "dinamica"
        return "quantile" if kind == "auto" and self.quantiles else kind

    def _unused_settings(self, layer: str, task: Task) -> dict[str, str]:
        kind = self._kind(layer)
        has_classes = layer in self.schema_.classes
        actual = f"{layer} holds classes" if has_classes else f"those of {layer} are {kind}"
        unused = {}
        if has_classes and kind not in BY_VALUE:
            unused["ranges"] = f"is for numeric layers, and {actual}"
        if has_classes or kind != "quantile":
            unused["quantiles"] = f"is for quantile ranges, and {actual}"
        if has_classes or kind != "dinamica":
            unused |= dict.fromkeys(DINAMICA_SETTINGS, f"is for dinamica ranges, and {actual}")
        if kind in IN_TWO:
            unused["generalise"] = f"pools ranges, and {layer} is only cut in two"
        else:
            unused["cut"] = f"is for ascending or descending ranges, and {actual}"
            if not self.generalise:
                unused["least_t"] = "is for generalise, or for ascending or descending ranges"
        if not task.has_background:
            unused["unit_area"] = "is for presences alone, and here each record or cell is a unit"
        return unused

    def start_domain(
        self, X: Table, y: ArrayLike, classes: Mapping[str, list[int]]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Begin a fit from counts over a whole domain, which ``fit_tallies`` ends.

        Parameters
        ----------
        X, y : DataFrame and array
            A sample of the domain, as for ``fit``.
        classes : dict of str to list of int
            The classes of each class layer, of which the sample may have missed some.

        Returns
        -------
        cells, observed : ndarray
        """
        _, observed = self._prepare(X, y)
        self._check_settings()
        self._set_schema(replace(self.schema_, classes=dict(classes)))
        return self.schema_.cells(X), observed

    def increment_for(self, name: str, values: np.ndarray) -> float | None:
        """The step of a layer's "dinamica" ranges.

        Parameters
        ----------
        name, values : str and ndarray
            The layer, and its values.

        Returns
        -------
        float, or None for ranges of another kind
        """
        if self._kind(name) != "dinamica":
            return None
        step = self._for_layer(self.increment, name, None)
        if step is not None:
            return step
        rough = np.ptp(values) / 30
        return float(10 ** np.floor(np.log10(rough))) if rough else 1.0

    def fine_bins(self, name: str, values: np.ndarray, areas: np.ndarray) -> Bins:
        """The bins to count a layer in. Ranges are then made by merging them.

        Parameters
        ----------
        name, values, areas : str, ndarray and ndarray
            The layer, its values, and the area under each.

        Returns
        -------
        Bins
        """
        kind = self._kind(name)
        if name in self.schema_.classes:
            return Bins.of_classes(len(self.schema_.classes[name]))
        if kind == "given":
            return Bins.at(self._for_layer(self.ranges, name, "auto"))
        if len(values) == 0 or kind in BY_VALUE:
            return Bins.at(values)
        step = self.increment_for(name, values)
        if step is None:
            return Bins.by_quantile(values, areas, FINE_BINS)
        return Bins.by_increment(values.min(), values.max(), step)

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        self._check_settings()
        self.notes_: list[Note] = []
        positions = context.positions if context and self._needs_dispersion(context) else None
        if self.unit_area and context and context.task.has_background:
            if context.repeats.max() > 1:
                self.notes_.append(SHARED_CELLS)
            cells = cells.repeat(context.repeats, axis=1)
            observed = observed.repeat(context.repeats)
            positions = None if positions is None else positions.repeat(context.repeats, axis=0)
        training = TrainingRows(self.schema_, cells, observed, context)
        rasters = training.rasters
        bins = []
        for layer, name in enumerate(self.schema_.names):
            values, areas = training.spread(layer)
            if not rasters and self._kind(name) in BY_VALUE:
                # The spread of a long table is from a sample, which misses rare values.
                values = Histogram.of(cells[layer], np.ones(len(observed))).values
            bins.append(self.fine_bins(name, values, areas))
        tallies = training.tallies(bins)
        if rasters:
            unit = self.unit_area * SQUARE_KILOMETRE if self.unit_area else rasters.cell_area
            tallies = [replace(tally, areas=tally.areas / unit) for tally in tallies]
        else:
            unit = 1.0
            tallies = [replace(tally, areas=tally.areas + tally.events) for tally in tallies]
        rows = sample_of_each_class(observed, MOST_ROWS_PER_CLASS)
        dispersion = None if positions is None else _dispersion_in(training, positions)
        cells = cells[:, rows]
        observed = observed[rows]
        self.fit_tallies(tallies, cells, observed, not rasters, dispersion)
        if training.is_whole:
            self._test_independence(cells, observed, rasters, unit)

    def _needs_dispersion(self, context: Context) -> bool:
        """A fold only predicts, so it needs variances only where they choose the classes."""
        chooses = self.generalise or any(self._kind(name) in IN_TWO for name in self.schema_.names)
        return not self.textbook and (context.is_whole or chooses)

    def fit_tallies(
        self,
        tallies: Sequence[Tally],
        cells: np.ndarray,
        observed: np.ndarray,
        are_units: bool = True,
        dispersion: Dispersion | None = None,
    ) -> Self:
        """Learn from counts over a whole domain, after ``start_domain``.

        Parameters
        ----------
        tallies : sequence of Tally
            Each layer's counts in its ``fine_bins``. Areas include the events.
        cells, observed : ndarray
            A sample of events and others, for the correction.
        are_units : bool, default=True
            False if the others are background, and not units of the domain.
        dispersion : callable, optional
            From a layer's name and bins, to how many times more the events' counts in them vary
            than those of independent events would. By default events are independent.

        Returns
        -------
        self
        """
        self._check_settings()
        area, events = tallies[0].areas.sum(), tallies[0].events.sum()
        if not 0 < events < area:
            raise InputError(
                f"Weights need units without the event too, and {events:g} of {area:g} have it. "
                "If you gave a unit_area, make it smaller."
            )
        names = self.schema_.names
        self._evidence = [
            self._weigh(name, tally, dispersion or _independent)
            for name, tally in zip(names, tallies, strict=True)
        ]
        self._prior = float(logit(events / area))
        per_event = events / np.sum(observed == 1)
        self._units = np.where(observed == 1, per_event, (area - events) / np.sum(observed == 0))
        self.events_ = float(events)
        factors = np.ones(len(names))
        intercept = self._prior
        is_corrected = not self.textbook if self.correction is None else self.correction
        if is_corrected:
            layers = zip(self._evidence, cells, strict=True)
            alone = [one.leaving_out(values, observed, are_units) for one, values in layers]
            factors = fit_factors(np.array(alone), observed, self._units, self._prior)
            logits = self._combined(factors, 0).logits(cells)
            intercept = fit_intercept(logits, observed, self._units, are_units)
        if self.prior == "even":
            intercept -= self._prior
        self.posterior_ = self._combined(factors, intercept)
        self.factors_ = dict(zip(names, factors.tolist(), strict=True))
        tables = {name: one.table for name, one in zip(names, self._evidence, strict=True)}
        self.weights_ = stacked(tables)
        if dispersion:
            by_layer = {
                name: one.dispersion for name, one in zip(names, self._evidence, strict=True)
            }
            self.weights_["dispersion"] = self.weights_["layer"].map(by_layer)
        self.independence_: dict[str, float] = {}
        self.pairs_ = pd.DataFrame()
        return self

    def _weigh(self, name: str, tally: Tally, dispersion: Dispersion) -> Evidence:
        rule = self.empty_classes
        if rule is None:
            rule = "zero" if self.textbook else "shrink"
        kind = self._kind(name)
        classes = self.schema_.classes.get(name)
        areas, events = tally.areas[:-1], tally.events[:-1]
        if kind in IN_TWO and areas.any():
            if classes is not None:
                raise InputError(
                    f"The classes of {name} have no order to be {kind} in. Take it as numbers."
                )
            settings = tally, kind == "ascending", rule, self.cut, self.least_t
            halves = cumulative_evidence(*settings, dispersion=1).tally.bins
            if len(halves) == 1:  # no cut will be made, but its table should still be honest
                halves = tally.merged(even_ranges(areas, 2)).bins
            return cumulative_evidence(*settings, dispersion(name, halves))
        if classes is None and kind != "given":
            if kind == "dinamica":
                limits = self.minimum_delta, self.maximum_delta, self.tolerance_angle
                starts = dinamica_ranges(areas, events, *limits, fix=rule == "fix")
            elif kind == "auto":
                starts = automatic_ranges(areas, events)
            elif kind == "quantile":
                starts = even_ranges(areas, 10 if self.quantiles is None else self.quantiles)
            else:
                starts = even_ranges(areas, len(areas))
            tally = tally.merged(starts)
        pooled_below = self.least_t if self.generalise else 0
        return class_evidence(tally, classes, rule, pooled_below, dispersion(name, tally.bins))

    def _combined(self, factors: np.ndarray, intercept: float) -> Posterior:
        weights, variances = zip(*(one.weights() for one in self._evidence), strict=True)
        return Posterior(
            bins=[one.tally.bins for one in self._evidence],
            weights=[factor * part for factor, part in zip(factors, weights, strict=True)],
            variances=[factor**2 * part for factor, part in zip(factors, variances, strict=True)],
            shares=[shares_of(np.append(one.tally.areas[:-1], 0)) for one in self._evidence],
            intercept=float(intercept),
            prior_variance=max(one.dispersion for one in self._evidence) / self.events_,
            is_textbook=bool(self.textbook),
        )

    def _test_independence(
        self, cells: np.ndarray, observed: np.ndarray, rasters: Context | None, unit: float
    ) -> None:
        added = replace(self._combined(np.ones(len(cells)), self._prior), is_textbook=True)
        if rasters is None:
            counted = [Histogram.of(values, self._units) for values in added.with_deviations(cells)]
        else:
            counted = rasters.tabulate(lambda rows: added.with_deviations(self.schema_.cells(rows)))
        self.independence_ = overall_test(self.events_, counted[0], counted[1], unit)
        layers = zip(self._evidence, cells, strict=True)
        classes = [look_up(one.tally.bins, np.append(one.groups, -1), row) for one, row in layers]
        dispersions = [one.dispersion for one in self._evidence]
        self.pairs_ = pairwise_tests(
            self.schema_.names, np.array(classes, int), observed, dispersions
        )

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        return self.posterior_.probabilities(cells)[:, None]

    def predict_bands(self, X: Table) -> Bands:
        """How sure the posterior is, and what each layer adds to its logit.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)

        Returns
        -------
        dict of str to ndarray or DataFrame
            "posterior_sd", "confidence" (the posterior over that) and "contributions".
        """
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

    def _state(self) -> State:
        return {
            "posterior": self.posterior_.to_state(),
            "factors": self.factors_,
            "independence": self.independence_,
            "weights": table_to_state(self.weights_),
            "pairs": table_to_state(self.pairs_),
        }

    def _restore(self, state: State) -> None:
        self.posterior_ = Posterior.from_state(state["posterior"])
        self.factors_ = dict(state["factors"])
        self.independence_ = dict(state["independence"])
        self.weights_ = table_from_state(state["weights"])
        self.pairs_ = table_from_state(state["pairs"])


def _independent(name: str, bins: Bins) -> float:
    return 1.0


def _dispersion_in(training: TrainingRows, positions: np.ndarray) -> Dispersion:
    blocks = Blocks.of(positions, training.observed)

    def dispersion(name: str, bins: Bins) -> float:
        values = training.cells[training.schema.names.index(name)]
        classes = look_up(bins, np.append(np.arange(len(bins)), -1), values).astype(int)
        # The formulas already allow for the number of absences, and areas are counted exactly.
        return blocks.dispersion(classes, beyond_land=True)

    return dispersion


def sample_of_each_class(observed: np.ndarray, most: int) -> np.ndarray:
    """Evenly spaced rows: all of a rare class, and about ``most`` of a common one."""
    rows = []
    ones = np.count_nonzero(observed)
    for label, count in enumerate((len(observed) - ones, ones)):
        step = int(count) // most | 1  # an odd step does not keep to one column of a raster
        rows.append(np.flatnonzero(observed[::step] == label) * step)
        if len(rows[-1]) == 0:
            rows[-1] = np.flatnonzero(observed == label)[::step]
    return np.concatenate(rows)
