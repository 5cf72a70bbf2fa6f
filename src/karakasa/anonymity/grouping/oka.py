"""OKA, the one-pass k-means algorithm (Lin and Wei 2008)."""

import numpy as np

from karakasa.anonymity.constraint import Floats, Ints
from karakasa.anonymity.grouping.geometry import Points, centres_of, gap, ranks_within
from karakasa.kernels import bare_kernel
from karakasa.progress import Advance

BATCH = 1024  # rows between one progress report, or chance of Ctrl-C, and the next


def oka(points: Points, k: int, rng: np.random.Generator, advance: Advance) -> Ints:
    """A group for each row, in time that grows with rows² / k."""
    count = len(points) // k
    shuffled = rng.permutation(len(points))
    points = points[shuffled].astype(np.float64, copy=False)
    groups = np.arange(len(points), dtype=np.int32)

    def place(rows: Ints, centres: Floats, sizes: Ints, by_size: bool) -> None:
        for start in range(0, len(rows), BATCH):
            _place(points, rows[start : start + BATCH], centres, sizes, groups, k, by_size)
            advance(len(rows[start : start + BATCH]) / 2)

    # The first rows are the seeds. Each other row joins the least size x distance.
    place(groups[count:].copy(), points[:count].copy(), np.ones(count, np.int32), by_size=True)

    # Groups above k give up their farthest rows, which go to the nearest group that is short.
    gaps = ((points - centres_of(points, groups)[0][groups]) ** 2).sum(axis=1)
    stays = ranks_within(groups, np.argsort(gaps)) * np.bincount(groups)[groups] < k
    centres, _ = centres_of(points[stays], groups[stays])
    sizes = np.bincount(groups[stays]).astype(np.int32)
    place(np.flatnonzero(~stays).astype(np.int32), centres, sizes, by_size=False)
    advance((count + int(stays.sum())) / 2)
    return groups[np.argsort(shuffled)]


@bare_kernel
def _place(
    points: Floats, rows: Ints, centres: Floats, sizes: Ints, groups: Ints, k: int, by_size: bool
) -> None:
    for row in rows:
        any_short = False
        for size in sizes:
            any_short |= size < k
        best, least = 0, np.inf
        for group in range(len(sizes)):
            if by_size or sizes[group] < k or not any_short:
                cost = gap(points, row, centres, group)
                if by_size:
                    cost *= float(sizes[group]) * sizes[group]
                if cost < least:
                    best, least = group, cost
        groups[row] = best
        sizes[best] += 1
        for column in range(points.shape[1]):
            centres[best, column] += (points[row, column] - centres[best, column]) / sizes[best]
