"""Deciding each column's kind over all its rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from karakasa.errors import InputError
from karakasa.tables.identifiers.headers import Header
from karakasa.tables.kinds import dates, numbers, strays, times
from karakasa.tables.kinds.cells import Cells, Reading, plain
from karakasa.tables.kinds.clean import read_if_clean
from karakasa.tables.kinds.labels import read_labels
from karakasa.tables.source import Stray
from karakasa.tables.table import Kind, fold
from karakasa.threads import in_threads
from karakasa.wording import counted

_ASK = {
    Kind.NUMBER: (
        "numbers such as 1,234 or 1.234, where the mark may be decimal or part thousands",
        "Say which with --decimal point or --decimal comma (in Python, TableFile(decimal=...)).",
    ),
    Kind.DATE: (
        "only dates such as 03/04/2014, whose day and month cannot be told apart",
        "Give the order with --dates dmy, mdy or ymd (in Python, TableFile(dates=...)).",
    ),
}
_CONVENTIONS = {
    "point": "with a decimal point",
    "comma": "with a decimal comma",
    "dmy": "as day, month, year",
    "mdy": "as month, day, year",
    "ymd": "as year, month, day",
}
_MANY_ROWS = 20_000  # below this, starting threads costs more than it saves


@dataclass(frozen=True)
class Hints:
    """What is known about a table apart from its cells."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)  # by folded name; set by the caller
    chosen: frozenset[str] = frozenset()  # the decimal mark and date order that the user gave
    separator: str | None = None  # of a delimited file
    stray: Stray | None = None  # what the user said of other text among numbers or dates
    may_ask: bool = False  # whether such text is an error, if they said nothing
    unchanged: frozenset[str] = frozenset()  # folded names of columns that must keep such text
    is_typed: bool = False  # so that text is text, unless strays explain why it was not typed

    def keeps_text(self, column: str) -> bool:
        """Whether strays make this column text, in place of becoming numbers and blanks."""
        return self.stray == "text" or fold(column) in self.unchanged


@dataclass(frozen=True)
class Candidates:
    """A column's `values` under each convention that fits them all."""

    kind: Kind
    spellings: pl.Series
    by_convention: dict[str, pl.Series]
    notes: tuple[str, ...] = ()


def decide(
    table: pl.DataFrame, hints: Hints, cells_of: Callable[[pl.DataFrame, str], Cells] = Cells
) -> dict[str, Reading]:
    """A reading for each text column. Columns that are numbers already are left alone."""
    schema = table.collect_schema()
    columns = [cells_of(table, name) for name, dtype in schema.items() if dtype == pl.String]
    is_small = table.height < _MANY_ROWS
    found = list((map if is_small else in_threads)(partial(_examine, hints=hints), columns))
    # A column that fits one convention only shows how the whole file was written.
    shown = {"point"} if pl.Float64 in schema.values() else set()
    for each in found:
        if isinstance(each, Reading):
            shown |= {each.shows} if each.shows else set()
        elif len(each.by_convention) == 1:
            shown |= set(each.by_convention)
    return {
        cells.name: each if isinstance(each, Reading) else _settle(cells, each, hints, shown)
        for cells, each in zip(columns, found, strict=True)
    }


def conversions(readings: Mapping[str, Reading]) -> list[pl.Expr]:
    """The expressions that apply `readings`, for `with_columns`."""
    return [reading.convert(pl.col(name)).alias(name) for name, reading in readings.items()]


def refuse_infinity(column: str, row: int) -> InputError:
    """The error for an infinite number."""
    return InputError(
        f"Column {column!r} has an infinite number in data row {row:,}.",
        "Replace it with a number, or leave the cell empty.",
    )


