"""Which columns a linear model reads, and the coordinates of the rows that it learns from."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.meanings import ColumnMeanings
from karakasa.anonymity.release import ReleaseManifest
from karakasa.mining.features import (
    Category,
    Feature,
    Floats,
    Matrix,
    Number,
    as_text,
    mean_and_spread,
    numbers_or_days,
    significant,
    unit_of,
)
from karakasa.tables.identifiers import Finding, Identifier
from karakasa.tables.people import holders

# A model file mentions no value, and leans on no column, that fewer people than this stand behind.
FEWEST_HOLDERS = 3
MOST_VALUES = 200

# Whose each row is, as codes from 0, or None if every row is a different person.
Person: TypeAlias = NDArray[np.int32] | None


@dataclass(frozen=True)
class Term:
    """`place` gives the coordinates of training values, which are not always raw ones."""

    feature: Feature
    place: Callable[[pl.Series], Matrix]


def term_for(
    values: pl.Series, release: ReleaseManifest | None, finding: Finding | None, person: Person
) -> Term | str:
    """How a model reads this column, or the reason that it does not."""
    if release is not None and values.name in release.quasi:
        if release.labels is not None:
            return _generalized(values, release.labels.columns[values.name])
        movement = release.displacement.numbers.get(values.name) if release.displacement else None
        return _category(values, None, 1) if movement is None else _averaged(values, movement.scale)
    if finding is not None and finding.direct:
        return str(finding.kind)
    is_code = finding is not None and finding.kind is Identifier.POSTCODE
    if is_code or unit_of(values.dtype) is None:
        return _category(values, person, FEWEST_HOLDERS)
    if _too_few_differ(values, person):
        # A box that is ticked or left blank still tells something.
        ticked = min(values.null_count(), values.count()) >= FEWEST_HOLDERS
        return _category(values, person, FEWEST_HOLDERS) if ticked else "nearly constant"
    return _averaged(values)


def _too_few_differ(values: pl.Series, person: Person) -> bool:
    """Whether the column's mean and weight would tell of the few who differ from all the rest."""
    for sample in (values.head(1000), values):
        usual = sample.drop_nulls().mode().sort().head(1)
        differ = sample.is_in(usual.implode()).not_().arg_true().to_numpy()
        if len(differ if person is None else np.unique(person[differ])) >= FEWEST_HOLDERS:
            return False
    return True


def _averaged(values: pl.Series, scale: float | None = None) -> Term | str:
    """A number or date, scaled by its original spread."""
    centre, spread = mean_and_spread(numbers_or_days(values))
    scale = scale or significant(spread, 2)
    if not spread and not 0 < values.null_count() < len(values):
        return "constant"
    feature = Number(
        kind=unit_of(values.dtype) or "number",
        column=values.name,
        centre=significant(centre, 3, of=scale),
        scale=scale,
        blank=values.null_count() >= FEWEST_HOLDERS,
    )
    return Term(feature, feature.place)


def _category(values: pl.Series, person: Person, fewest: int) -> Term | str:
    held = holders(as_text(values), person).sort("people", "value", descending=[True, False])
    if held.height < 2:
        return "constant"
    common = held.filter(pl.col("people") >= fewest)["value"].head(MOST_VALUES)
    if common.is_empty():
        return "no value is common"
    # Where a release has shortened every postcode, raw ones must find their shortened form.
    all_cut = common.str.contains(r"^[^*]+\*+$").all()
    prefixes = {value: value.rstrip("*") for value in common.drop_nulls()} if all_cut else {}
    feature = Category(column=values.name, values=tuple(common), prefixes=prefixes)
    return Term(feature, feature.place)


def _generalized(values: pl.Series, meanings: ColumnMeanings) -> Term | str:
    """Train on what each label stands for on average; the feature itself reads raw values."""
    if values.n_unique() < 2:
        return "constant"
    if meanings.kind == "category":
        listed = meanings.categories
        prefixes = {
            label: meaning.prefix
            for label, meaning in meanings.labels.items()
            if meaning.prefix and label in listed
        }
        feature = Category(column=values.name, values=listed, prefixes=prefixes)
        return Term(feature, meanings.shares)

    centres, variances = meanings.numbers(values)
    if np.isnan(centres).all():
        return "constant"
    centre, between = mean_and_spread(centres)
    within = math.sqrt(np.nanmean(variances))
    scale = significant(math.hypot(between, within), 2) or 1.0
    centre = significant(centre, 3, of=scale)
    number = Number(kind=meanings.kind, column=values.name, centre=centre, scale=scale)

    def place(labels: pl.Series) -> Floats:
        return np.nan_to_num((meanings.numbers(labels)[0] - centre) / scale)[:, None]

    return Term(number, place)
