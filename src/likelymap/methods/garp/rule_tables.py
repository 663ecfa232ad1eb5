"""Rules in real units and plain words."""

from collections.abc import Sequence
from itertools import compress

import numpy as np
import pandas as pd

from likelymap.exhibits import Exhibit
from likelymap.methods.binning import range_words, shortest
from likelymap.methods.garp import genes
from likelymap.methods.garp.genes import CONCLUSION, CUT, HEAD, INTERCEPT, KIND, UNUSED
from likelymap.methods.garp.rule_lists import RuleLists
from likelymap.methods.garp.scaling import Scaling

STRONGEST = 8
FEW_RECORDS = 5
MAP_CAPTIONS = {
    "rule": "Which rule of the most typical list fired, numbered as in its table. 0 means that no "
    "rule matched, which is not the same as a predicted absence.",
}


def rule_table(
    lists: RuleLists,
    conclusions: Sequence[str],
    matched: np.ndarray,
    sizes: np.ndarray,
    scores: np.ndarray,
) -> pd.DataFrame:
    """A row per rule. Its statistics count distinct records, as if it stood first in its list."""
    labels = lists.rules[:, CONCLUSION]
    rules = np.arange(len(lists.rules))
    covered = matched.sum(axis=1)
    hits = matched[rules, labels]
    prior = sizes[labels] / sizes.sum()
    spread = np.sqrt(np.maximum(covered, 1) * prior * (1 - prior))
    sentences, formulas = [], []
    for rule, terms in zip(lists.rules, lists.terms, strict=True):
        conditions, formula = _describe(lists.scaling, rule, terms)
        sentences.append(f"IF {conditions} THEN {conclusions[rule[CONCLUSION]]}")
        formulas.append(formula)
    return pd.DataFrame(
        {
            "list": lists.list_of_rule + 1,
            "order": rules - lists.starts[lists.list_of_rule] + 1,
            "type": [genes.KINDS[kind] for kind in lists.rules[:, KIND]],
            "rule": sentences,
            "conclusion": [conclusions[label] for label in labels],
            "matched": covered,
            "correct": hits,
            "coverage": covered / sizes.sum(),
            "prior": prior,
            "posterior": hits / np.maximum(covered, 1),
            "significance": (hits - covered * prior) / spread,
            "score": scores[:, 0] if scores.shape[1] == 1 else scores[rules, labels],
            "formula": formulas,
        }
    )


def exhibits(table: pd.DataFrame, rarest: int) -> list[Exhibit]:
    shown = ["rule", "coverage", "prior", "posterior", "significance"]
    ranked = table.sort_values("significance", ascending=False, kind="stable")
    per_conclusion = max(1, STRONGEST // max(1, table["conclusion"].nunique()))
    strongest = ranked.drop_duplicates("rule").groupby("conclusion").head(per_conclusion)
    text = (
        "Coverage is the share of training rows that a rule matches. Prior and posterior are "
        "its conclusion's share of all rows, and of those matched. Significance (z) "
        "allows for neither clustering nor the search, so use it only to rank rules. A logit "
        "is a fitted score that is greater where its conditions hold better."
    )
    if rarest < FEW_RECORDS:
        text += " So few records make these rules a description of them, not evidence."
    return [
        Exhibit("The strongest rules", text, strongest[shown], files={"rules": table}),
        Exhibit(
            "The most typical rule list",
            "The map averages all the lists, and this one agrees with it best. The first rule that "
            "matches a place gives it the score.",
            table.loc[table["list"] == 1, ["order", "rule", "score"]],
        ),
    ]


def _describe(scaling: Scaling, rule: np.ndarray, terms: np.ndarray) -> tuple[str, str]:
    """The conditions in words, and for a logit its formula."""
    layers = np.flatnonzero(rule[HEAD::2] != UNUSED)
    if rule[KIND] == genes.LOGIT:
        return _describe_logit(scaling, layers, terms)
    text = " AND ".join(_condition(scaling, rule, layer) for layer in layers.tolist())
    return (f"NOT ({text})" if rule[KIND] == genes.NEGATED else text), ""


def _condition(scaling: Scaling, rule: np.ndarray, layer: int) -> str:
    low, high = rule[HEAD + 2 * layer :][:2]
    name = scaling.schema.names[layer]
    bins = scaling.bins[layer]
    classes = scaling.schema.classes.get(name)
    if classes is None:
        return f"{name} is {range_words(bins.limits[low], bins.limits[high + 1])}"
    if scaling.is_set[layer]:
        members = list(map(str, compress(classes, high >> scaling.merged[layer] & 1)))
        if len(members) > 1:
            return f"{name} is one of {', '.join(members)}"
        return f"{name} is {members[0] if members else 'no known class'}"
    slots = bins.assign(np.arange(len(classes)))
    members = list(map(str, compress(classes, (low <= slots) & (slots <= high))))
    return f"{name} is {members[0]}" + (f" to {members[-1]}" if len(members) > 1 else "")


def _describe_logit(scaling: Scaling, layers: np.ndarray, terms: np.ndarray) -> tuple[str, str]:
    words = []
    formula = f"{terms[INTERCEPT]:.5g}"
    for layer in layers:
        name = scaling.schema.names[layer]
        least, greatest, factor, shift = scaling.scales[layer].astype(float)
        linear, squared = terms[HEAD + 2 * layer :][:2]
        turn = (-linear / (2 * squared) - shift) / factor if squared else np.inf
        margin = (greatest - least) / 10
        if least + margin < turn < greatest - margin:
            digits = int(np.ceil(-np.log10(margin / 2)))
            relation = "near" if squared < 0 else "far from"
            words.append(f"{name} {relation} {shortest(round(turn, digits))}")
        else:
            is_rising = linear + squared * ((least + greatest) * factor + 2 * shift) > 0
            words.append(f"{'high' if is_rising else 'low'} {name}")
        centred = f"({name} {shift / factor:+.7g})"
        formula += f" {linear * factor:+.5g} * {centred} {squared * factor**2:+.5g} * {centred}^2"
    text = words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
    cut = terms[CUT]
    return f"the logit for {text} is above {cut:.2g}", f"logit = {formula} > {cut:.5g}"
