"""GARP as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from likelymap.data.names import find_name, split_names
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.mapping.workers import Workers
from likelymap.methods.binning import Bins, range_words
from likelymap.methods.context import Context
from likelymap.methods.contract import Bands, Method, Scale, State
from likelymap.methods.garp.genes import CONCLUSION, KINDS
from likelymap.methods.garp.rule_lists import RuleLists
from likelymap.methods.garp.rule_tables import MAP_CAPTIONS, exhibits, rule_table
from likelymap.methods.garp.runs import Runs
from likelymap.methods.garp.sampling import best_subset, draw_rows
from likelymap.methods.garp.scaling import MOST_BINS, Scaling
from likelymap.methods.garp.search import Found, Plan
from likelymap.methods.schema import Table
from likelymap.methods.settings import check_choice, check_number, for_each_layer
from likelymap.options import SEED

# A rule's score is drawn towards the prior as if by this many further records.
SHRINKING = 1.0
FEWEST_LAYERS = 3  # that one of several runs sees
STORED_ARRAYS = ("worth", "sizes", "matched", "shares", "default_shares")


@dataclass(eq=False, repr=False)
class Garp(Method):
    """Ordered lists of if-then rules, each found by a genetic search, and averaged.

    In each list the first rule that matches a cell decides it. The defaults are the accurate form;
    :meth:`classic` gives the settings of the original program.

    Parameters
    ----------
    runs : int, default=100
        The number of rule lists. With 1, the one list sees every layer and record.
    task : {"presence-only", "presence-absence", "classes", "quantity"}, default=None
        "presence-only" weighs all classes equally; "presence-absence" and "classes" keep their
        proportions. If None, the task of the run that fits it, and outside a run "presence-only".
    rule_types : str or list of str, default=all
        Any of "atomic", "range" (with envelopes), "negated" and "logit".
    population : int, default=50
        Rules bred in a generation, and kept in the archive.
    generations, patience : int, default=400 and 6
        The search for a rule ends after ``patience`` generations without progress, or at the latest
        after ``generations``.
    newcomers : float, default=0.15
        The share of each generation that is seeded afresh. At 1 the search is purely random.
    max_rules, significance : int and float, default=12 and 0.5
        A list ends at ``max_rules``, or when its next rule's z would be below ``significance``.
    max_features : float, default=0.8
        The share of the layers that each of several runs sees.
    smoothing : float, default=0.75
        How far the search blurs presences across bins, so that rules cannot pick out the gaps
        between a few records. At 1 it is about a kernel density's usual bandwidth.
    scaling, bins, ranges : str, int and dict, default="quantile", 48 and None
        "quantile" cuts each layer into ``bins``; "byte" into the manual's 254 equal steps, between
        its least and greatest value or the pair that ``ranges`` gives for its name.
    presample, replace : int and bool, default=None and True
        Draw this many rows in equal proportions for each run, with or without replacement.
    best_subsets : bool, default=False
        Fit each run on half the presences, keep the fifth of the runs that omit fewest of the rest,
        and of those the middle half by area predicted.
    vote : {"posterior", "conclusion"}, default="posterior"
        Average the lists' "posterior" scores, or their "conclusion" as 1 or 0.
    abundance_classes : int, default=4
        The number of classes that a "quantity" is cut into.
    n_jobs : int, default=1
        Threads. The rules do not depend on it.
    random_state : int or None, default=0
        At 0 or None, a run gives it the run's seed.

    Attributes
    ----------
    rules_ : DataFrame
        A table of all rules in real units, with coverage, prior, posterior and significance.

    References
    ----------
    Stockwell and Peters (1999), IJGIS 13:143.
    For best subsets, Anderson, Lew and Peterson (2003), Ecological Modelling 162:211.

    Examples
    --------
    >>> rain = pd.DataFrame({"rain": np.arange(50.0)})
    >>> Garp(runs=1, rule_types="range").fit(rain, rain["rain"] >= 40).rules_["rule"][0]
    'IF rain is 40 or more THEN present'
    """

    runs: int = 100
    _: KW_ONLY
    task: str | None = None
    rule_types: str | Sequence[str] = KINDS
    population: int = 50
    generations: int = 400
    patience: int = 6
    newcomers: float = 0.15
    max_rules: int = 12
    significance: float = 0.5
    max_features: float = 0.8
    smoothing: float = 0.75
    scaling: str = "quantile"
    bins: int = 48
    ranges: Mapping[str, tuple[float, float]] | None = None
    presample: int | None = None
    replace: bool = True
    best_subsets: bool = False
    vote: str = "posterior"
    abundance_classes: int = 4
    n_jobs: int = 1
    random_state: int | None = SEED

    tuning_grid: ClassVar = {"max_rules": [12, 4, 30], "significance": [0.5, 2.0]}
    _captions = MAP_CAPTIONS

    @classmethod
    def classic(cls, **settings: Any) -> Self:
        """One list on byte-scaled layers and 2,500 presampled rows, as in the manual.

        Parameters
        ----------
        **settings : dict
            Any of the class's parameters, in place of the manual's.

        Returns
        -------
        Garp
        """
        manual = cls(1, scaling="byte", presample=2500, vote="conclusion", smoothing=0)
        manual.set_params(max_rules=50, significance=2.7, max_features=1.0)
        return manual.set_params(**settings)

    @property
    def _scale(self) -> Scale:
        is_counted = self.vote == "posterior" and self.presample is None
        return "probability" if is_counted else "chosen"

    def _unused_settings(self, layer: str, task: Task) -> dict[str, str]:
        unused = {}
        sees_all = self.runs == 1 or len(self.schema_.names) <= FEWEST_LAYERS
        if sees_all and self.max_features != 1:
            unused["max_features"] = f"is for several runs on over {FEWEST_LAYERS} layers"
        if self.smoothing and not task.has_background:
            unused["smoothing"] = f"is for presences alone, and this task is {task}"
        if task != Task.QUANTITY:
            unused["abundance_classes"] = f"is for a quantity, and this task is {task}"
        if self.presample is None:
            unused["replace"] = "is for presample, which was not given"
        if self.scaling == "byte":
            unused["bins"] = "is for quantile scaling, and this is byte"
        else:
            unused["ranges"] = f"is for byte scaling, and this is {self.scaling}"
        if layer in self.schema_.classes:
            unused["ranges"] = f"is for numeric layers, and {layer} holds classes"
        return unused

    def _plan(self) -> Plan:
        for name in ("runs", "population", "generations", "patience", "max_rules", "n_jobs"):
            check_number(self, name, 1, 100_000, whole=True)
        for name in ("bins", "abundance_classes"):
            check_number(self, name, 2, MOST_BINS, whole=True)
        for name in ("newcomers", "max_features", "smoothing"):
            check_number(self, name, 0, 1)
        check_number(self, "significance", 0, np.inf)
        if self.presample is not None:
            check_number(self, "presample", 2, 10_000_000, whole=True)
        check_choice(self, scaling=["quantile", "byte"], vote=["posterior", "conclusion"])
        check_choice(self, replace=[True, False], best_subsets=[True, False])
        named = [find_name(one, KINDS, "rule type", "GARP") for one in split_names(self.rule_types)]
        if not named:
            raise InputError("rule_types must name at least one type.")
        return Plan(
            np.unique([KINDS.index(kind) for kind in named]),
            int(self.generations),
            int(self.patience),
            float(self.newcomers),
            float(self.significance),
        )

    def refine(self, X: Table, y: ArrayLike, start: Garp) -> Self:
        """Fit, with the rules of another fit in the archive from the outset.

        Parameters
        ----------
        X, y : DataFrame and array
            As for ``fit``.
        start : Garp
            Fitted on the same layers and classes.

        Returns
        -------
        self
        """
        cells, observed = self._prepare(X, y)
        self._learn(cells, observed, None, start)
        return self

    def _learn(
        self,
        cells: np.ndarray,
        observed: np.ndarray,
        context: Context | None,
        start: Garp | None = None,
    ) -> None:
        plan = self._plan()
        labels = self._label(observed)
        if context is not None:  # a record entered twice is no further evidence
            distinct = ~pd.DataFrame({"x": context.x, "y": context.y, "label": labels}).duplicated()
            cells = cells[:, distinct]
            labels = labels[distinct]
        chosen = labels == np.arange(len(self.conclusions_))[:, None]
        members = [np.flatnonzero(row) for row in chosen]
        sizes = chosen.sum(axis=1)
        if self.best_subsets and len(sizes) != 2:
            raise InputError("best_subsets needs presences, with background or absences.")
        is_balanced = self._task.has_background or self.presample is not None
        totals = np.full(len(sizes), float(sizes.min())) if is_balanced else sizes * 1.0

        if start is None:
            count = self.bins if self.scaling == "quantile" else None
            ranges = for_each_layer(self.ranges, self.schema_.names, None)
            scaling = Scaling.fit(self.schema_, cells, (totals / sizes)[labels], count, ranges)
        else:
            has_same_layers = start.schema_.to_state() == self.schema_.to_state()
            if not has_same_layers or start.conclusions_ != self.conclusions_:
                raise InputError(
                    "The starting rules were made for other layers or classes. Make them again."
                )
            scaling = start.lists_.scaling
        binned = scaling.binned(cells)
        blurs = np.zeros((len(sizes), len(cells)))
        if self._task.has_background and len(sizes) == 2:
            blurs[1] = self.smoothing * binned.std(axis=1) * sizes[1] ** -0.2 * ~scaling.is_set
        standardised = scaling.standardised(cells)
        runs = Runs(scaling, binned, standardised, plan, self.population, self.max_rules, blurs)
        seeds = None if start is None else (start.lists_.rules, start.lists_.terms)
        layer_count = len(cells)
        if self.runs > 1 and start is None:
            layer_count = min(len(cells), max(FEWEST_LAYERS, round(self.max_features * len(cells))))

        def run(random: np.random.Generator) -> tuple[Found, np.ndarray]:
            pools = list(members)
            held_out = np.empty(0, int)
            if self.best_subsets:
                held_out, pools[1] = np.split(random.permutation(members[1]), [sizes[1] // 2])
            drawn = draw_rows(pools, random, self.presample, self.replace, self.runs > 1)
            layers = np.sort(random.choice(len(cells), layer_count, replace=False))
            return runs.run(drawn, totals, layers, random, seeds), held_out

        generators = np.random.default_rng(self.random_state).spawn(self.runs)
        found, held_out = zip(*Workers(self.n_jobs).each("Searching", run, generators), strict=True)
        joined = map(np.concatenate, zip(*found, strict=True))
        rules, terms, self.fitness_, self.generations_ = joined
        lists = RuleLists(scaling, np.cumsum([0] + [len(one.rules) for one in found]), rules, terms)
        if self.best_subsets:
            lists = lists.take(best_subset(lists, cells, members[0], held_out))
        self._settle(lists, cells, chosen, totals)
        if context is None or context.is_whole:
            self._settle(lists.take(self._most_typical_first(cells)), cells, chosen, totals)

    def _label(self, observed: np.ndarray) -> np.ndarray:
        """Each row's class. Sets what the classes are called, and what each is worth."""
        if not self._predicts_quantity:
            names = [str(label) for label in self.classes_]
            if self._task.has_presences and np.isin(self.classes_, (0, 1)).all():
                names = ["present" if label else "absent" for label in self.classes_]
            self.conclusions_ = names
            self.worth_ = np.eye(len(names))[:, 1:] if len(names) == 2 else np.eye(len(names))
            return observed
        bins = Bins.by_quantile(observed, np.ones(len(observed)), self.abundance_classes)
        used, labels = np.unique(bins.assign(observed), return_inverse=True)
        self.conclusions_ = [range_words(*bins.limits[index : index + 2]) for index in used]
        self.worth_ = (np.bincount(labels, observed) / np.bincount(labels))[:, None]
        return labels

    def _settle(
        self, lists: RuleLists, cells: np.ndarray, chosen: np.ndarray, totals: np.ndarray
    ) -> None:
        """Count every rule on all the records, those that its run did not draw among them."""
        self.lists_ = lists
        self.sizes_ = chosen.sum(axis=1)
        self.matched_, decided = lists.counts(cells, chosen)
        prior = totals / totals.sum()
        if self.vote == "conclusion":
            self.shares_ = np.eye(len(prior))[lists.rules[:, CONCLUSION]]
            self.default_shares_ = np.tile(prior, (len(lists), 1))  # with no match, a list abstains
            return
        undecided = np.tile(self.sizes_, (len(lists), 1))
        np.subtract.at(undecided, lists.list_of_rule, decided)
        weighted = np.concatenate([decided, undecided]) * totals / self.sizes_ + SHRINKING * prior
        shares = weighted / weighted.sum(axis=1, keepdims=True)
        self.shares_, self.default_shares_ = np.split(shares, [len(decided)])

    def _most_typical_first(self, cells: np.ndarray) -> np.ndarray:
        """The lists, by how closely each alone agrees with their average."""
        probe = np.ascontiguousarray(cells[:, :: max(1, cells.shape[1] // 1000)])
        each = np.array([self._average(probe, one) for one in np.arange(len(self.lists_))[:, None]])
        return np.argsort(((each - each.mean(axis=0)) ** 2).sum(axis=(1, 2)), kind="stable")

    def _average(self, cells: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        lists = self.lists_
        defaults = self.default_shares_ @ self.worth_
        gains = self.shares_ @ self.worth_ - defaults[lists.list_of_rule]
        if numbers is not None:
            gains = gains[lists.rules_of(numbers)]
            defaults = defaults[numbers]
            lists = lists.take(numbers)
        return (lists.sum_first(cells, gains) / np.float64(len(lists))).T + defaults.mean(axis=0)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        scores = self._average(cells)
        if self._predicts_quantity:
            return scores
        scores = scores.clip(0, 1, out=scores)
        return scores if scores.shape[1] == 1 else scores / scores.sum(axis=1, keepdims=True)

    def predict_bands(self, X: Table) -> Bands:
        """Which rule of the first list fired and what it concluded, and how many lists had one.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, layers)

        Returns
        -------
        dict of str to ndarray
            "rule" (0 for none), "rule_conclusion" (-1 for none) and "rule_coverage" (a share).
        """
        cells = self._cells(X)
        first = self.lists_.take(np.array([0]))
        numbers = first.sum_first(cells, np.arange(1, len(first.rules) + 1)[:, None])[0]
        covering = self.lists_.sum_first(cells, np.ones((len(self.lists_.rules), 1)))[0]
        return {
            "rule": numbers.astype(int),
            "rule_conclusion": np.append(-1, first.rules[:, CONCLUSION])[numbers.astype(int)],
            "rule_coverage": covering / len(self.lists_),
        }

    @property
    def rules_(self) -> pd.DataFrame:
        """A table of all rules."""
        return self.rule_table(self.conclusions_)

    def rule_table(self, conclusions: Sequence[str]) -> pd.DataFrame:
        """``rules_``, with other names for what the rules conclude.

        Parameters
        ----------
        conclusions : sequence of str
            A name for each class.

        Returns
        -------
        DataFrame
        """
        scores = self.shares_ @ self.worth_
        return rule_table(self.lists_, conclusions, self.matched_, self.sizes_, scores)

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        table = self.rule_table(classes if classes else self.conclusions_)
        return exhibits(table, int(self.sizes_.min()))

    def _state(self) -> State:
        lists = self.lists_
        arrays = {"starts": lists.starts, "rules": lists.rules, "terms": lists.terms}
        arrays |= {name: getattr(self, f"{name}_") for name in STORED_ARRAYS}
        return {"scaling": lists.scaling.to_state(), "conclusions": self.conclusions_, **arrays}

    def _restore(self, state: State) -> None:
        scaling = Scaling.from_state(self.schema_, state["scaling"])
        self.lists_ = RuleLists(scaling, state["starts"], state["rules"], state["terms"])
        self.conclusions_ = list(state["conclusions"])
        for name in STORED_ARRAYS:
            setattr(self, f"{name}_", state[name])
        count = len(self.conclusions_)
        is_sound = (
            self.matched_.shape == self.shares_.shape == (len(self.lists_.rules), count)
            and self.default_shares_.shape == (len(self.lists_), count)
            and self.sizes_.shape == (count,)
        )
        if not is_sound:
            raise ValueError("the rules' counts do not match the rules")
        self.rule_table(self.conclusions_)
