"""Applying the preset to a table before it is grouped, and checking the table that results."""

import datetime
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import polars as pl

from karakasa.anonymity.generalization.meanings import Meanings
from karakasa.anonymity.safe_harbor import postcodes, times
from karakasa.anonymity.safe_harbor.kinds import DATES, KINDS, OTHER, letter_of, listed_kind
from karakasa.anonymity.safe_harbor.pools import Pool
from karakasa.errors import CheckFailedError
from karakasa.tables.identifiers import Finding, Identifier
from karakasa.tables.read import TableLike

_DATE_KINDS = (Identifier.DATE, Identifier.BIRTH_DATE)


@dataclass(frozen=True)
class Disposition:
    """One of the 18 kinds, and what became of each column of that kind."""

    letter: str
    kind: str
    columns: Mapping[str, str]


@dataclass(frozen=True)
class SafeHarbor:
    """The preset's result. `dropped` and `changed` explain columns in words that hold no value.

    `frame` has every source column, so the caller must still leave out those in `dropped`.
    """

    frame: pl.DataFrame = field(repr=False)
    dropped: Mapping[str, str]
    changed: Mapping[str, str]
    dispositions: tuple[Disposition, ...]
    pools: Mapping[str, Pool]
    postcodes: Collection[str]
    areas: frozenset[str]
    as_of: datetime.date

    def settle(self, released: pl.DataFrame) -> pl.DataFrame:
        """Open the end of each label that takes in a pooled value: `85-94` is untrue of 97."""
        return released.with_columns(
            pool.open_labels(released[name])
            for name, pool in self.pools.items()
            if name in released.columns and released[name].dtype == pl.String
        )

    def settle_meanings(self, meanings: Meanings | None) -> Meanings | None:
        """The manifest's account of the labels, under the names that `settle` gives them."""
        if meanings is None:
            return None
        return Meanings(
            columns={
                name: self.pools[name].open_meanings(column) if name in self.pools else column
                for name, column in meanings.columns.items()
            }
        )

    def check(self, released: pl.DataFrame) -> None:
        """Refuse a final table that shows anything the preset removes."""
        for column in released:
            if fault := self._fault(column):
                raise CheckFailedError(
                    f"The Safe Harbor check failed: {column.name!r} {fault}. Nothing was written.",
                    "Drop that column, or correct its hierarchy.",
                )

    def _fault(self, column: pl.Series) -> str | None:
        if column.name in self.dropped:
            return "should have been dropped"
        if column.dtype in (pl.Date, pl.Datetime, pl.Time):
            return "holds dates finer than a year"
        if column.name in self.pools and not self.pools[column.name].holds(column):
            return "tells apart ages over 89"
        if column.name in self.postcodes:
            runs = column.unique().cast(pl.String).str.extract_all("[0-9]{3,}")
            shown = {digits for found in runs.drop_nulls().to_list() for digits in found}
            if not shown <= self.areas | {postcodes.POOLED}:
                return "names an area of 20,000 people or fewer"
        return None


def apply(
    frame: pl.DataFrame,
    findings: Mapping[str, Finding | None],
    released: Collection[str],
    *,
    as_of: datetime.date | None = None,
    population: TableLike | None = None,
    reviewed: Collection[str] = (),
    pseudonym: str | None = None,
) -> SafeHarbor:
    """Remove or coarsen the 18 kinds of identifier in the `released` columns, whatever their role.

    `reviewed` columns are those that the user has judged not to be the identifier they look like.
    That never spares whole dates, ages or postcodes. `pseudonym` will become a random code.
    """
    as_of = as_of or datetime.date.today()
    areas = None if population is None else postcodes.populous_areas(population)
    kinds = {name: listed_kind(name) for name in frame.columns}
    kinds |= {name: finding.kind for name, finding in findings.items() if finding}
    years = {
        column.name: found
        for column in frame
        if (found := times.years_of(column, is_date=kinds[column.name] in _DATE_KINDS)) is not None
    }
    earliest = _reference_year(as_of, [years[name] for name in years if name in released])
    treatment = _Treatment(areas, years, Pool(earliest - times.POOLED_AGE, upward=False))

    outcomes: dict[str, dict[str, str]] = {letter: {} for letter in KINDS}
    for column in frame:
        name, kind = column.name, kinds[column.name]
        letter = _letter(column, kind, name in years)
        if name == pseudonym:
            outcomes[letter or OTHER][name] = "replaced by a random code"
        elif letter and name not in released:
            outcomes[letter][name] = "not released"
        elif letter:
            outcomes[letter][name] = treatment.treat(column, kind, letter, name in reviewed)

    return SafeHarbor(
        frame=frame.with_columns(treatment.columns),
        dropped=treatment.dropped,
        changed=treatment.changed,
        dispositions=tuple(Disposition(at, KINDS[at], outcomes[at]) for at in KINDS),
        pools=treatment.pools,
        postcodes=treatment.postcodes,
        areas=areas or frozenset(),
        as_of=as_of,
    )


