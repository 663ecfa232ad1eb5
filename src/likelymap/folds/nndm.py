"""NNDM (Milà et al. 2022): leave one out, with just enough neighbours to match the map's
distances."""

import heapq

import numpy as np
from scipy.spatial.distance import cdist

from likelymap.data.earth import ground_distances
from likelymap.folds.sites import Sites
from likelymap.folds.splits import Splits


def nndm(sites: Sites, farthest: float = np.inf, least_training: float = 0.5) -> Splits:
    """Going up from the shortest distance, a site loses its nearest neighbour wherever more sites
    than cells of the map are that near one."""
    count = len(sites)
    to_map = sites.matching.to_map
    distances = cdist(sites.positions, sites.positions)
    np.fill_diagonal(distances, -1)
    order = np.argsort(distances, axis=1)
    ranked = np.append(np.take_along_axis(distances, order, axis=1), np.full((count, 1), np.inf), 1)
    ranked = np.where(np.isfinite(ranked), ground_distances(sites.earth, ranked), np.inf)
    # How many sites may be at or within each of those distances.
    allowed = np.searchsorted(to_map, ranked, "right") / len(to_map)
    gone = [1] * count  # how many of its nearest each site has lost, itself among them
    settled = 0
    waiting = [(distance, site) for site, distance in enumerate(ranked[:, 1].tolist())]
    heapq.heapify(waiting)
    while waiting and waiting[0][0] <= farthest:
        reach, site = heapq.heappop(waiting)
        tied = []
        while waiting and waiting[0][0] == reach:
            tied.append(heapq.heappop(waiting))
        is_crowded = (settled + len(tied)) / count >= allowed.item(site, gone[site])
        if is_crowded and (count - gone[site]) / count > least_training:
            while (onward := ranked.item(site, gone[site])) == reach:
                gone[site] += 1
            for entry in (*tied, (onward, site)):
                heapq.heappush(waiting, entry)
        else:
            settled += 1 + len(tied)
    left_out = [np.sort(order[site, 1 : gone[site]]) for site in range(count)]
    return Splits(count, list(np.arange(count)[:, None]), left_out)
