"""What is found among measurements: limits such as `<0.5`, and text that is no value at all."""

import polars as pl

from karakasa.tables.identifiers.headers import Header
from karakasa.tables.kinds import dates, numbers
from karakasa.tables.kinds.cells import Cells, plain, without_blanks
from karakasa.tables.table import Kind

_LIMIT = "^(?:[<>]=?|[≤≥≦≧]) ?(.+)$|^(.*[0-9]) ?(?:\\+|未満|以下|以上)$"
# Codes such as V57 among 250 and 428, and the labels of a release such as [20, 30) and *.
_CODE_OR_LABEL = r"^[a-z]{1,3}[-./]?[0-9]|^[\[{].*[\])}]$|^\(.*[\])]$|\*$"
_FEWEST = 6  # a scale such as 0, 1, 2, 3, 4, 5+ has fewer numbers, and is a list of categories
_SAMPLE = 500


def are_limits(texts: pl.Series) -> pl.Series:
    """Which plain texts give a limit in place of a number."""
    return texts.str.contains(_LIMIT)


def at_limits(texts: pl.Series) -> pl.Series:
    """Plain texts, with each limit as the number that it names."""
    return texts.str.replace(_LIMIT, "${1}${2}")


def measured(column: pl.Series) -> pl.Series:
    """The numbers in a column of measurements that was kept as text. Any other column as it is."""
    if column.dtype != pl.String:
        return column
    cells = Cells(column.to_frame("cell"), "cell")
    if usual_kind(cells) is not Kind.NUMBER:
        return column
    if are_codes_or_labels(misfits(cells, Kind.NUMBER)["text"]):
        return column
    return numbers.roughly(at_limits(plain(column))).alias(column.name)


def misfits(cells: Cells, kind: Kind) -> pl.DataFrame:
    """The `values` that cannot be read as this kind."""
    texts = cells.values["text"]
    if kind is Kind.NUMBER:
        return cells.values.filter(~numbers.look_like_numbers(at_limits(texts)))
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
    is_number = numbers.look_like_numbers(texts)
    is_coded = header.kind or header.says_id or numbers.are_codes(texts.filter(is_number))
    return Kind.NUMBER if _are_most(is_number) and not is_coded else None


def are_codes_or_labels(texts: pl.Series) -> bool:
    """Whether these misfits show that the numbers beside them are categories too."""
    return 2 * texts.str.contains(_CODE_OR_LABEL).sum() > len(texts)


def _are_most(flags: pl.Series) -> bool:
    return flags.sum() >= max(_FEWEST, len(flags) * 2 / 3)