def _reference_year(as_of: datetime.date, years: list[pl.Series]) -> int:
    """Ages are reckoned in this year: a later event beside a birth year would show an age too."""
    horizon = datetime.date.today().year + 1  # Later years are placeholders or expiry dates.
    latest = [column.filter(column <= horizon).max() for column in years]
    return max([as_of.year, *(year for year in latest if isinstance(year, int))])


def _letter(column: pl.Series, kind: Identifier | None, has_years: bool) -> str | None:
    if kind:
        return letter_of(column.name, kind)
    if has_years or times.age_limit(column.name) or times.tells_date(column):
        return DATES
    return None


@dataclass
class _Treatment:
    """Decides each released identifier column, and collects the decisions."""

    areas: frozenset[str] | None
    years: Mapping[str, pl.Series]
    old_years: Pool
    columns: list[pl.Series] = field(default_factory=list)
    dropped: dict[str, str] = field(default_factory=dict)
    changed: dict[str, str] = field(default_factory=dict)
    pools: dict[str, Pool] = field(default_factory=dict)
    postcodes: list[str] = field(default_factory=list)

    def treat(self, column: pl.Series, kind: Identifier | None, letter: str, reviewed: bool) -> str:
        """What was done to the column."""
        name = column.name
        if kind is Identifier.POSTCODE:
            return self._postcode(column)
        if name in self.years:
            words = f"year only; {self.old_years.edge} stands for that year or earlier"
            return self._pool(self.years[name].alias(name), self.old_years, words)
        if letter == DATES and (limit := times.age_limit(name)):
            if times.names_old_age(name, limit):
                return self._drop(name, "its header tells apart ages over 89")
            if times.too_large_for_age(column, limit):
                return self._drop(
                    name, "these ages are not years; put days or months in the header"
                )
            words = f"{limit} stands for 90 years or older"
            return self._pool(column, Pool(limit, upward=True), words)
        if reviewed and kind not in _DATE_KINDS and column.dtype != pl.Time:
            return "RELEASED, because the plan marks it as reviewed"
        if letter == DATES:
            return self._drop(name, "it tells a date, and cannot be cut to a year")
        return self._drop(name, f"Safe Harbor removes this kind of column ({kind})")

    def _postcode(self, column: pl.Series) -> str:
        if self.areas is None:
            return self._drop(column.name, "Safe Harbor needs a population table to keep postcodes")
        area = postcodes.areas(column)
        small = ~area.is_in(list(self.areas)).fill_null(False) & column.is_not_null()
        self.postcodes.append(column.name)
        words = "first three digits; 000 stands for small and unlisted areas"
        return self._change(area.set(small, postcodes.POOLED), words)

    def _pool(self, column: pl.Series, pool: Pool, words: str) -> str:
        self.pools[column.name] = pool
        return self._change(pool.apply(column), words)

    def _change(self, column: pl.Series, words: str) -> str:
        self.columns.append(column)
        self.changed[column.name] = words
        return words

    def _drop(self, name: str, reason: str) -> str:
        self.dropped[name] = reason
        return f"dropped: {reason}"
