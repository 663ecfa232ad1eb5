"""New rules from the data, and from other rules. Each function writes into ``rule``."""

import numpy as np

from likelymap.kernels.compiling import inlined
from likelymap.kernels.drawing import mixed
from likelymap.methods.garp.fitness import Sample
from likelymap.methods.garp.genes import ATOMIC, CONCLUSION, HEAD, KIND, LOGIT, NEGATED, UNUSED
from likelymap.methods.garp.logit import MOST_LAYERS

ENVELOPE_SHARE = 0.1


@inlined
def uniform(counter: np.ndarray) -> float:
    """From 0 to 1. The counter is a run's whole random state, so runs cannot disturb each other."""
    counter[1] += 1
    return mixed(counter[0], counter[1])


@inlined
def pick(counter: np.ndarray, count: int) -> int:
    return int(uniform(counter) * count)


@inlined
def seed(sample: Sample, rule: np.ndarray, kind: int, counter: np.ndarray) -> None:
    """A rule round some remaining rows of one class: their envelope, or one row's own bins."""
    label = pick(counter, len(sample.weights))
    while sample.open_starts[label + 1] == sample.open_starts[label]:
        label = (label + 1) % len(sample.weights)
    rule[KIND], rule[CONCLUSION] = kind, label
    layers = len(sample.bins)
    for layer in range(layers):
        rule[HEAD + 2 * layer] = UNUSED
    # A negated rule starts from an envelope too: evaluation then concludes some other class.
    size = 1 if kind == ATOMIC else 2 + pick(counter, 60 if kind == NEGATED else 20)
    first = pick(counter, sample.open_starts[label + 1] - sample.open_starts[label])
    is_envelope = kind != LOGIT and kind != ATOMIC and uniform(counter) < ENVELOPE_SHARE
    for turn in range(layers if is_envelope else 1 + pick(counter, 3)):
        _enclose(sample, rule, turn if is_envelope else pick(counter, layers), label, first, size)


@inlined
def _enclose(
    sample: Sample, rule: np.ndarray, layer: int, label: int, first: int, size: int
) -> None:
    start = sample.open_starts[label]
    count = sample.open_starts[label + 1] - start
    low, high, members = 255, 0, 0
    for _ in range(min(size, count)):
        value = sample.bins[layer, sample.open_rows[start + first]] + 0
        low, high = min(low, value), max(high, value)
        members |= 1 << (value & 63)
        first = first + 1 if first + 1 < count else 0
    place = HEAD + 2 * layer
    rule[place], rule[place + 1] = (0, members) if sample.is_set[layer] else (low, high)


@inlined
def cross(rule: np.ndarray, partner: np.ndarray, counter: np.ndarray) -> None:
    """Take each layer's condition from either parent."""
    for place in range(HEAD, len(rule), 2):
        if rule[place] + partner[place] != 2 * UNUSED and uniform(counter) < 0.5:
            rule[place] = partner[place]
            rule[place + 1] = partner[place + 1]


@inlined
def join(rule: np.ndarray, partner: np.ndarray) -> None:
    """Take over the partner's conditions on layers where the rule has none."""
    for place in range(HEAD, len(rule), 2):
        if rule[place] == UNUSED:
            rule[place] = partner[place]
            rule[place + 1] = partner[place + 1]


@inlined
def mutate(sample: Sample, rule: np.ndarray, counter: np.ndarray) -> None:
    """Add a condition, drop one, or move one of its ends: usually a little, sometimes far."""
    layer = pick(counter, len(sample.bins))
    roll = uniform(counter)
    if roll > 0.25:
        layer = _used_layer(rule, counter)
    place = HEAD + 2 * layer
    bins = sample.bin_counts[layer]
    if rule[place] == UNUSED:
        rule[place] = 0
        rule[place + 1] = (1 << bins) - 1 if sample.is_set[layer] else bins - 1
    elif roll > 0.9 or rule[KIND] == LOGIT:
        rule[place] = UNUSED
        return
    if rule[KIND] == ATOMIC:
        value = pick(counter, bins)
        rule[place], rule[place + 1] = (0, 1 << value) if sample.is_set[layer] else (value, value)
    elif sample.is_set[layer]:
        rule[place + 1] ^= 1 << pick(counter, bins)
    else:
        step = (1 + int(bins * uniform(counter) ** 3)) * (2 * pick(counter, 2) - 1)
        end = place + pick(counter, 2)
        rule[end] = min(max(rule[end] + step, 0), bins - 1)
        low = rule[place]
        high = rule[place + 1]
        rule[place], rule[place + 1] = min(low, high), max(low, high)


@inlined
def tidy(sample: Sample, rule: np.ndarray, counter: np.ndarray) -> bool:
    """Drop conditions that say nothing, or that a logit cannot hold. False if none is left."""
    used = 0
    for layer in range(len(sample.bins)):
        place = HEAD + 2 * layer
        bins = sample.bin_counts[layer]
        if rule[KIND] == LOGIT:
            is_idle = sample.is_set[layer] or bins == 1
        else:
            everything = (1 << bins) - 1 if sample.is_set[layer] else bins - 1
            is_idle = rule[place] == 0 and rule[place + 1] == everything
        if is_idle:
            rule[place] = UNUSED
        used += rule[place] != UNUSED
    if rule[KIND] == LOGIT:
        for _ in range(used - MOST_LAYERS):
            rule[HEAD + 2 * _used_layer(rule, counter)] = UNUSED
    return used > 0


@inlined
def _used_layer(rule: np.ndarray, counter: np.ndarray) -> int:
    used = 0
    for place in range(HEAD, len(rule), 2):
        used += rule[place] != UNUSED
    wanted = pick(counter, used)
    for place in range(HEAD, len(rule), 2):
        wanted -= rule[place] != UNUSED
        if wanted < 0:
            return (place - HEAD) // 2
    return 0
