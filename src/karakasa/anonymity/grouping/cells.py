"""A pool of rows sorted into cells, so that a row's neighbours are found without meeting all rows.

The cells come from one step of k-means. A search covers only the cells whose centres are nearest,
so it can miss a neighbour, more often the more directions the rows spread in.
"""

import math
from typing import NamedTuple

import numpy as np

from karakasa.anonymity.constraint import Floats, Ints, members_of
from karakasa.anonymity.grouping.geometry import centres_of, select
from karakasa.anonymity.grouping.lanes import Padded, apart
from karakasa.anonymity.numbering import renumber
from karakasa.kernels import bare_kernel, step

SAMPLED_A_CELL = 16


class Cells(NamedTuple):
    """Each row has a place, which changes as others leave."""

    points: Padded  # [place]
    discount: Floats  # [place]: taken off its distance from any other
    row: Ints  # [place]
    place: Ints  # [row]
    cell: Ints  # [row]
    centre: Padded  # [cell]
    span: Ints  # [cell]: its first place, and the one after its last
    gaps: Floats  # room for a distance to each place
    scanned: Ints  # and for the place that each is to


def sort_into_cells(points: Padded, rng: np.random.Generator) -> Cells:
    """About as many cells as each has rows, which makes a search cheapest."""
    rows = len(points)
    sample = points[rng.integers(rows, size=SAMPLED_A_CELL * math.isqrt(rows))]
    _, centre = _assign(sample, sample[::SAMPLED_A_CELL].copy())
    cell, centre = _assign(points, centre)
    row, bounds = members_of(cell)
    place = np.empty_like(row)
    place[row] = np.arange(rows)
    span = np.column_stack([bounds[:-1], bounds[1:]]).astype(np.int32)
    gaps, scanned = np.empty(rows), np.empty_like(row)
    return Cells(points[row], np.zeros(rows), row, place, cell, centre, span, gaps, scanned)


def _assign(points: Padded, centre: Padded) -> tuple[Ints, Padded]:
    """Each row's cell, and the centres of the cells that got any."""
    cell = np.empty(len(points), np.int32)
    _nearest_centres(points, centre, cell)
    cell = renumber(cell)
    return cell, centres_of(points, cell)[0].astype(np.float32)


@bare_kernel
def _nearest_centres(points: Padded, centre: Padded, cell: Ints) -> None:
    for row in range(len(points)):
        best, least = 0, np.inf
        for other in range(len(centre)):
            distance = apart(points, row, centre, other)
            if distance < least:
                best, least = other, distance
        cell[row] = best


@step
def find_near(cells: Cells, row: int, probed: Ints, near: Ints) -> int:
    """Put the places of a row and its neighbours in `near`, and say how many there are.

    As many cells are searched as `probed` has room for, or all if those hold too few rows.
    """
    points, span, gaps, here = cells.points, cells.span, cells.gaps, cells.place[row]
    for cell in range(len(span)):
        is_empty = span[cell, 0] == span[cell, 1]
        gaps[cell] = np.inf if is_empty else apart(points, here, cells.centre, cell)
    gaps[cells.cell[row]] = -np.inf
    select(gaps, len(span), probed)
    held = 0
    for cell in probed:
        held += span[cell, 1] - span[cell, 0]

    count = 0
    for probe in range(len(probed) if held >= len(near) else len(span)):
        cell = probed[probe] if held >= len(near) else probe
        for place in range(span[cell, 0], span[cell, 1]):
            distance = apart(points, here, points, place) - cells.discount[np.uint64(place)]
            gaps[np.uint64(count)], cells.scanned[np.uint64(count)] = distance, place
            count += 1
        if cell == cells.cell[row]:
            gaps[count - span[cell, 1] + here] = -np.inf
    select(gaps, count, near)
    count = count if count < len(near) else len(near)
    for rank in range(count):
        near[rank] = cells.scanned[near[rank]]
    return count


@step
def remove(cells: Cells, row: int) -> None:
    """The last row of its cell takes its place."""
    cells.span[cells.cell[row], 1] -= 1
    place, last = cells.place[row], cells.span[cells.cell[row], 1]
    cells.row[place], cells.discount[place] = cells.row[last], cells.discount[last]
    cells.place[cells.row[last]] = place
    for column in range(cells.points.shape[1]):
        cells.points[place, column] = cells.points[last, column]
