"""Whether exact sums over one side's rows would amount to sums over a few of them.

If two rows have a flag, Σ flag · pay is the pay of those two. A weighted sum of columns can be
such a flag: two flags that nearly agree, or a one-hot code without its rare column.
"""

import numpy as np

from karakasa import progress
from karakasa.tables.encoding import Flags, Floats

_NEARLY_ALL = 0.999
_MAX_TRIES = 500


def hides_everyone(values: Floats, min_people: int) -> bool:
    """Whether the count, sum and sum of squares of these values can be given up."""
    if len(values) < min_people:
        return False
    counts = np.unique(values, return_counts=True)[1]
    if len(counts) <= 3:  # the three sums can be solved for each value's count
        return bool((counts >= min_people).all())
    few = min(min_people - 1, (len(values) - 1) // 2)
    squares = (values - np.median(values)) ** 2
    return _sum_of_largest(squares, few) < _NEARLY_ALL * float(squares.sum())


def isolating(values: Floats, min_people: int) -> Flags:
    """The columns, taken in order, with which a weighted sum would pick out too few rows."""
    rows, width = values.shape
    basis, size = np.full((width + 1, rows), rows**-0.5), 1  # orthonormal; the first is constant
    leverage, refused = np.full(rows, 1 / rows), np.zeros(width, bool)
    with progress.task("Looking for rows that stand out", width) as advance:
        for column, own in enumerate(values.T):
            advance(1)
            centred = own - own.mean()
            rest = centred - basis[:size] @ centred @ basis[:size]
            if (length := np.linalg.norm(rest)) <= 1e-9 * np.linalg.norm(centred):
                continue  # nothing but rounding is new
            basis[size] = rest / length
            raised = leverage + basis[size] ** 2
            refused[column] = _spans_a_flag(basis[: size + 1], raised, min_people - 1)
            if not refused[column]:
                size, leverage = size + 1, raised
    return refused


def without_small_cells(values: Floats, min_people: int) -> Flags:
    """For each pair of columns, false if both have two values and their 2 x 2 table a small cell.

    The sum of their products gives that table.
    """
    high, low = values == values.max(axis=0), values == values.min(axis=0)
    binary = np.flatnonzero((high | low).all(axis=0))
    sides = np.hstack([high[:, binary], low[:, binary]]).astype(np.float32)
    cells = (sides.T @ sides).reshape(2, len(binary), 2, len(binary))
    allowed = np.ones((values.shape[1],) * 2, bool)
    allowed[np.ix_(binary, binary)] = ((cells == 0) | (cells >= min_people)).all(axis=(0, 2))
    return allowed


def _spans_a_flag(basis: Floats, leverage: Floats, most: int) -> bool:
    """Whether some weighted sum of `basis` is zero outside `most` rows. In doubt, it says yes.

    A row's leverage is its sum of squares in the basis. Those of k such rows add up to 1 or more,
    so one has at least 1/k, and without it the other k − 1 are again such rows.
    """
    tries = iter(range(_MAX_TRIES))

    def search(removed: Floats, leverage: Floats, left: int) -> bool:
        if _sum_of_largest(leverage, left) < _NEARLY_ALL:
            return False
        if leverage.max() >= _NEARLY_ALL or next(tries, None) is None:
            return True
        for row in np.flatnonzero(leverage >= _NEARLY_ALL / left):
            # Deleting row r adds h hᵀ / (1 − h_r) to the hat matrix, where h is its column r.
            pull = basis[:, row] @ basis + removed[:, row] @ removed
            pull /= np.sqrt(1 - leverage[row])
            leverage[row] = -np.inf  # this search covers every set that has the row
            if search(np.vstack([removed, pull]), leverage + pull**2, left - 1):
                return True
        return False

    return search(basis[:0], leverage.copy(), most)


def _sum_of_largest(values: Floats, count: int) -> float:
    return float(np.partition(values, -count)[len(values) - count :].clip(min=0).sum())
