"""Finding the columns that tell a date or an age."""

import math
import re

import polars as pl

from karakasa.tables.identifiers.headers import Header

POOLED_AGE = 90
LONGEST_LIFE = 1.4  # times the pooled age
FIRST_YEAR, LAST_YEAR = 1800, 2200

_AGE = re.compile(
    r"(?<![a-z])((patient|pt|mother|father)?age(s|d|grp|group|cat|band|yrs?|years?|dx|at[a-z]+)?"
    r"|years old)(?![a-z])|年齢|[歳才]"
)
_AGE_UNITS = {"months?|mos?|月齢": 12, "weeks?|wks?|週齢": 365.25 / 7, "days?|日齢": 365.25}
_YEAR = re.compile(r"(?<![a-z])((birth)?(year|yr)|yo[bd]|birth decade)(?![a-z])|年$|年度|生年")
_PART_OF_DATE = re.compile(
    r"(?<![a-z])((birth|year)?month|week|weekday|day|quarter|yyyymm|dow|hour)(?![a-z])|[月週]$|曜日"
)
_RATE = re.compile(r"(?<![a-z])(per|each)(?![a-z])")
_RATE_OR_SPAN = re.compile(r"(?<![a-z])(per|a|each|count|within|since|[0-9]+)(?![a-z])|[ヶかカ]月")
_DATE_AS_NUMBER = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])$"
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WRITTEN_DATE = (
    r"(?i)\b(19|20)\d\d([-/](0[1-9]|1[0-2])\b|[-/.]\d\d?[-/.]\d\d?|[- ]?[qw]\d)"
    r"|\b\d\d?(/\d\d?/(19|20)?|[-.]\d\d?[-.](19|20))\d\d\b|\b\d\d?/(19|20)\d\d\b|[年月]\d\d?[月日]"
    rf"|\b{_MONTH}[ .,-]+(\d\d?(st|nd|rd|th)?[ ,-]+)?(19|20)\d\d\b|\b\d\d?[ -]{_MONTH}[ -]\d\d\b"
)


def age_limit(column: str) -> int | None:
    """Ninety years in the unit of this column, or None if its header does not name an age."""
    words = Header.of(column).words
    if not (_AGE.search(words) or words.endswith("齢")):
        return None
    for unit, in_a_year in _AGE_UNITS.items():
        if re.search(rf"(?<![a-z])({unit})(?![a-z])", words):
            return math.floor(POOLED_AGE * in_a_year)
    return POOLED_AGE


def names_old_age(column: str, limit: int) -> bool:
    """Whether the header itself tells pooled ages apart, as the flag `age_over_95` does."""
    numbers = re.findall(r"[0-9]+", Header.of(column).words)
    return any(limit < int(number) <= LONGEST_LIFE * limit for number in numbers)


def too_large_for_age(column: pl.Series, limit: int) -> bool:
    """Whether most values lie beyond any life, so that the header must lack their unit."""
    return column.dtype.is_numeric() and (column > LONGEST_LIFE * limit).sum() > column.count() / 2


def years_of(column: pl.Series, *, is_date: bool) -> pl.Series | None:
    """The year of each cell, if the column holds dates, years or numbers such as 20240131."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.year()
    words = Header.of(column.name).words
    if not column.dtype.is_numeric():
        return None
    is_date = is_date or _spells_dates(column)
    if not (is_date or (_YEAR.search(words) and not _RATE.search(words))):
        return None
    for digits_after in (0, 2, 4) if is_date else (0,):
        years = (column.cast(pl.Float64) // 10**digits_after).cast(pl.Int64, strict=False)
        plausible = years.is_between(FIRST_YEAR, LAST_YEAR)
        # A few cells may hold 0 or 9999 for "unknown".
        if plausible.sum() > plausible.count() / 2:
            return years.set(~plausible.fill_null(False), None).cast(pl.Int32)
    return None


def _spells_dates(numbers: pl.Series) -> bool:
    """Whether nearly all read like 20240131, which amounts of that size seldom do."""
    digits = numbers.cast(pl.String).str.strip_suffix(".0")
    return digits.str.contains(_DATE_AS_NUMBER).sum() > 0.9 * digits.count()


def tells_date(column: pl.Series) -> bool:
    """Whether a column that is not whole dates or years still gives a day, month or birth year."""
    words = Header.of(column.name).words
    if column.dtype == pl.Time or (_PART_OF_DATE.search(words) and not _RATE_OR_SPAN.search(words)):
        return True
    if _YEAR.search(words) and re.search("birth|born|yob|生", words):
        return True
    if column.dtype != pl.String:
        return False
    if Header.of(column.name).says_date:
        return True
    return bool(column.unique().str.normalize("NFKC").str.contains(_WRITTEN_DATE).any())
