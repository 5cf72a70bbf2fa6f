"""MDAV, maximum distance to average vector (Domingo-Ferrer and Torra 2005).

Take the row farthest from the mean of those left, and group it with its k - 1 nearest. Do the same
for the row farthest from that one. Repeat until fewer than 2k are left; they form the last group.
"""

import numpy as np

from karakasa.anonymity.constraint import Floats, Ints
from karakasa.anonymity.grouping.geometry import Points, gap, select
from karakasa.kernels import bare_kernel
from karakasa.progress import Advance

BATCH = 20_000_000  # distances between one progress report, or chance of Ctrl-C, and the next


def mdav(points: Points, k: int, advance: Advance = lambda _rows: None) -> Ints:
    """A group for each row, in time that grows with rows² / k."""
    count = len(points)
    pool = np.array(points, np.float64, order="C")  # the first `left` rows have no group yet
    rows = np.arange(count, dtype=np.int32)
    gaps, nearest = np.empty(count), np.empty(k, np.int32)
    left = count
    while left >= 2 * k:
        # The running mean is taken afresh for each batch, so that rounding cannot build up.
        marks = np.tile(pool[:left].mean(axis=0), (2, 1))
        pairs = 1 + min(BATCH // left, left // (16 * k))
        still_left = _take_pairs(pool, rows, left, pairs, marks, gaps, nearest)
        advance(left - still_left)
        left = still_left
    advance(left)
    groups = np.empty(count, np.int32)
    groups[rows] = np.minimum(np.arange(count)[::-1] // k, (count - left) // k)
    return groups


@bare_kernel
def _take_pairs(
    pool: Floats, rows: Ints, left: int, pairs: int, marks: Floats, gaps: Floats, nearest: Ints
) -> int:
    """Move groups to the end of the pool. marks[0] is the mean of what is left, marks[1] a seed."""
    for turn in range(2 * pairs):
        if left < 2 * len(nearest):
            break
        seed, farthest = 0, -1.0
        for place in range(left):
            distance = gaps[place] if turn % 2 else gap(pool, place, marks, 0)
            if distance >= farthest and (distance > farthest or rows[place] < rows[seed]):
                seed, farthest = place, distance
        for column in range(pool.shape[1]):
            marks[1, column] = pool[seed, column]
        for place in range(left):
            gaps[place] = gap(pool, place, marks, 1)
        select(gaps, left, nearest)
        for place in nearest:
            gaps[place] = -1
        for place in nearest:
            # A row that was swapped out of the way has taken its mark of -1 with it.
            while place < left and gaps[place] < 0:
                left -= 1
                rows[place], rows[left] = rows[left], rows[place]
                gaps[place] = gaps[left]
                for column in range(pool.shape[1]):
                    value = pool[place, column]
                    pool[place, column], pool[left, column] = pool[left, column], value
                    marks[0, column] += (marks[0, column] - value) / left
    return left
