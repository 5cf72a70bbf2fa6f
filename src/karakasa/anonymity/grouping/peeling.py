"""The groups that the default grouper starts from.

As in MDAV, the outermost row that is left gathers the next group. But the group grows towards its
own centre rather than towards that row, which loses less, and only near cells are searched.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.constraint import Floats, Ints
from karakasa.anonymity.grouping.cells import Cells, find_near, remove, sort_into_cells
from karakasa.anonymity.grouping.geometry import Points, blocks_of, select
from karakasa.anonymity.grouping.lanes import Padded, apart, padded
from karakasa.anonymity.grouping.ledger import BLOCK_GROUPS
from karakasa.anonymity.numbering import renumber
from karakasa.kernels import bare_kernel, step
from karakasa.threads import cores, in_threads

BLOCK_ROWS = 600_000  # over k: a border costs small groups the most
WIDE = 64  # columns, beyond which blocks shrink so as to stay in the cache
CANDIDATES = 3  # times k: the rows nearest the first, from which its group is chosen
MOST_PROBES = 128  # over k: cells searched for a group
FEWEST_PROBES = 8
TRIAL_ROWS = 128
TOLERANCE = 0.015  # how much farther the neighbours may be, for the sake of fewer probes
STRETCH = 8192  # rows between one progress report, or chance of Ctrl-C, and the next

# A pair has no centre to grow towards. Instead a row is a better partner the farther it lies from
# its own nearest neighbour, since it would cost more later. This share of that is taken off.
PAIR_DISCOUNT = 0.6
DISCOUNT_PROBES = 4


def first_groups(points: Points, k: int, rng: np.random.Generator) -> Ints:
    """A group for each set of k or more equal rows, and groups of k for the rest."""
    _, groups, copies = np.unique(
        _fingerprints(points, rng), return_inverse=True, return_counts=True
    )
    rest = np.flatnonzero(copies[groups] < k)
    if not len(rest):
        return renumber(groups)
    loose = points if len(rest) == len(points) else points[rest]
    affordable = BLOCK_ROWS * WIDE // max(WIDE, points.shape[1]) // k
    blocks = blocks_of(loose, max(affordable, BLOCK_GROUPS * k), rng)
    labels = [np.empty(len(block), np.int32) for block in blocks]
    waiting = [
        _peel(loose, block, k, label, own_rng)
        for block, label, own_rng in zip(blocks, labels, rng.spawn(len(blocks)), strict=True)
    ]
    with progress.task("Grouping", len(rest)) as advance:
        # Ctrl-C must wait for threads, so they work in stretches.
        while busy := waiting[: cores()]:
            done = list(in_threads(lambda peeling: next(peeling, None), busy))
            unfinished = [one for one, rows in zip(busy, done, strict=True) if rows is not None]
            waiting[: len(busy)] = unfinished
            advance(sum(filter(None, done)))
    count = len(copies)
    for block, label in zip(blocks, labels, strict=True):
        groups[rest[block]] = count + label
        count += len(block)
    return renumber(groups)


def _fingerprints(points: Points, rng: np.random.Generator) -> NDArray[np.uint64]:
    """A hash of each row. Unequal rows that collided would only start in the same group."""
    words = points.view(np.uint32)
    factors = rng.integers(2**64, size=words.shape[1], dtype=np.uint64)
    return np.asarray(np.einsum("ij,j->i", words, factors))


def _peel(
    points: Points, block: Ints, k: int, groups: Ints, rng: np.random.Generator
) -> Iterator[int]:
    """Fill `groups` for one block. It pauses after each stretch, to say how many rows that was."""
    cells = sort_into_cells(padded(points, block), rng)
    outward = cells.points - cells.points.mean(axis=0)
    outermost_first = cells.row[np.argsort(-np.einsum("ij,ij->i", outward, outward))]
    del outward
    stretches = [slice(start, start + STRETCH) for start in range(0, len(block), STRETCH)]
    probed = np.empty(_probes_needed(cells, k, rng), np.int32)
    if k == 2:
        isolation = np.empty(len(block))
        for places in stretches:
            isolation[places] = _isolation(cells, cells.row[places], k, DISCOUNT_PROBES)
            yield 0
        cells.discount[:] = PAIR_DISCOUNT * isolation

    near = np.empty(k if k == 2 else CANDIDATES * k, np.int32)
    chosen, mean = np.empty(k, np.int32), np.empty_like(cells.points[:1])
    groups[:] = 0  # those that are never gathered stay together, as the last group
    wanted = max(len(block) // k - 1, 0)
    for firsts in (outermost_first[stretch] for stretch in stretches):
        wanted = _gather(cells, firsts, groups, wanted, probed, near, chosen, mean)
        yield len(firsts)


def _probes_needed(cells: Cells, k: int, rng: np.random.Generator) -> int:
    """The fewest cells to search, by trial. Real tables need far fewer than noise does."""
    probes = min(max(FEWEST_PROBES, MOST_PROBES // k), len(cells.centre))
    if probes >= 2 * FEWEST_PROBES:
        rows = rng.choice(cells.row, TRIAL_ROWS)
        enough = (1 + TOLERANCE) * _isolation(cells, rows, k, probes)
        while probes >= 2 * FEWEST_PROBES:
            # Row by row, so that no outlier decides.
            excess = _isolation(cells, rows, k, probes // 2) - enough
            if np.divide(excess, enough, out=np.zeros(len(rows)), where=enough > 0).mean() > 0:
                break
            probes //= 2
    return probes


def _isolation(cells: Cells, rows: Ints, k: int, probes: int) -> Floats:
    """Each row's squared distances from the k - 1 nearest that so many probes find, summed."""
    sums = np.zeros(len(rows))
    probed = np.empty(min(probes, len(cells.centre)), np.int32)
    _sum_nearest(cells, rows, probed, np.empty(k, np.int32), sums)
    return sums


