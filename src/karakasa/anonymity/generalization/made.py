"""A hierarchy for a column that was given none: bands, prefixes or sets."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.bands import band_levels
from karakasa.anonymity.generalization.distinct import Distinct
from karakasa.anonymity.generalization.hierarchy import Column, Hierarchy, worth_a_level
from karakasa.anonymity.generalization.labels import (
    ANYTHING,
    exact_labels,
    prefix_labels,
    set_label,
)

LONGEST_PREFIX = 12
MOST_NAMES = 12


def made_column(distinct: Distinct, people: NDArray[np.intp], k: int, *, code: bool) -> Column:
    """`people` counts the holders of each different value."""
    texts = distinct.texts
    order = np.arange(len(texts))
    # A prefix must not begin like a formula, and its stars must not be part of any code.
    if code and texts.str.contains(r"^\w[^*]*$").all():
        order = texts.arg_sort().to_numpy()
        levels = _prefix_levels(texts.gather(order))
    elif code or texts.dtype == distinct.values.dtype:
        order = np.argsort(people, kind="stable")
        levels = _set_levels(texts.gather(order), people[order], k)
    else:
        levels = band_levels(distinct)
    root = pl.repeat(ANYTHING, len(texts), eager=True)
    hierarchy = Hierarchy.of(texts.gather(order), [*levels, root])
    return Column(distinct, hierarchy, np.argsort(order).astype(np.int32))


def _prefix_levels(codes: pl.Series) -> Iterator[pl.Series]:
    """Ever shorter prefixes of sorted codes. A code shorter than the prefix stays as it is."""
    lengths = codes.str.len_chars()
    tally = np.bincount(lengths.drop_nulls().to_numpy(), minlength=1)
    usual, longest = int(tally.argmax()), len(tally) - 1
    below = len(codes)
    for length in range(min(longest - 1, LONGEST_PREFIX), 0, -1):
        prefixes = prefix_labels(codes.str.head(length), usual - length)
        level = prefixes.zip_with((lengths >= length).fill_null(False), codes)
        if (labels := level.n_unique()) < below:
            below = labels
            yield level


def _set_levels(values: pl.Series, people: NDArray[np.intp], k: int) -> Iterator[pl.Series]:
    """Pool the values that fewer than k people hold, then pack the rarest into ever larger sets.

    `values` run from rare to common, so each set is a run of them, known by where it ends.
    """
    rare = int(np.searchsorted(people, k))
    people_before = np.concatenate([[0], people.cumsum()]).tolist()
    ends = list(range(max(rare, 1), len(values) + 1))
    below, wanted = len(values), k
    while len(ends) > 1 and wanted <= people_before[-1]:
        if worth_a_level(len(ends), below) or (wanted == k and rare > 1):
            below = len(ends)
            yield _set_labels(values, ends, rare)
        wanted *= 2
        packed = [0]
        for end, next_end in zip(ends, [*ends[1:], None], strict=True):
            enough = people_before[end] - people_before[packed[-1]] >= wanted
            if enough or next_end is None or next_end - max(packed[-1], rare) > MOST_NAMES:
                packed.append(end)
        ends = packed[1:]


def _set_labels(values: pl.Series, ends: list[int], rare: int) -> pl.Series:
    names, exact = values[rare:].to_list(), exact_labels(values[rare:]).to_list()
    labels = [
        exact[start - rare]
        if start >= rare and end - start == 1
        else set_label(names[max(start - rare, 0) : end - rare], others=start < rare)
        for start, end in zip([0, *ends], ends, strict=False)
    ]
    which = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    return pl.Series(labels, dtype=pl.String).gather(which)
