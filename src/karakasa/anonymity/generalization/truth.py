"""Whether labels are true of their rows, judged from their text alone.

This is the checker's side, so it shares nothing with the code that makes labels but the reader
of hierarchy files.
"""

import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.generalization.files import read_hierarchy
from karakasa.files import PathLike
from karakasa.tables.table import fold

_BAND = re.compile(r"\[([^,]+), ([^,]+)\)")
_MEMBER = re.compile(r'(?:^| \| )("(?:[^"\\]|\\.)*"|[^|]*[^|\s])')


def untrue_rows(
    original: pl.DataFrame, labels: pl.DataFrame, hierarchies: Mapping[str, PathLike] | None = None
) -> int:
    """How many rows of `labels` say something false of the same row of `original`.

    In a column with a hierarchy file, a label is true if the file lists it for the value.
    """
    true = np.ones(labels.height, np.bool_)
    for column in labels:
        values = original[column.name]
        if hierarchies and column.name in hierarchies:
            true &= _listed(column, values, hierarchies[column.name])
        else:
            true &= _covers(column, values)
    return int(np.count_nonzero(~true))


def named_values(labels: pl.Series, values: pl.Series, *, given: bool = False) -> pl.Series:
    """Those of a column's true values that its labels spell out, alone or in a set.

    Of the labels in a `given` hierarchy only sets are read: a lone word may name a wider class.
    """
    labels = labels.unique()
    if given:
        labels = labels.filter(labels.str.contains(" | ", literal=True))
    named = set().union(*(_members(label)[0] for label in labels))
    different = values.drop_nulls().unique()
    texts = _texts(_comparable(different))
    if values.dtype == pl.String:
        texts = pl.Series([fold(text) for text in texts], dtype=pl.String)
    return different.filter(texts.is_in(pl.Series(list(named), dtype=pl.String).implode()))


def _covers(labels: pl.Series, values: pl.Series) -> NDArray[np.bool_]:
    """Whether each label contains the value in the same row."""
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return _within(labels, _comparable(values))
    return _among(labels, values.cast(pl.String))


def _within(labels: pl.Series, values: pl.Series) -> NDArray[np.bool_]:
    """A band holds all of its rows if it holds the least and the greatest: a quick test."""
    read = _moment if values.dtype.is_temporal() else _number
    texts, different = _texts(values), labels.drop_nulls().unique()
    if different.str.contains(r"^\{|^\(other\)$|[^*]\*+$").any():  # codes, typed as numbers
        return _among(labels, texts)
    tests = {label: _interval(label, read) for label in different}

    def holds(label: str | None, text: str | None) -> bool:
        if label is None or text is None or label == "*":
            return label in (text, "*")
        return tests[label](read(text))

    rows = pl.DataFrame({"label": labels, "value": values, "text": texts})
    ends = rows.group_by("label").agg(
        least=pl.col("text").get(pl.col("value").arg_min()),
        most=pl.col("text").get(pl.col("value").arg_max()),
        blank=pl.col("value").has_nulls(),
    )
    if all(
        holds(label, least) and holds(label, most) and (not blank or holds(label, None))
        for label, least, most, blank in ends.iter_rows()
    ):
        return np.ones(len(labels), np.bool_)
    return _by_pair(labels, texts, holds)


def _interval(label: str, read: Callable[[str], Any]) -> Callable[[Any], bool]:
    band = _BAND.fullmatch(label)
    low, high = (read(edge) for edge in (band.groups() if band else (label, label)))
    if low is None or high is None:
        return lambda _value: False
    return lambda value: bool(low <= value < high if band else value == low)


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return None if number.is_nan() else number


def _moment(text: str) -> tuple[Decimal, ...] | None:
    """Year, month, day, hour, minute and second, which compare in that order."""
    found = re.fullmatch(r"(?:(\d+)-(\d\d)-(\d\d))?[ T]?(?:(\d\d):(\d\d):(\d\d(?:\.\d+)?))?", text)
    return tuple(Decimal(part or 0) for part in found.groups()) if found and text else None


def _among(labels: pl.Series, texts: pl.Series) -> NDArray[np.bool_]:
    members = {label: _members(label) for label in labels.unique()}
    named = set().union(*(names for names, _ in members.values()))

    def holds(label: str | None, text: str | None) -> bool:
        value = None if text is None else fold(text)
        names, others = members[label]
        if value in names or (others and value not in named):
            return True
        prefix = (label or "").rstrip("*")
        return label not in (None, prefix) and (value or "").startswith(fold(prefix))

    wider = labels.str.contains(r"^\{|^\(other\)$").fill_null(False)
    plainly = labels.eq_missing("*") | (labels.eq_missing(texts) & ~wider)
    true = plainly.to_numpy().copy()
    true[~true] = _by_pair(labels.filter(~plainly), texts.filter(~plainly), holds)
    return true


def _members(label: str | None) -> tuple[set[str | None], bool]:
    """The values that a label names, and whether it also stands for those that none names."""
    if label is None or label == "*":
        return set() if label else {None}, False
    if label != "(other)" and not (label.startswith("{") and label.endswith("}")):
        return {fold(label)}, False
    words = [label] if label == "(other)" else _MEMBER.findall(label[1:-1])
    names = {
        None if word == "(blank)" else fold(_unquote(word)) for word in words if word != "(other)"
    }
    return names, "(other)" in words


def _unquote(word: str) -> str:
    try:
        return str(json.loads(word)) if word.startswith('"') else word
    except ValueError:
        return word


def _listed(labels: pl.Series, values: pl.Series, path: PathLike) -> NDArray[np.bool_]:
    """Whether each label is on its value's line of the file, or else is true as it stands."""
    lines = read_hierarchy(path, values.dtype)
    values = _comparable(values)
    read = _moment if values.dtype.is_temporal() else _number if values.dtype.is_numeric() else fold
    listed: dict[object, set[str | None]] = {}
    for text, line in zip(_texts(_comparable(lines.to_series())), lines.iter_rows(), strict=True):
        listed.setdefault(text and read(text), set()).update(line[1:])
    true = _by_pair(
        labels, _texts(values), lambda label, text: label in listed.get(text and read(text), ())
    )
    true[~true] = _covers(labels.filter(~true), values.filter(~true))
    return true


def _comparable(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Datetime:
        return values.dt.replace_time_zone(None)
    return values.dt.total_microseconds() / 1e6 if values.dtype == pl.Duration else values


def _texts(values: pl.Series) -> pl.Series:
    texts = values.dt.to_string("%T%.f") if values.dtype == pl.Time else values.cast(pl.String)
    return texts.str.strip_suffix(".0") if values.dtype.is_float() else texts


def _by_pair(
    labels: pl.Series, texts: pl.Series, holds: Callable[[str | None, str | None], bool]
) -> NDArray[np.bool_]:
    """Ask `holds` once for each different pair."""
    rows = pl.DataFrame({"label": labels, "text": texts})
    pairs = rows.unique()
    verdicts = pairs.with_columns(
        true=pl.Series([holds(*pair) for pair in pairs.iter_rows()], dtype=pl.Boolean)
    )
    joined = rows.join(
        verdicts, on=rows.columns, how="left", nulls_equal=True, maintain_order="left"
    )
    return joined["true"].to_numpy().copy()
