"""Reading a delimited file with Polars, and proving from its bytes that nothing was lost.

The quoting and line endings are checked, and two things are counted:

- Separators. Polars refuses a row with too many fields. So if the file has exactly as many as full
  rows and the text cells account for, no row has too few.
- Fields that may start with `+`, or with `0` and another digit. If the text cells account for all
  of them, no number was a code such as 02138.
"""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from mmap import mmap
from pathlib import Path

import polars as pl

from karakasa.tables.body import Body, find_body
from karakasa.tables.kinds.numbers import EXACT_IN_FLOAT
from karakasa.tables.sources.census import (
    Census,
    code_starts,
    count_by_block,
    count_lines,
    start_of_records,
    take_census,
)
from karakasa.tables.sources.text import Delimited


def read_regular(
    source: Delimited, skip_lines: int, header: list[str], schema: Mapping[str, pl.DataType]
) -> Body | None:
    """The records, typed by `schema` if that is exact or else as text; None if irregular."""
    separator, text = source.separator, source.text
    if separator == " " or not separator.isascii():
        return None
    content = text.in_utf8()
    start = start_of_records(content, skip_lines)
    lines = None if start is None else count_lines(content, start)
    # Polars would fill a flood of empty lines out to the full width.
    if start is None or lines is None or lines * len(header) > len(content) + 1000:
        return None
    origin = content if isinstance(content, bytes) else Path(text.file).absolute()
    with ThreadPoolExecutor(1) as beside:
        counting = beside.submit(take_census, content, start, separator)
        typed = _parse(origin, skip_lines, separator, schema)
    if not (census := counting.result()):
        return None
    all_text = dict.fromkeys(schema, pl.String())
    for types in [schema] if schema == all_text else [schema, all_text]:
        rows = typed if types is schema else _parse(origin, skip_lines, separator, types)
        if rows is None:
            continue
        body = find_body(rows, header, foot_of=text.count_foot)
        if types == all_text or _numbers_are_exact(rows, body, census, separator):
            return body if _rows_are_full(rows, body, census, separator, content, start) else None
    return None


def _parse(
    origin: Path | bytes, skip_lines: int, separator: str, schema: Mapping[str, pl.DataType]
) -> pl.DataFrame | None:
    try:
        return pl.read_csv(
            origin,
            has_header=False,
            skip_lines=skip_lines,
            separator=separator,
            schema=schema,
            glob=False,
        )
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None


def _numbers_are_exact(rows: pl.DataFrame, body: Body, census: Census, separator: str) -> bool:
    if body.records.height < rows.height - body.foot_rows or not _only_blanks(rows, body):
        return False
    floats = rows.lazy().select((pl.col(pl.Float64).abs() < EXACT_IN_FLOAT).all()).collect()
    if not all(column.item() for column in floats):
        return False
    starts = code_starts(separator)
    texts = rows.select(pl.col(pl.String))
    # Text cannot hold more than the file does, so the likely columns are often proof enough.
    likely = texts.select(c.name for c in texts[:200] if c.str.contains("|".join(starts)).any())
    return _usual_code_starts(likely) == census.code_starts or any(
        sum(_occurrences(columns, start) for start in starts) == census.code_starts
        for columns in (likely, texts)
    )


def _usual_code_starts(texts: pl.DataFrame) -> int:
    """At most the true count, and much quicker: codes that start a cell, and hours as in 09:30."""
    leading = pl.all().is_between(pl.lit("00"), pl.lit("0:"), "left")  # ":" follows "9"
    stamps = [column.name for column in texts[:200] if column.str.contains("^.{10} 0").any()]
    hour = pl.col(stamps).cast(pl.Binary).bin.slice(len("2024-01-31"), 3)
    early = hour.is_between(pl.lit(b" 00"), pl.lit(b" 0:"), "left")
    counts = texts.lazy().select(leading.sum().name.prefix("leading"), early.sum())
    return sum(column.item() for column in counts.collect())


def _only_blanks(rows: pl.DataFrame, body: Body) -> bool:
    return all(column.is_null().all() for column in rows.tail(body.foot_rows))


def _rows_are_full(
    rows: pl.DataFrame,
    body: Body,
    census: Census,
    separator: str,
    content: mmap | bytes,
    start: int,
) -> bool:
    """Rows of the footer may be short, so their lines are left out of the count."""
    above = rows.head(rows.height - body.foot_rows)
    if not above.to_series(-1).has_nulls():  # as Polars would have padded a short row with
        return True
    foot = rows.tail(body.foot_rows).select(pl.col(pl.String))
    if any(column.str.contains("\n").any() for column in foot):
        return False
    end = len(content) - (content[-1:] == b"\n")
    for _ in range(body.foot_rows):
        end = content.rfind(b"\n", 0, end)
    between_cells = above.height * (rows.width - 1)
    surplus = sum(count_by_block(content, start, end, separator)) - between_cells
    if not census.quotes:
        return surplus == 0
    return _occurrences(above.select(pl.col(pl.String)), re.escape(separator)) == surplus


def _occurrences(texts: pl.DataFrame, pattern: str) -> int:
    counts = texts.select(pl.all().str.count_matches(pattern).cast(pl.Int64).sum())
    return sum(column.item() for column in counts)