def _examine(cells: Cells, hints: Hints) -> Reading | Candidates:
    found = _as_values(cells, hints)
    if isinstance(found, Candidates) and fold(cells.name) not in hints.kinds:
        # Words such as pending and cancelled are categories where they are most of what is said.
        reasons = cells.reasons
        if reasons and (reasons >= len(found.spellings) or hints.keeps_text(cells.name)):
            found = None
    return found or read_labels(cells, escaped=hints.separator is not None)


def _as_values(cells: Cells, hints: Hints) -> Reading | Candidates | None:
    """The ways to read a column as numbers, dates or times, or None if it holds categories."""
    wanted = hints.kinds.get(fold(cells.name))
    if wanted is Kind.CATEGORY or (cells.hold_codes and not wanted):
        return None
    if (wanted or not hints.is_typed) and (found := _as_one_kind(cells, wanted)):
        return found
    kind = wanted or strays.usual_kind(cells)
    return _despite_strays(cells, kind, hints, insist=bool(wanted)) if kind else None


def _as_one_kind(cells: Cells, wanted: Kind | None) -> Reading | Candidates | None:
    if cells.hold_words:
        return None
    found: Reading | Candidates | None = read_if_clean(cells, wanted)
    if wanted is not Kind.NUMBER:
        found = found or _as_dates(cells, insist=bool(wanted)) or _as_times(cells)
    if wanted is not Kind.DATE:
        found = found or _as_numbers(cells, insist=bool(wanted))
    return found


def _despite_strays(cells: Cells, kind: Kind, hints: Hints, *, insist: bool) -> Candidates | None:
    """Read measurements or dates that have limits or other text among them, or say why not."""
    name, misfits = cells.name, strays.misfits(cells, kind)
    limits = cells.values.filter(strays.are_limits(cells.values["text"]))["cell"]
    limits = limits.filter(~limits.is_in(misfits["cell"].implode()))
    if not insist:
        has_strays = len(misfits) or len(limits) or strays.have_unit(cells.values["text"])
        if has_strays and hints.keeps_text(name):
            return None
        if not (has_strays or _blank_note(cells)) or strays.are_codes_or_labels(misfits["text"]):
            return None
    notes = []
    if len(limits):
        rows = counted(cells.count(limits), "row")
        notes.append(f"Column {name!r}: read a limit such as <5 as its number in {rows}.")
    if len(misfits):
        if hints.stray != "blank":
            if insist or hints.may_ask:
                raise _refuse_strays(cells, kind, misfits["cell"], insist=insist)
            return None
        cells = cells.without(misfits["cell"])
    if kind is Kind.DATE:
        found = _as_dates(cells, insist=insist)
    else:
        found = _as_numbers(cells, insist=insist, has_strays=True)
    if not found and insist:
        raise InputError(
            f"Column {name!r} must hold {kind}s, but its cells mix forms or have too many digits.",
            "Write them all in one way.",
        )
    return found and replace(found, notes=(*found.notes, *notes))


def _refuse_strays(cells: Cells, kind: Kind, misfits: pl.Series, *, insist: bool) -> InputError:
    more = cells.count(misfits) - 1
    fault = f"data row {cells.first_row(misfits):,} is not a {kind}"
    fault += f", nor {'is' if more == 1 else 'are'} {more:,} more" if more else ""
    as_text = "" if insist else ", or --stray text to read the column as categories"
    return InputError(
        f"Column {cells.name!r} {'must hold' if insist else 'holds'} {kind}s, but {fault}.",
        f"Correct each such cell, or give --stray blank to read them as blanks{as_text} (in "
        "Python, TableFile(stray=...), or give the column the type that you mean).",
    )


