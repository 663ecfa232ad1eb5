"""GARP as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from likelymap.data.names import find_name, split_names
from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exhibits import Exhibit
from likelymap.mapping.workers import Workers
from likelymap.methods.binning import Bins, range_words
from likelymap.methods.context import Context
from likelymap.methods.contract import Method, State
from likelymap.methods.garp.genes import CONCLUSION, KINDS
from likelymap.methods.garp.rule_lists import RuleLists
from likelymap.methods.garp.rule_tables import MAP_CAPTIONS, exhibits, rule_table
from likelymap.methods.garp.runs import Runs
from likelymap.methods.garp.sampling import best_subset, draw_rows
from likelymap.methods.garp.scaling import MOST_BINS, Scaling
from likelymap.methods.garp.search import Found, Plan
from likelymap.methods.settings import check_choice, check_number
from likelymap.options import SEED

# A rule's score is drawn towards the prior as if by this many further records.
SHRINKING = 1.0


class Garp(Method):
    """Ordered lists of if-then rules, each found by a genetic search, and averaged.

    In each list the first rule that matches a cell decides it. The defaults are the accurate form;
    :meth:`classic` gives the settings of the original program.

    Parameters
    ----------
    runs
        The number of rule lists. With 1, the one list sees every layer and record.
    task
        "presence-only" weighs all classes equally; "presence-absence" and "classes" keep their
        proportions; "quantity" is cut into ``abundance_classes`` classes.
    rule_types
        Any of "atomic", "range" (with envelopes), "negated" and "logit".
    population
        Rules bred in a generation, and kept in the archive.
    generations, patience
        The search for a rule ends after ``patience`` generations without progress, or at the latest
        after ``generations``.
    newcomers
        The share of each generation that is seeded afresh. At 1 the search is purely random.
    max_rules, significance
        A list ends at ``max_rules``, or when its next rule's z would be below ``significance``.
    max_features
        The share of the layers that each of several runs sees.
    smoothing
        How far the search blurs presences across bins, so that rules cannot pick out the gaps
        between a few records. At 1 it is about a kernel density's usual bandwidth.
    scaling, bins, ranges
        "quantile" cuts each layer into ``bins``; "byte" into the manual's 254 equal steps, between
        its least and greatest value or the pair that ``ranges`` gives for its name.
    presample, replace
        Draw this many rows in equal proportions for each run, with or without replacement.
    best_subsets
        Fit each run on half the presences, keep the fifth of the runs that omit fewest of the rest,
        and of those the middle half by area predicted (Anderson et al. 2003).
    vote
        Average the lists' "posterior" scores, or their "conclusion" as 1 or 0.
    n_jobs
        Threads. The rules do not depend on it.

    Attributes
    ----------
    rules_
        A table of all rules in real units, with coverage, prior, posterior and significance.

    Examples
    --------
    >>> rain = pd.DataFrame({"rain": np.arange(50.0)})
    >>> Garp(runs=1, rule_types="range").fit(rain, rain["rain"] >= 40).rules_["rule"][0]
    'IF rain is 40 or more THEN present'
    """

    tuning_grid: ClassVar = {"max_rules": [12, 4, 30], "significance": [0.5, 2.0]}

    def __init__(
        self,
        runs: int = 100,
        *,
        task: str = Task.PRESENCE_ONLY.value,
        rule_types: str | Sequence[str] = KINDS,
        population: int = 50,
        generations: int = 400,
        patience: int = 6,
        newcomers: float = 0.15,
        max_rules: int = 12,
        significance: float = 0.5,
        max_features: float = 0.8,
        smoothing: float = 0.75,
        scaling: str = "quantile",
        bins: int = 48,
        ranges: Mapping[str, tuple[float, float]] | None = None,
        presample: int | None = None,
        replace: bool = True,
        best_subsets: bool = False,
        vote: str = "posterior",
        abundance_classes: int = 4,
        n_jobs: int = 1,
        random_state: int | None = SEED,
    ) -> None:
        self.runs = runs
        self.task = task
        self.rule_types = rule_types
        self.population = population
        self.generations = generations
        self.patience = patience
        self.newcomers = newcomers
        self.max_rules = max_rules
        self.significance = significance
        self.max_features = max_features
        self.smoothing = smoothing
        self.scaling = scaling
        self.bins = bins
        self.ranges = ranges
        self.presample = presample
        self.replace = replace
        self.best_subsets = best_subsets
        self.vote = vote
        self.abundance_classes = abundance_classes
        self.n_jobs = n_jobs
        self.random_state = random_state

    @classmethod
    def classic(cls, **settings: Any) -> Self:
        """One list on byte-scaled layers and 2,500 presampled rows, as in the manual."""
        manual: dict[str, Any] = {
            "runs": 1,
            "scaling": "byte",
            "presample": 2500,
            "vote": "conclusion",
            "smoothing": 0,
        }
        manual |= {"max_rules": 50, "significance": 2.7, "max_features": 1.0}
        return cls(**manual | settings)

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
        check_choice(
            self, task=list(Task), scaling=["quantile", "byte"], vote=["posterior", "conclusion"]
        )
        check_choice(self, replace=[True, False], best_subsets=[True, False])
        kinds = {
            KINDS.index(find_name(kind, KINDS, "rule type", "GARP"))
            for kind in split_names(self.rule_types)
        }
        if not kinds:
            raise InputError("rule_types must name at least one type.")
        return Plan(
            np.array(sorted(kinds)),
            int(self.generations),
            int(self.patience),
            float(self.newcomers),
            float(self.significance),
        )

    def refine(self, X: Any, y: Any, start: "Garp") -> Self:
        """Fit, with the rules of another fit on the same table in the archive from the outset."""
        self._start = start
        try:
            return self.fit(X, y)
        finally:
            del self._start

    def _learn(self, cells: np.ndarray, observed: np.ndarray, context: Context | None) -> None:
        plan = self._plan()
        labels = self._label(observed)
        if context is not None:  # a record entered twice is no further evidence
            distinct = ~pd.DataFrame({"x": context.x, "y": context.y, "label": labels}).duplicated()
            cells, labels = cells[:, distinct], labels[distinct]
        chosen = labels == np.arange(len(self.conclusions_))[:, None]
        members, sizes = [np.flatnonzero(row) for row in chosen], chosen.sum(axis=1)
        if self.best_subsets and len(sizes) != 2:
            raise InputError("best_subsets needs presences, with background or absences.")
        is_balanced = self.task == Task.PRESENCE_ONLY or self.presample is not None
        totals = np.full(len(sizes), float(sizes.min())) if is_balanced else sizes * 1.0

        start = getattr(self, "_start", None)
        count = self.bins if self.scaling == "quantile" else None
        scaling = Scaling.fit(
            self.schema_, cells, (totals / sizes)[labels], count, self.ranges or {}
        )
        if start is not None:
            if (start.schema_.to_state(), start.conclusions_) != (
                self.schema_.to_state(),
                self.conclusions_,
            ):
                raise InputError(
                    "The starting rules were made for other layers or classes. Make them again."
                )
            scaling = start.lists_.scaling
        binned = scaling.binned(cells)
        blurs = np.zeros((len(sizes), len(cells)))
        if self.task == Task.PRESENCE_ONLY and len(sizes) == 2:
            blurs[1] = self.smoothing * binned.std(axis=1) * sizes[1] ** -0.2 * ~scaling.is_set
        runs = Runs(
            scaling,
            binned,
            scaling.standardised(cells),
            plan,
            self.population,
            self.max_rules,
            blurs,
        )
        seeds = None if start is None else (start.lists_.rules, start.lists_.terms)
        is_whole = self.runs == 1 or start is not None
        layer_count = (
            len(cells)
            if is_whole
            else min(len(cells), max(3, round(self.max_features * len(cells))))
        )

        def run(random: np.random.Generator) -> tuple[Found, np.ndarray]:
            pools, held_out = list(members), np.empty(0, int)
            if self.best_subsets:
                held_out, pools[1] = np.split(random.permutation(members[1]), [sizes[1] // 2])
            drawn = draw_rows(
                pools, random, self.presample, self.replace, is_one_of_many=self.runs > 1
            )
            layers = np.sort(random.choice(len(cells), layer_count, replace=False))
            return runs.run(drawn, totals, layers, random, seeds), held_out

        generators = np.random.default_rng(self.random_state).spawn(self.runs)
        found, held_out = zip(*Workers(self.n_jobs).each("Searching", run, generators), strict=True)
        rules, terms, self.fitness_, self.generations_ = map(
            np.concatenate, zip(*found, strict=True)
        )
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
            is_presence = self.task != Task.CLASSES and np.isin(self.classes_, (0, 1)).all()
            self.conclusions_ = (
                [("absent", "present")[int(label)] for label in self.classes_]
                if is_presence
                else names
            )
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
        self.lists_, self.sizes_ = lists, chosen.sum(axis=1)
        self.matched_, decided = lists.counts(cells, chosen)
        undecided = np.tile(self.sizes_, (len(lists), 1))
        np.subtract.at(undecided, lists.list_of_rule, decided)
        prior = totals / totals.sum()
        weighted = np.concatenate([decided, undecided]) * totals / self.sizes_ + SHRINKING * prior
        shares = weighted / weighted.sum(axis=1, keepdims=True)
        if self.vote == "conclusion":  # a list with no matching rule abstains
            shares = np.concatenate(
                [np.eye(len(prior))[lists.rules[:, CONCLUSION]], np.tile(prior, (len(lists), 1))]
            )
        self.shares_, self.default_shares_ = np.split(shares, [len(decided)])

    def _most_typical_first(self, cells: np.ndarray) -> np.ndarray:
        """The lists, by how closely each alone agrees with their average."""
        probe = np.ascontiguousarray(cells[:, :: max(1, cells.shape[1] // 1000)])
        each = np.array(
            [self._average(probe, np.array([number])) for number in range(len(self.lists_))]
        )
        return np.argsort(((each - each.mean(axis=0)) ** 2).sum(axis=(1, 2)), kind="stable")

    def _average(self, cells: np.ndarray, numbers: np.ndarray | None = None) -> np.ndarray:
        lists, defaults = self.lists_, self.default_shares_ @ self.worth_
        gains = self.shares_ @ self.worth_ - defaults[lists.list_of_rule]
        if numbers is not None:
            lists, gains, defaults = (
                lists.take(numbers),
                gains[lists.rules_of(numbers)],
                defaults[numbers],
            )
        return (lists.sum_first(cells, gains) / np.float64(len(lists))).T + defaults.mean(axis=0)

    def _scores(self, cells: np.ndarray) -> np.ndarray:
        scores = self._average(cells)
        if self._predicts_quantity:
            return scores
        scores = scores.clip(0, 1, out=scores)
        return scores if scores.shape[1] == 1 else scores / scores.sum(axis=1, keepdims=True)

    def predict_bands(self, X: Any) -> dict[str, np.ndarray]:
        """Which rule of the first list fired and what it concluded, and how many lists had one."""
        cells, first = self._cells(X), self.lists_.take(np.array([0]))
        numbers = first.sum_first(cells, np.arange(1, len(first.rules) + 1)[:, None])[0]
        covering = self.lists_.sum_first(cells, np.ones((len(self.lists_.rules), 1)))[0]
        return {
            "rule": numbers,
            "rule_conclusion": np.append(-1, first.rules[:, CONCLUSION])[numbers.astype(int)],
            "rule_coverage": covering / len(self.lists_),
        }

    @property
    def rules_(self) -> pd.DataFrame:
        return self.rule_table(self.conclusions_)

    def rule_table(self, conclusions: Sequence[str]) -> pd.DataFrame:
        return rule_table(
            self.lists_, conclusions, self.matched_, self.sizes_, self.shares_ @ self.worth_
        )

    def exhibits(self, classes: Sequence[str], held_out: pd.DataFrame) -> list[Exhibit]:
        return exhibits(self.rule_table(classes or self.conclusions_), int(self.sizes_.min()))

    def map_captions(self) -> dict[str, str]:
        return MAP_CAPTIONS

    def _state(self) -> State:
        lists = self.lists_
        arrays = {"starts": lists.starts, "rules": lists.rules, "terms": lists.terms}
        arrays |= {
            name: getattr(self, f"{name}_")
            for name in ("worth", "sizes", "matched", "shares", "default_shares")
        }
        return {"scaling": lists.scaling.to_state(), "conclusions": self.conclusions_, **arrays}

    def _restore(self, state: State) -> None:
        scaling = Scaling.from_state(self.schema_, state["scaling"])
        self.lists_ = lists = RuleLists(scaling, state["starts"], state["rules"], state["terms"])
        self.conclusions_ = list(state["conclusions"])
        for name in ("worth", "sizes", "matched", "shares", "default_shares"):
            setattr(self, f"{name}_", state[name])
        count = len(self.conclusions_)
        shapes = (
            self.matched_.shape,
            self.shares_.shape,
            self.default_shares_.shape,
            self.sizes_.shape,
        )
        if shapes != ((len(lists.rules), count),) * 2 + ((len(lists), count), (count,)):
            raise ValueError("the rules' counts do not match the rules")
        self.rule_table(self.conclusions_)
