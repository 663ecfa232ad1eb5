"""How the rules fare on a test file."""

import numpy as np
import pandas as pd

from likelymap.errors import InputError, listing
from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.presampling import Presample
from likelymap.exchange.gms.ranges import scale_of
from likelymap.exchange.gms.rule_file import Rules, as_labels
from likelymap.exchange.gms.variables import EMPTY
from likelymap.notes import Note


def verify(rules: Rules, source: Input, parameters: Parameters) -> list[str]:
    variables = rules.matching(parameters)
    response = parameters.variable(0)
    if response.class_names != rules.response.class_names:
        raise InputError("The rules were made for another Variable 0. Make them again.")
    sample = Presample.read(source, parameters, variables)
    observed = as_labels(response, sample.layers[0])
    predicted = rules.conclude(variables, [sample.layers[one.index] for one in variables])

    labels = np.union1d(observed, rules.garp.classes_)
    names = [rules.name_of(label) for label in labels]
    counts = [np.bincount(predicted[observed == label], minlength=256) for label in labels]
    table = pd.DataFrame(np.array(counts)[:, [*labels, EMPTY]], names, [*names, "unpredicted"])
    correct = np.sum(observed == predicted)
    matched = np.sum(predicted != EMPTY)
    lines = [
        "Observed (rows) against predicted (columns)",
        table.to_string(),
        "",
        f"Rows: {len(observed)} ({sample.is_distinct.sum()} distinct)",
        f"Accuracy on matched rows: {_share(correct, matched)}",
        f"Overall accuracy: {_share(correct, len(observed))}",
        f"Unpredicted: {len(observed) - matched}",
    ]
    if rules.has_background:
        text = "Background is not absence: some of it is suitable, and counts as an error."
        lines.append(Note("background", text))
    pairs = zip(variables, rules.predictors, strict=True)
    rescaled = listing(now.name for now, then in pairs if scale_of(now) != scale_of(then))
    if rescaled and not sample.has_ranges:
        text = (
            f"The range of {rescaled} has changed since the rules were made, and {source.name} "
            "does not say which it was made under. These figures hold only for the present one."
        )
        lines.append(Note("unknown-ranges", text))
    for name in table.index[table.sum(axis=1) == 0]:
        lines.append(Note("untested-class", f"No row is {name}, so that class is untested."))
    if shared := set(map(tuple, sample.places)) & set(map(tuple, rules.places)):
        text = f"The rules were fitted on {len(shared)} of these places, which flatters them."
        lines.append(Note("tested-on-training", text))
    return lines


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.3f} ({part} of {whole})" if whole else "none, as no rule matched"
