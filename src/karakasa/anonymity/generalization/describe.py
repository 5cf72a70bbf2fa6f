"""The manifest's account of one column's labels, which must give nobody away."""

import math
import re
from collections import Counter

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.hierarchy import Column
from karakasa.anonymity.generalization.labels import ANYTHING
from karakasa.anonymity.generalization.meanings import ColumnMeanings, Meaning, parse_numbers
from karakasa.mining.features import Floats, Unit, unit_of

MOST_CATEGORIES = 100

_BAND = re.compile(r"\[([^,]+), ([^,]+)[)\[]")

# The leaves under each released label, as runs. A given label may stand at several levels.
_Runs = dict[str, list[slice]]


def describe(
    column: Column, released: NDArray[np.intp], people: NDArray[np.intp], k: int, *, code: bool
) -> ColumnMeanings:
    """`released` counts the rows under each node, and `people` the holders of each value."""
    hierarchy = column.hierarchy
    nodes = np.flatnonzero(released)
    rows: Counter[str | None] = Counter()
    runs: _Runs = {}
    for node, label in zip(nodes.tolist(), hierarchy.labels.gather(nodes), strict=True):
        rows[label] += int(released[node])
        if label not in (None, ANYTHING):
            runs.setdefault(label, []).append(hierarchy.leaves_under(node))
    leaves = hierarchy.leaves.to_list()
    runs = {
        label: under
        for label, under in sorted(runs.items())
        if any(leaves[run] != [label] for run in under)
    }
    dtype = column.distinct.values.dtype
    unit = None if code else unit_of(dtype)
    if unit is not None:
        numbers = parse_numbers(hierarchy.leaves, unit)
        grain = 1 if dtype.is_integer() or dtype == pl.Date else 0
        return ColumnMeanings(kind=unit, labels=_intervals(runs, numbers, unit), grain=grain)
    common = column.common_leaves(people, k)
    labels = {label: _members(label, under, leaves, common) for label, under in runs.items()}
    return ColumnMeanings(kind="category", labels=labels, categories=_categories(labels, rows))


def _intervals(runs: _Runs, numbers: Floats, unit: Unit) -> dict[str, Meaning]:
    """A band's own edges, if they hold its values. Otherwise round edges just outside them."""
    bands = [_BAND.fullmatch(label) for label in runs]
    edges = [edge for band in bands for edge in (band.groups() if band else (None, None))]
    stated = parse_numbers(pl.Series(edges, dtype=pl.String), unit).reshape(-1, 2).tolist()
    meanings = {}
    for (label, under), (low, high) in zip(runs.items(), stated, strict=True):
        values = np.concatenate([numbers[run] for run in under])
        least, most = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
        if not (low <= least and most < high):
            low, high = _around(least, most)
        known = math.isfinite(low) and math.isfinite(high)
        meanings[label] = Meaning(low=low, high=high) if known else Meaning(others=True)
    return meanings


def _around(least: float, most: float) -> tuple[float, float]:
    """Multiples of a round step that lie strictly outside, so that neither is an extreme."""
    half = most / 2 - least / 2 or abs(most) / 100 or 1
    if math.isnan(half):
        return half, half
    exponent = math.floor(math.log10(half))
    step = 10.0**exponent * max((one for one in (2, 5) if one * 10.0**exponent <= half), default=1)
    low, high = math.ceil(least / step - 1e-6) - 1, math.floor(most / step + 1e-6) + 1
    return round(low * step, -exponent), round(high * step, -exponent)


def _members(
    label: str, under: list[slice], leaves: list[str | None], common: NDArray[np.bool_]
) -> Meaning:
    places = sorted({place for run in under for place in range(run.start, run.stop)})
    prefix = label.rstrip(ANYTHING)
    if prefix not in ("", label) and all((leaves[at] or "").startswith(prefix) for at in places):
        return Meaning(prefix=prefix)
    named = sorted((leaves[at] for at in places if common[at]), key=lambda one: one or "")
    return Meaning(values=tuple(named), others=len(named) < len(places))


def _categories(labels: dict[str, Meaning], rows: Counter[str | None]) -> tuple[str | None, ...]:
    """Ranked by the released rows alone, so that the choice adds nothing to the release."""
    weight: dict[str | None, float] = {}
    for label, count in rows.items():
        meaning = labels.get(label or "")
        names = meaning.values if meaning and not meaning.prefix else [label] * (label != ANYTHING)
        for name in names:
            weight[name] = weight.get(name, 0) + count / len(names)
    commonest = sorted(weight, key=lambda name: (-weight[name], name or ""))[:MOST_CATEGORIES]
    return tuple(sorted(commonest, key=lambda name: name or ""))
