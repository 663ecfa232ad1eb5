"""Keep records apart, so that a much-visited place does not count many times."""

import numpy as np
from scipy.spatial import KDTree

from likelymap.data.earth import Earth, straight_distances
from likelymap.data.records import Records
from likelymap.data.response import Response, Task
from likelymap.errors import InputError


def thin_records(
    records: Records, response: Response, earth: Earth, metres: float, seed: int
) -> Records:
    """Records are taken in random order, and each sets aside the later ones of its class nearby."""
    if not metres > 0:
        raise InputError(f"Thinning takes a distance in metres above 0, not {metres}.")
    rows = np.flatnonzero(records.used)
    rows = rows[np.lexsort((response.values[rows], records.y[rows], records.x[rows]))]
    rows = np.random.default_rng(seed).permutation(rows)
    labels = response.values[rows] * (response.task != Task.QUANTITY)
    is_crowded, reach = np.zeros(len(records), bool), straight_distances(earth, metres)
    for label in np.unique(labels):
        members = rows[labels == label]
        positions = earth.positions(records.x[members], records.y[members])
        tree = KDTree(positions)
        for member, position in zip(members, positions, strict=True):
            if not is_crowded[member]:
                is_crowded[members[tree.query_ball_point(position, reach)]] = True
                is_crowded[member] = False
    if not is_crowded.any():
        return records.note(f"No two records were within {metres:g} m, so thinning dropped none.")
    return records.drop(is_crowded, f"thinned, within {metres:g} m of another")
