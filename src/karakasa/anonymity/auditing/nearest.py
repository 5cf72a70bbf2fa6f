"""The attacker's search: for a person's true quasi-identifiers, the released class nearest them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.auditing.classes import Codes, Floats, number_rows
from karakasa.anonymity.auditing.coverage import Coverage, Members
from karakasa.anonymity.postcodes import PostcodeAxis
from karakasa.mining.features import mean_and_spread, numbers_or_days
from karakasa.tables.identifiers import Identifier, recognise
from karakasa.tables.table import Kind, kind_of

# Squared distances, on columns of unit variance.
BLANK_MISMATCH = 1.0
UNTRUE_LABEL = 1000.0
NARROWNESS = 1e-5  # only settles which of the labels that fit is the best
FURTHEST = 1e9  # keeps squares finite
CELLS_AT_ONCE = 1 << 19

# Given rows of the original, the cost of each released value (down) for each of them (across).
Costs: TypeAlias = Callable[[Codes], NDArray[np.float32]]
# A number for each class and one for each target.
Factors: TypeAlias = tuple[Floats, Floats]


@dataclass(frozen=True)
class Matches:
    """The nearest class for each target, and the columns with labels that could not be read."""

    nearest: Codes
    unread: tuple[str, ...]


def nearest_classes(
    shown: pl.DataFrame, original: pl.DataFrame, targets: Codes, members: Mapping[str, Members]
) -> Matches:
    """`shown` has a row for each class, and the first of several equally near ones wins."""
    factors = [(np.zeros(shown.height), np.ones(len(targets)))]
    texts, unread = [], []
    for column in shown:
        truth = original[column.name]
        if kind_of(column.dtype) is kind_of(truth.dtype) is not Kind.CATEGORY:
            factors += _distance_factors(column, truth, targets)
        else:
            labels = column.unique(maintain_order=True)
            coverage = Coverage.of(labels, truth, members.get(column.name, {}))
            by_area = not coverage.has_labels and _are_postcodes(labels, truth)
            costs = _postcode_distances(labels, truth) if by_area else _misfits(coverage)
            texts.append((costs, number_rows(shown, [column.name])))
            unread += [column.name] if coverage.has_unread else []
    of_class, of_target = _stacked(factors)

    nearest = np.empty(len(targets), np.int64)
    step = max(16, CELLS_AT_ONCE // shown.height)
    with progress.task("Matching people to classes", len(targets)) as advance:
        for start in range(0, len(targets), step):
            batch = slice(start, start + step)
            total = of_target[:, batch].T @ of_class
            if texts:
                misfits = np.zeros(total.T.shape, np.float32)
                for costs, label_of_class in texts:
                    misfits += costs(targets[batch]).take(label_of_class, axis=0)
                total += misfits.T
            nearest[batch] = total.argmin(axis=1)
            advance(len(total))
    return Matches(nearest, tuple(unread))


def _distance_factors(shown: pl.Series, truth: pl.Series, targets: Codes) -> list[Factors]:
    """Pairs whose products add up to the squared difference of z-scores, or a blank's cost.

    (s - k)^2 = s^2 - 2sk + k^2, so one matrix product compares every class with every target.
    """
    numbers = numbers_or_days(truth)
    centre, spread = mean_and_spread(numbers)
    s, k = ((x - centre) / (spread or 1) for x in (numbers_or_days(shown), numbers[targets]))
    has_s, has_k = ~np.isnan(s) * 1.0, ~np.isnan(k) * 1.0
    s, k = (np.nan_to_num(z).clip(-FURTHEST, FURTHEST) for z in (s, k))
    return [
        (s, -2 * k),
        (s * s + BLANK_MISMATCH * (1 - has_s), has_k),
        (has_s, k * k + BLANK_MISMATCH * (1 - has_k)),
    ]


def _stacked(factors: list[Factors]) -> tuple[Floats, Floats]:
    """The factors as two matrices, in which a column with no blanks takes only one row.

    Pairs that are alike for all targets are added up, and those alike for all classes left out.
    """
    alone = sum(of_class for of_class, of_target in factors if (of_target == 1).all())
    mixed = [pair for pair in factors if np.ptp(pair[0]) > 0 and not (pair[1] == 1).all()]
    of_class, of_target = zip((alone, factors[0][1]), *mixed, strict=True)
    return np.stack(of_class), np.stack(of_target)


def _are_postcodes(labels: pl.Series, truth: pl.Series) -> bool:
    found = labels.dtype == truth.dtype == pl.String and recognise(truth.name, truth)
    return bool(found and found.kind is Identifier.POSTCODE)


def _postcode_distances(labels: pl.Series, truth: pl.Series) -> Costs:
    """A group's postcode is from its members' area, so the attacker measures as a grouper does."""
    axis = PostcodeAxis.of(labels.drop_nulls(), truth.alias("value").value_counts(name="rows"))
    shown, known = axis.corners[axis.codes(labels)], axis.codes(truth)

    def costs(rows: Codes) -> NDArray[np.float32]:
        points = axis.corners[known[rows]]
        return np.asarray(np.square(shown).sum(axis=1)[:, None] - 2 * shown @ points.T)

    return costs


def _misfits(coverage: Coverage) -> Costs:
    """Among labels that fit, prefer the one that fewest people fit.

    A label is true of its rows, so one that does not fit rules its class out. A plain category may
    be its group's commonest value, so a difference costs what it does between indicators.
    """
    fitting = (NARROWNESS * np.log(coverage.shares() + 1e-12)).astype(np.float32)[:, None]
    misfit = UNTRUE_LABEL if coverage.has_labels else 2 / max(coverage.variance, 0.01)
    return lambda rows: np.where(coverage.covers(rows), fitting, np.float32(misfit))
