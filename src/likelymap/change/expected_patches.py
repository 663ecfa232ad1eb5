"""How likely each cell is to be taken by one round of the expander or the patcher.

Seeds follow from the probabilities, the demand and the pruning, by the rules of ``allocation``. A
patch's growth is approximated by a walk away from its seed. The walk's constants were chosen to
match the share of many replicates, which ``benchmarks/change_probability.py`` measures.
"""

from collections.abc import Iterator

import numpy as np

from likelymap.change.allocation import draw_sizes
from likelymap.kernels.growing import EXPANDER, PATCHER
from likelymap.kernels.spreading import MOST_BESIDE, NEGLIGIBLE, chances_beside, step_outwards

SIZES_DRAWN = 10_000
SCORE_LEVELS = 4096
# A patch has about this many cells for each step of one cell that the walk takes.
CELLS_PER_STEP = 1.7
# Longer walks go in strides of this share of the distance covered so far.
STRIDE_SHARE = 0.75
# The walk ends when no more than this share of the change lies further out.
FARTHEST_SHARE = 0.02
# It does not go on from a cell that holds less than this share of a typical seed's probability.
FAINTEST_SHARE = 3e-3
TOLERANCE = 1e-6
MOST_ITERATIONS = 50


def expected_round(
    cells: np.ndarray,
    free: np.ndarray,
    probability: np.ndarray,
    new: np.ndarray,
    mode: int,
    shape: np.ndarray,
    demand: int,
    prune_factor: float,
) -> np.ndarray:
    """Each cell's probability of being taken. They sum to the demand if the seeds suffice.

    ``free`` and ``probability`` are for ``cells``, and above zero: how likely each is still to be
    had, and the model's probability. ``new`` maps the probability of the new class.
    """
    sizes = draw_sizes(shape, SIZES_DRAWN, demand, np.random.default_rng(0))
    # The share of a changed cell's neighbours that its own patch takes too, roughly.
    clumping = 1 - np.average(sizes, weights=sizes) ** -0.5
    if mode == EXPANDER:
        candidates = chances_beside(new, cells, clumping)[1:]
        candidates *= free
        ground = free
    else:
        ground = free * chances_beside(new, cells, clumping)[0] if mode == PATCHER else free
        candidates = ground[None]
    patch_count = demand / sizes.mean()
    seeds, pool = _seeds(candidates, probability, patch_count, prune_factor * demand)
    del candidates
    hazard = _grown(seeds, cells, ground, probability, sizes, new.shape) / free
    hazard -= np.log1p(-np.minimum(seeds / free, 1 - NEGLIGIBLE))
    # Patches that stop short or overlap are made up for by more seeds, while the pool has any.
    scale = _scale_to(demand, free, hazard, max(1, pool / patch_count))
    return free * -np.expm1(-scale * hazard)


def _seeds(
    candidates: np.ndarray, probability: np.ndarray, count: float, most_kept: float
) -> tuple[np.ndarray, float]:
    """Each cell's probability of starting a patch, and how many candidates outlast pruning.

    A row of ``candidates`` is the probability of being one with that many neighbours, from 1 up.
    """
    logs = np.log(probability)
    lowest = float(logs.min())
    width = (float(logs.max()) - lowest + np.log(MOST_BESIDE)) / (SCORE_LEVELS - 1)

    def levels(beside: int) -> np.ndarray:
        return ((logs + np.float32(np.log(beside) - lowest)) / np.float32(width)).astype(np.intp)

    offered = np.zeros(SCORE_LEVELS)
    for beside, chances in enumerate(candidates, 1):
        offered += np.bincount(levels(beside), chances, SCORE_LEVELS)
    better = offered[::-1].cumsum()[::-1] - offered
    pool = np.clip(most_kept - better, 0, offered)
    scores = np.exp(width * np.arange(-SCORE_LEVELS, 0))
    # Each candidate waits an exponential time, and those that finish first are the seeds.
    drawn = pool * -np.expm1(-_scale_to(count, pool, scores, 1e100) * scores)
    shares = np.divide(drawn, offered, out=np.zeros(SCORE_LEVELS), where=offered > 0)
    seeds = np.zeros_like(probability)
    for beside, chances in enumerate(candidates, 1):
        seeds += chances * shares.astype(np.float32)[levels(beside)]
    return seeds, float(pool.sum())


def _grown(
    seeds: np.ndarray,
    cells: np.ndarray,
    ground: np.ndarray,
    probability: np.ndarray,
    sizes: np.ndarray,
    map_shape: tuple[int, ...],
) -> np.ndarray:
    """How many patches are expected to grow into each cell."""
    reached = np.zeros_like(seeds)
    if not seeds.any():
        return reached
    faintest = FAINTEST_SHARE * float(np.average(seeds, weights=seeds))
    free, weights, moved = np.zeros((3, *map_shape), np.float32)
    free.ravel()[cells] = ground
    # A patch takes its best neighbours first and then the rest, so it is less choosy than one step.
    weights.ravel()[cells] = ground * np.sqrt(probability)
    front = seeds.copy()
    for stride, added in _walk(sizes):
        step_outwards(front, faintest, cells, free, weights, stride, moved)
        reached += added * front
    return reached


def _walk(sizes: np.ndarray) -> Iterator[tuple[int, float]]:
    """Each stride away from the seed, and the mean number of cells that a patch adds there."""
    steps = 0
    left = float(sizes.mean()) - 1
    while left > 0:
        stride = max(1, round(STRIDE_SHARE * steps**0.5))
        steps += stride**2
        beyond = float(np.maximum(sizes - 1 - CELLS_PER_STEP * steps, 0).mean())
        if beyond < FARTHEST_SHARE * sizes.mean():
            beyond = 0
        yield stride, left - beyond
        left = beyond


def _scale_to(total: float, amounts: np.ndarray, rates: np.ndarray, most: float) -> float:
    """The t, up to ``most``, at which amounts x (1 - exp(-t x rates)) sum to the total.

    The sum is concave in t, so Newton's method climbs to it and never passes it.
    """
    counts = (rates > 0) & (amounts > 0)
    amounts, rates = amounts[counts], rates[counts]
    scale = 0.0
    for _ in range(MOST_ITERATIONS):
        taken = amounts * -np.expm1(-scale * rates)
        short = total - float(taken.sum(dtype=float))
        if short <= TOLERANCE * total:
            break
        slope = float(((amounts - taken) * rates).sum(dtype=float))
        if short >= slope * (most - scale):
            return most
        scale += short / slope
    return scale