def _as_numbers(cells: Cells, *, insist: bool, has_strays: bool = False) -> Candidates | None:
    if not (has_strays or numbers.look_like_numbers(cells.glimpse).all()):
        return None
    if not insist and numbers.are_codes(cells.glimpse):
        return None
    texts = strays.as_figures(cells.values["text"]) if has_strays else cells.values["text"]
    if not insist and (numbers.are_codes(texts) or texts.str.contains(numbers.INFINITY).all()):
        return None
    by_mark = numbers.parse(texts)
    for values in by_mark.values():
        if values.dtype.is_float() and values.is_infinite().any():
            infinite = cells.values["cell"].filter(values.is_infinite())
            raise refuse_infinity(cells.name, cells.first_row(infinite))
    has_unit = texts.str.contains("[$€£¥₹₩%円]").any() or (
        has_strays and strays.have_unit(cells.values["text"])
    )
    notes = (f"Column {cells.name!r}: read as numbers, without the unit.",) if has_unit else ()
    return Candidates(Kind.NUMBER, cells.values["cell"], by_mark, notes) if by_mark else None


def _as_dates(cells: Cells, *, insist: bool) -> Candidates | None:
    may_be_digits = insist or Header.of(cells.name).says_date
    others = cells.glimpse
    if may_be_digits:
        others = others.filter(~others.str.contains(f"^[0-9]+$|{dates.SERIAL}"))
    if not dates.look_like_dates(others).all():
        return None
    texts = dates.from_digits(cells.values["text"]) if may_be_digits else cells.values["text"]
    if texts.is_empty() and not insist:
        return None
    by_order = {order: days for order, days in dates.parse(texts).items() if not days.has_nulls()}
    notes: tuple[str, ...] = ()
    if cells.values["text"].str.contains(dates.SERIAL).any():
        notes = (f"Column {cells.name!r}: read a spreadsheet's day numbers as dates.",)
    elif dates.have_short_years(texts):
        notes = (f"Column {cells.name!r}: two-digit years were put in the last hundred years.",)
    return Candidates(Kind.DATE, cells.values["cell"], by_order, notes) if by_order else None


def _as_times(cells: Cells) -> Candidates | None:
    if not times.look_like_times(cells.glimpse).all() or cells.values.is_empty():
        return None
    values = times.parse(cells.values["text"])
    return None if values is None else Candidates(Kind.DATE, cells.values["cell"], {"": values})


def _settle(cells: Cells, found: Candidates, hints: Hints, shown: set[str]) -> Reading:
    """Choose among the conventions that fit, if they disagree."""
    notes = found.notes + _blank_note(cells)
    values, *others = found.by_convention.values()
    if not all(values.equals(other) for other in others):
        convention = _choose_convention(cells.name, found, hints, shown)
        values = found.by_convention[convention]
        if convention != "point" or found.spellings.str.contains(",").any():
            notes += (f"Column {cells.name!r}: read {_CONVENTIONS[convention]}.",)
    return Reading(
        lambda cell: cell.replace_strict(
            found.spellings, values, default=None, return_dtype=values.dtype
        ),
        notes,
    )


def _choose_convention(name: str, found: Candidates, hints: Hints, shown: set[str]) -> str:
    """One of several conventions that fit and disagree. Other columns have `shown` theirs."""
    has_commas = found.spellings.str.contains("[,，]").any()
    if found.kind is Kind.NUMBER and not has_commas and hints.separator is None:
        return "point"  # a workbook or JSON stores its numbers so, whatever it shows
    usual = hints.separator == "," or (hints.separator != ";" and not has_commas)
    for evidence in (hints.chosen, shown, {"point"} if usual else set()):
        if len(agreed := found.by_convention.keys() & evidence) == 1:
            return agreed.pop()
    what, next_step = _ASK[found.kind]
    raise InputError(f"Column {name!r} holds {what}.", next_step)


def _blank_note(cells: Cells) -> tuple[str, ...]:
    """Say how many words were read as blanks, among numbers or dates."""
    if len(cells.values) == len(cells.distinct):
        return ()
    count = cells.count(cells.blanks.filter(plain(cells.blanks) != ""))
    note = f"Column {cells.name!r}: read text such as n/a as a blank in {counted(count, 'row')}."
    return (note,) if count else ()
