"""Rules from the train file."""

from pathlib import Path

import numpy as np

from likelymap.data.response import Task
from likelymap.errors import InputError
from likelymap.exchange.gms.lines import Input
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.presampling import SINGLE_RECORD, TRAIN, Presample
from likelymap.exchange.gms.rule_file import FINAL, PRELIMINARY, Rules, as_labels, real_units
from likelymap.exchange.gms.variables import EMPTY, LOWEST, REAL
from likelymap.methods.garp.garp import Garp
from likelymap.notes import Note


def write_rules(parameters: Parameters, seed: int, is_initial: bool) -> list[str]:
    """Write the initial rules, or those of the search that starts from them."""
    response = parameters.variable(0)
    predictors = parameters.predictors
    source = Input.of(Path(TRAIN), "Make it with presampl.")
    sample = Presample.read(source, parameters, predictors)
    labels = as_labels(response, sample.layers[0])
    distinct = sample.is_distinct
    drawn = np.unique(labels, return_counts=True)[1]
    records = np.unique(labels[distinct], return_counts=True)[1]
    if len(records) < 2:
        raise InputError(f"{TRAIN} holds one class, and rules need two. Run presampl again.")
    has_background = bool(np.any(sample.layers[0] == EMPTY))
    task = Task.CLASSES
    if len(records) == 2:
        task = Task.PRESENCE_ONLY if has_background else Task.PRESENCE_ABSENCE
    # Repeated rows are no further evidence. All that is kept of them is the weight of each class.
    is_even = bool(np.ptp(drawn) <= 1)
    garp = Garp.classic(
        task=task.value,
        ranges={one.name: (one.least, one.greatest) for one in predictors if one.kind == REAL},
        presample=len(labels) if is_even else None,
        replace=not distinct.all(),
        random_state=seed,
    )
    notes = [SINGLE_RECORD] if records.min() == 1 else []
    # Among even classes, a perfect rule on n records reaches a z of about the root of n.
    if (is_even or has_background) and records.min() <= garp.significance**2:
        garp.set_params(significance=0.0)
        text = (
            "The rarest class has too few records for a rule to be significant, so that test is "
            "off. Take the rules as a description of the records."
        )
        notes.append(Note("significance-off", text))

    table = real_units(predictors, [sample.layers[one.index][distinct] for one in predictors])
    if is_initial:
        garp.set_params(generations=1).fit(table, labels[distinct])
    else:
        start = Rules.load(Path(PRELIMINARY))
        if (start.response, start.predictors) != (response, predictors):
            raise InputError(f"{PRELIMINARY} was made for other variables. Run initial again.")
        garp.refine(table, labels[distinct], start=start.garp)
    # Beside recorded absences, background is only more of them.
    is_background = has_background and not np.any(sample.layers[0] == LOWEST)
    rules = Rules(garp, response, predictors, is_background, sample.places[distinct])
    name = PRELIMINARY if is_initial else FINAL
    rules.save(name)
    return [f"{name}: {len(rules.table)} rules from {records.sum():,} distinct records", *notes]
