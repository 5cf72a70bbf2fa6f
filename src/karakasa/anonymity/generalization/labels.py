"""How values and labels are written.

    39, Male, 2020-01-05      the value itself; a blank stays blank
    [20, 30)                  from 20 up to, but not including, 30; also for dates and times
    021**                     a code that begins with 021
    {a | b | (blank)}         one of these
    (other)                   a value that no label of the column names; may be part of a set
    *                         anything, a blank included

Brackets keep a spreadsheet from reading `1-4` as a date, or `-5-0` as a formula.
"""

import json
from collections.abc import Iterable

import polars as pl

from karakasa.tables.table import fold

ANYTHING = "*"
OTHER = "(other)"
BLANK = "(blank)"


def plain(values: pl.Series) -> pl.Series:
    """`values` as whole numbers, doubles, dates, wall-clock times or text."""
    dtype = values.dtype
    if dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if dtype == pl.Datetime:
        return values.dt.replace_time_zone(None)
    if dtype.is_integer() or dtype.is_temporal():
        return values
    if not dtype.is_numeric():
        return values.cast(pl.String)
    if dtype != pl.Float64:  # by way of text, so that a single's 0.1 stays 0.1
        values = values.cast(pl.String).cast(pl.Float64)
    return values.set((values == 0).fill_null(False), 0.0)  # -0.0 is 0.0


def spell(values: pl.Series) -> pl.Series:
    """The text of `plain` values."""
    if values.dtype == pl.Datetime:
        return values.dt.to_string("%Y-%m-%d %H:%M:%S%.f")
    if values.dtype == pl.Time:
        return values.dt.to_string("%H:%M:%S%.f")
    text = values.cast(pl.String)
    return text.str.strip_suffix(".0") if values.dtype.is_float() else text


def exact_labels(texts: pl.Series) -> pl.Series:
    """Each value as its own label. One that could pass for a wider label becomes a set of one."""
    misleading = (texts.is_in([ANYTHING, OTHER]) | texts.str.starts_with("{")).arg_true()
    if misleading.is_empty():
        return texts
    return texts.clone().scatter(misleading, [set_label([one]) for one in texts[misleading]])


def band_label(low: str, high: str) -> str:
    return f"[{low}, {high})"


def prefix_labels(prefixes: pl.Series, hidden: int) -> pl.Series:
    return prefixes + ANYTHING * max(hidden, 1)


def set_label(members: Iterable[str | None], *, others: bool = False) -> str:
    """Members go in alphabetical order, which says nothing of how common each is."""
    names = [_member(one) for one in sorted(members, key=lambda one: (one is None, one))]
    if not names:
        return OTHER
    return "{" + " | ".join(names + [OTHER] * others) + "}"


def is_set(label: str | None) -> bool:
    return label is not None and label.startswith("{") and " | " in label


def lists(label: str, value: str | None) -> bool:
    """Whether a set's label has `value` among its members."""
    return f"| {fold(_member(value))} |" in f"| {fold(label[1:-1])} |"


def _member(value: str | None) -> str:
    if value is None:
        return BLANK
    if value in (BLANK, OTHER) or value != value.strip() or "|" in value or '"' in value:
        return json.dumps(value, ensure_ascii=False)
    return value
