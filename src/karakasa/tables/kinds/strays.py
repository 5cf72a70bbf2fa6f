"""What is found among measurements: limits such as `<0.5`, units, and text that is no value."""

import polars as pl

from karakasa.tables.identifiers.headers import Header
from karakasa.tables.kinds import dates, numbers
from karakasa.tables.kinds.cells import Cells, plain, without_blanks
from karakasa.tables.table import Kind

_LIMIT = "^(?:[<>]=?|[≤≥≦≧]) ?(.+)$|^(.*[0-9]) ?(?:\\+|未満|以下|以上)$"
_UNIT = (
    "([0-9]) ?([kmμu]?g|[kcm]?m|[md]?l|lbs?|in|ft|mmhg|bpm|kcal|°[cf]|years?|yrs?|months?|weeks?"
    "|days?|hours?|min|[a-zμ]{1,4}/[a-zμ]{1,3}2?|歳|才|日|回)$"
)
# Codes such as V57 among 250 and 428, and the labels of a release such as [20, 30) and *.
_CODE_OR_LABEL = r"^[a-z]{1,3}[-./]?[0-9]|^[\[{].*[\])}]$|^\(.*[\])]$|\*$"
_FEWEST = 6  # a scale such as 0, 1, 2, 3, 4, 5+ has fewer numbers, and is a list of categories
_SAMPLE = 500


def are_limits(texts: pl.Series) -> pl.Series:
    """Which plain texts give a limit in place of a number."""
    return texts.str.contains(_LIMIT)


def have_unit(texts: pl.Series) -> bool:
    """Whether most of these plain texts name the same unit, as `70 kg` does."""
    return _in_usual_unit(texts).any()


def as_figures(texts: pl.Series) -> pl.Series:
    """Plain texts without their unit, and with each limit as the number that it names."""
    return _without_unit(texts.str.replace(_LIMIT, "${1}${2}"))


def measured(column: pl.Series) -> pl.Series:
    """The numbers in a column of measurements that was kept as text. Any other column as it is."""
    if column.dtype != pl.String:
        return column
    cells = Cells(column.to_frame("cell"), "cell")
    if usual_kind(cells) is not Kind.NUMBER:
        return column
    if are_codes_or_labels(misfits(cells, Kind.NUMBER)["text"]):
        return column
    return numbers.roughly(as_figures(plain(column))).alias(column.name)


def misfits(cells: Cells, kind: Kind) -> pl.DataFrame:
    """The `values` that cannot be read as this kind."""
    texts = cells.values["text"]
    if kind is Kind.NUMBER:
        return cells.values.filter(~numbers.look_like_numbers(as_figures(texts)))
    best = min(dates.parse(dates.from_digits(texts)).values(), key=pl.Series.null_count)
    return cells.values.filter(best.is_null())


def usual_kind(cells: Cells) -> Kind | None:
    """The kind of most of a column's different values, if they are measurements or dates."""
    sample = cells.first.unique() if cells.seldom_repeat else cells.distinct.head(_SAMPLE)
    if sample.str.contains(r"^\W*\d|\d\W+\d").sum() < _FEWEST:
        return None
    texts, header = without_blanks(sample)["text"], Header.of(cells.name)
    if _are_most(dates.look_like_dates(texts)):
        return Kind.DATE
    is_number = numbers.look_like_numbers(_without_unit(texts))
    is_coded = header.kind or header.says_id or numbers.are_codes(texts.filter(is_number))
    return Kind.NUMBER if _are_most(is_number) and not is_coded else None


def are_codes_or_labels(texts: pl.Series) -> bool:
    """Whether these misfits show that the numbers beside them are categories too."""
    return 2 * texts.str.contains(_CODE_OR_LABEL).sum() > len(texts)


def _without_unit(texts: pl.Series) -> pl.Series:
    return texts.str.replace(_UNIT, "${1}").zip_with(_in_usual_unit(texts), texts)


def _in_usual_unit(texts: pl.Series) -> pl.Series:
    """One `150 lb` among bare numbers, or among kilograms, is not."""
    units = texts.str.extract(_UNIT, 2).str.strip_suffix("s").alias("unit").to_frame()
    unit = pl.col("unit")
    return units.select(unit.is_not_null() & (2 * pl.len().over(unit) > pl.len())).to_series()


def _are_most(flags: pl.Series) -> bool:
    return flags.sum() >= max(_FEWEST, len(flags) * 2 / 3)
