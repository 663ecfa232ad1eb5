"""Keep records apart, so that a much-visited place does not count many times."""

import numpy as np
from scipy.spatial import KDTree

from likelymap.data.earth import Earth, straight_distances
from likelymap.data.records import Records
from likelymap.data.response import Response, Task
from likelymap.notes import Note


def thin_records(
    records: Records, response: Response, earth: Earth, metres: float, seed: int
) -> Records:
    """Records are taken in random order, and each sets aside the later ones of its class nearby."""
    rows = np.flatnonzero(records.used)
    rows = rows[np.lexsort((response.values[rows], records.y[rows], records.x[rows]))]
    rows = np.random.default_rng(seed).permutation(rows)
    labels = np.zeros(len(rows)) if response.task == Task.QUANTITY else response.values[rows]
    is_crowded = np.zeros(len(records), bool)
    reach = straight_distances(earth, metres)
    for label in np.unique(labels):
        members = rows[labels == label]
        positions = earth.positions(records.x[members], records.y[members])
        tree = KDTree(positions)
        for member, position in zip(members, positions, strict=True):
            if not is_crowded[member]:
                is_crowded[members[tree.query_ball_point(position, reach)]] = True
                is_crowded[member] = False
    if not is_crowded.any():
        text = f"No two records were within {metres:g} m, so thinning dropped none."
        return records.note(Note("none-thinned", text))
    return records.drop(is_crowded, Note("thinned", f"thinned, within {metres:g} m of another"))