@bare_kernel
def _sum_nearest(cells: Cells, rows: Ints, probed: Ints, near: Ints, sums: Floats) -> None:
    for at in range(len(rows)):
        for place in near[: find_near(cells, rows[at], probed, near)]:
            sums[at] += apart(cells.points, cells.place[rows[at]], cells.points, place)


@bare_kernel
def _gather(
    cells: Cells,
    firsts: Ints,
    groups: Ints,
    wanted: int,
    probed: Ints,
    near: Ints,
    chosen: Ints,
    mean: Padded,
) -> int:
    """Make a group around each of `firsts` that has none. Groups count down from `wanted`."""
    for first in firsts:
        if wanted and not groups[first]:
            count = find_near(cells, first, probed, near)
            _grow(cells, cells.place[first], near[:count], chosen, mean)
            for row in chosen:
                groups[row] = wanted
                remove(cells, row)
            wanted -= 1
    return wanted


@step
def _grow(cells: Cells, first: int, near: Ints, chosen: Ints, mean: Padded) -> None:
    """Choose rows from the places `near`: ever more of them, nearest the mean of the last lot."""
    points, gaps, columns = cells.points, cells.gaps, range(cells.points.shape[1])
    for column in columns:
        mean[0, column] = points[first, column]
    size = 1
    while size < len(chosen):
        size += 1 + size // 4
        size = size if size < len(chosen) else len(chosen)
        for rank in range(len(near)):
            gaps[rank] = -1 if near[rank] == first else apart(mean, 0, points, near[rank])
        select(gaps, len(near), chosen[:size])
        for column in columns:
            mean[0, column] = 0
        for rank in chosen[:size]:
            for column in columns:
                mean[0, column] += np.float32(1 / size) * points[near[rank], column]
    for member in range(len(chosen)):
        chosen[member] = cells.row[near[chosen[member]]]
