"""PageRank, for a graph of links or of words."""

from collections.abc import Sequence

import numpy as np

_DAMPING = 0.85
_MOST_ROUNDS = 100
_SETTLED = 1e-6


def pagerank(count: int, sources: Sequence[int], targets: Sequence[int]) -> list[float]:
    """Of nodes numbered from 0, given each edge's two ends. A node that leads nowhere shares its rank among all."""
    if not count:
        return []
    starts, ends = np.array(sources, np.intp), np.array(targets, np.intp)
    shares = _DAMPING / np.bincount(starts, minlength=count)[starts]
    ranks = np.full(count, 1 / count)
    for _ in range(_MOST_ROUNDS):
        passed = np.bincount(ends, ranks[starts] * shares, count)
        before, ranks = ranks, passed + (1 - passed.sum()) / count
        if np.abs(ranks - before).sum() < _SETTLED:
            break
    return [float(rank) for rank in ranks]
