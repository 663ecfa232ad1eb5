"""The train and test files."""

import io
from dataclasses import dataclass

import numpy as np

from likelymap.errors import InputError
from likelymap.exchange.gms.files import find, read_layer, replace_files
from likelymap.exchange.gms.lines import Input, Numbers
from likelymap.exchange.gms.parameters import Parameters
from likelymap.exchange.gms.ranges import check_ranges, ranges_note
from likelymap.exchange.gms.variables import EMPTY, LOWEST, MASKED, Variable, has_value
from likelymap.methods.garp.sampling import presample
from likelymap.notes import Note

TRAIN, TEST = "train", "test"
BACKGROUND = "background"
SINGLE_RECORD = Note(
    "single-record",
    "A class with a single record can be fitted but not tested. Its rules describe that one "
    "place, and are no evidence of where else it occurs.",
)


@dataclass(frozen=True, eq=False)
class Presample:
    places: np.ndarray
    layers: dict[int, np.ndarray]
    is_distinct: np.ndarray  # true for the first of each set of equal rows
    has_ranges: bool  # it says which it was made under

    @classmethod
    def read(cls, source: Input, parameters: Parameters, used: list[Variable]) -> Presample:
        has_ranges = check_ranges(source, [parameters.variable(0), *used])
        table = Numbers.table(source)
        width = len(parameters.variables) + 2
        table.refuse(
            table.values.shape[1] != width,
            f"a row needs {width} numbers: x, y and one for each Variable. Run presampl again.",
        )
        places, cells = np.hsplit(table.values, [2])
        table.refuse(
            np.isnan(places).any(axis=1) | ~np.isin(cells, np.arange(MASKED + 1)).all(axis=1),
            "a row needs x and y, and then whole numbers from 0 to 255. Run presampl again.",
        )
        layers = dict(zip(parameters.variables, cells.T.astype(np.uint8), strict=True))
        response = layers[parameters.variable(0).index]
        is_masked = ~_is_unmasked(response, [layers[one.index] for one in used])
        table.refuse(
            is_masked, "this cell is masked in a layer that is in use. Run presampl again."
        )
        is_distinct = np.zeros(len(cells), bool)
        is_distinct[np.unique(table.values, axis=0, return_index=True)[1]] = True
        return cls(places, layers, is_distinct, has_ranges)


def write_samples(parameters: Parameters, seed: int) -> list[str]:
    """Halve each class's records, and only then resample, so that none is in both files."""
    response = parameters.variable(0)
    used = parameters.predictors
    layers = {}
    for index, variable in parameters.variables.items():
        if variable in (response, *used) or find(variable.file_name, parameters.folder).exists():
            layers[index] = read_layer(variable, parameters)
        else:
            layers[index] = np.zeros(parameters.size, np.uint8)
    is_unmasked = _is_unmasked(layers[0], [layers[variable.index] for variable in used])
    pools = _pools(response, layers[0], is_unmasked)
    lines = [f"{name}: {len(pool):,} cells" for name, pool in pools.items()]
    if lost := np.sum(has_value(layers[0]) & ~is_unmasked):
        text = f"Left out, where a predictor has no value: {lost:,} records"
        lines.append(Note("no-data", text))
    if min(map(len, pools.values())) == 1:
        lines.append(SINGLE_RECORD)

    random = np.random.default_rng(seed)
    halves = [np.array_split(random.permutation(pool), 2) for pool in pools.values()]
    # The share of background says how large the map is, not how common the species is.
    is_proportional = parameters.proportional and BACKGROUND not in pools
    if parameters.proportional and not is_proportional:
        text = "Against background, shares stay equal, so -prop or Propflag changes nothing."
        lines.append(Note("equal-shares", text))
    contents = {}
    for side, name in enumerate((TRAIN, TEST)):
        cells = _draw([pair[side] for pair in halves], parameters, is_proportional, random)
        contents[name] = _as_text(cells, layers, parameters)
        lines.append(f"{name}: {len(cells):,} rows, of {len(np.unique(cells)):,} distinct cells")
    replace_files(contents)
    return lines


def _is_unmasked(response: np.ndarray, predictors: list[np.ndarray]) -> np.ndarray:
    is_unmasked = response != MASKED
    for layer in predictors:
        is_unmasked &= has_value(layer)
    return is_unmasked


def _pools(response: Variable, layer: np.ndarray, is_unmasked: np.ndarray) -> dict[str, np.ndarray]:
    """Each class's cells. Background stands in where there is nothing else to tell apart."""
    records = np.flatnonzero(is_unmasked & (layer != EMPTY))
    classes = response.class_of(layer[records])
    names = response.class_names
    pools = {names[position]: records[classes == position] for position in np.unique(classes)}
    if len(pools) > 1:
        return pools
    background = np.flatnonzero(is_unmasked & (layer == EMPTY))
    if not (len(background) and np.any(response.class_bytes[classes] > LOWEST)):
        raise InputError(
            f"{response.file_name} has nothing to tell apart where the predictors have values. It "
            "needs presences and other cells, or records of two classes."
        )
    return {BACKGROUND: background} | pools


def _draw(
    pools: list[np.ndarray],
    parameters: Parameters,
    is_proportional: bool,
    random: np.random.Generator,
) -> np.ndarray:
    total, replace = parameters.resamples, parameters.replace
    sizes = np.array([len(pool) for pool in pools])
    if not sizes.any():
        return np.empty(0, int)
    if is_proportional:
        total = total if replace else min(total, sizes.sum())
        counts = np.diff(np.append(0, sizes).cumsum() * total // sizes.sum())
        counts = np.maximum(counts, sizes > 0)
        drawn = [random.choice(pool, counts[at], replace) for at, pool in enumerate(pools)]
    else:
        drawn = presample(pools, total, replace, random)
    return random.permutation(np.concatenate(drawn))


def _as_text(cells: np.ndarray, layers: dict[int, np.ndarray], parameters: Parameters) -> bytes:
    rows, columns = np.divmod(cells, parameters.columns.count)
    places = [parameters.columns.centres(columns), parameters.rows.centres(rows)]
    text = io.BytesIO()
    np.savetxt(text, np.transpose(places + [layer[cells] for layer in layers.values()]), "%.12g")
    return ranges_note(parameters.variables.values()).encode() + text.getvalue()
