"""Sites grouped by nearness, at any coarseness."""

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from likelymap.data.earth import Earth, ground_distances

# Ward's method needs every distance. Past this many sites it runs on a sample of them.
MOST_WARD_SITES = 3000
METRICS = {1: "cityblock", 2: "euclidean"}


class SiteClusters:
    """Ward's tree over sites. With many sites, each follows the nearest one in a sample."""

    def __init__(
        self, positions: np.ndarray, earth: Earth | None, random: np.random.Generator, norm: int = 2
    ) -> None:
        self._follows = np.arange(len(positions))
        if len(positions) > MOST_WARD_SITES:
            drawn = np.sort(random.choice(len(positions), MOST_WARD_SITES, replace=False))
            self._follows = KDTree(positions[drawn]).query(positions, p=norm)[1]
            positions = positions[drawn]
        self.most = count = len(positions)
        distances = ground_distances(earth, pdist(positions, METRICS[norm]))
        merges = linkage(distances, "ward")[:, :2].astype(int).tolist()

        # Lay the sites in a row where every cluster is a run; each merge then closes one gap.
        sizes = [1] * count
        for first, second in merges:
            sizes.append(sizes[first] + sizes[second])
        starts = [0] * len(sizes)
        self._closed_at = np.full(count, -1)
        for step, (first, second) in reversed(list(enumerate(merges))):
            starts[first] = starts[count + step]
            starts[second] = starts[first] + sizes[first]
            self._closed_at[starts[second]] = step
        self._places = np.array(starts[:count])

    def cut(self, count: int) -> np.ndarray:
        """Each site's cluster, from 0, when there are ``count`` of them."""
        return np.cumsum(self._closed_at >= max(0, self.most - count))[self._places[self._follows]]
