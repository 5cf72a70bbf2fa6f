"""`karakasa.mine`: cross-tables, statistics, rules and clusters.

`data` is a table, a path (with any manifest beside it), a `Release` or a `NoisyTable`. Without
`columns` or `schema`, every column that identifies nobody is used.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np
import polars as pl

from karakasa.analysis.mined_tables import MinedTable
from karakasa.errors import InputError, refuse_options
from karakasa.files import PathLike
from karakasa.mining import baskets as basket_forms
from karakasa.mining.apriori import Items, RuleOptions, find_rules
from karakasa.mining.crosstab import CrossTable, count_cells, cross_table
from karakasa.mining.item_counts import CountingItemsets, ItemRows, ItemsetCounts
from karakasa.mining.kmeans import Clusters, find_clusters
from karakasa.mining.moments import Statistics, check_width, moments, summarise
from karakasa.mining.rules import RuleSet
from karakasa.mining.tree_counts import People
from karakasa.mining.tree_growing import MIN_LEAF
from karakasa.noise.corrected import CorrectedItemsets, corrected_statistics, corrected_table
from karakasa.tables.encoding import encode
from karakasa.tables.people import person_codes
from karakasa.tables.read import TableLike, read_rows
from karakasa.tables.schema import MAX_CODES, Numbers, Schema, SchemaLike
from karakasa.tables.table import Names

DEFAULT_BINS = 4
# A numeric column with no more values than this is counted value by value.
FEW_VALUES = 12
_MOST_UNNAMED = 3


def table(
    data: TableLike,
    columns: Names = None,
    *,
    schema: SchemaLike | None = None,
    bins: int | None = None,
) -> CrossTable:
    """Count each combination of values. Two columns get a test, and a 2 x 2 table its ratios."""
    mined = MinedTable.open(data, schema)
    names = mined.choose(columns)
    if columns is None and len(names) > _MOST_UNNAMED:
        raise InputError(
            f"There are {len(names)} columns to cross.", "Name two or three with --columns."
        )
    declared = _in_bins(mined, names, bins, schema)
    if mined.has_noise(names):
        found = corrected_table(mined.channels(declared))
    else:
        found = cross_table(declared, count_cells(encode(mined.table, declared)))
    return replace(found, notes=tuple(mined.notes))


def stats(
    data: TableLike, columns: Names = None, *, schema: SchemaLike | None = None
) -> Statistics:
    """Means, variances and correlations of numeric columns, with 95% intervals."""
    mined = MinedTable.open(data, schema)
    names = [
        name for name in mined.choose(columns) if columns is not None or mined.is_numeric(name)
    ]
    check_width(len(names))
    if mined.noisy and mined.has_noise(names):
        mined.notes.append("Corrected for the noise that the manifest describes.")
        return replace(corrected_statistics(mined.noisy, names), notes=tuple(mined.notes))
    mined.draw_values(names)
    values = np.stack([mined.numbers(name) for name in names])
    origins = np.nansum(values, axis=1) / (~np.isnan(values)).sum(axis=1).clip(min=1)
    sums = moments((values - origins[:, None]).T)
    if any(lost := [mined.lost_variance(name) for name in names]):
        sums[2] += sums[0] * np.array(lost)[:, None]
        mined.notes.append(
            "Variances include the spread within the release's groups. Correlations take that "
            "spread as uncorrelated, and intervals cover sampling only."
        )
    return replace(summarise(names, sums, origins=origins), notes=tuple(mined.notes))


def rules(
    data: TableLike | Iterable[Iterable[object]],
    columns: Names = None,
    *,
    schema: SchemaLike | None = None,
    bins: int | None = None,
    support: float = RuleOptions.support,
    confidence: float = RuleOptions.confidence,
    max_size: int = RuleOptions.max_size,
    items: str | None = None,
    basket: str | None = None,
    baskets: bool = False,
) -> RuleSet:
    """Frequent itemsets and association rules, of a table or of baskets.

    Baskets are a list of lists; a file with one a line (`baskets=True`); a table of 0/1 columns;
    or a table whose column `items` has a list in each cell or, with `basket`, one item a row.
    """
    options = RuleOptions(support, confidence, max_size)
    of_tables = {"columns": columns, "schema": schema, "bins": bins}
    counts: ItemsetCounts
    mined = None
    if baskets or _is_lists(data):
        refuse_options("baskets given line by line", items=items, basket=basket, **of_tables)
        named, counts = basket_forms.from_lists(_lines(data))
    elif items is not None or basket is not None:
        refuse_options("--items", **of_tables)
        mined = MinedTable.open(data, None)
        named, counts = _from_columns(mined, items, basket)
    else:
        mined = MinedTable.open(data, schema)
        named, counts = _from_table(mined, columns, bins, schema)
    found = find_rules(named, options, CountingItemsets(counts, options))
    safe_support = partial(_safe_support, mined, basket, counts.rows)
    return replace(found, notes=tuple(mined.notes if mined else ()), safe_support=safe_support)


def clusters(
    data: TableLike,
    columns: Names = None,
    *,
    schema: SchemaLike | None = None,
    k: int = 3,
    seed: int = 0,
) -> Clusters:
    """`k` clusters by k-means, on columns scaled to weigh the same."""
    mined = MinedTable.open(data, schema)
    names = mined.choose(columns)
    _refuse_noise(mined, names, "Clusters")
    mined.note_release(names)
    mined.draw_values(names)
    found = find_clusters(mined.table, mined.declare(names, bins=1), k, seed)
    return replace(found, notes=tuple(mined.notes))


def _in_bins(
    mined: MinedTable, names: list[str], bins: int | None, schema: SchemaLike | None
) -> Schema:
    if schema is not None or mined.has_noise(names):
        refuse_options("columns whose bins a schema declares", bins=bins)
    if bins is not None and not 1 <= bins <= MAX_CODES:
        raise InputError(f"--bins must be 1 to {MAX_CODES:,}, not {bins}.")
    mined.note_release(names)
    mined.draw_values(names, declared_only=True)
    return mined.declare(names, bins=bins or DEFAULT_BINS, few=bins or FEW_VALUES)


def _from_table(
    mined: MinedTable, columns: Names, bins: int | None, schema: SchemaLike | None
) -> tuple[Items, ItemsetCounts]:
    names = mined.choose(columns)
    found = (basket_forms.as_flags(mined.table.frame[name]) for name in names)
    flags = list(takewhile(lambda column: column is not None, found))
    if schema is None and not mined.noisy and len(flags) == len(names):
        refuse_options("0/1 columns", bins=bins)
        mined.notes.append("Every column is 0/1, so each is an item that a row holds or lacks.")
        return basket_forms.from_flags(pl.DataFrame(flags))
    declared = _in_bins(mined, names, bins, schema)
    if any(
        isinstance(c, Numbers) and not mined.is_declared(n) for n, c in declared.columns.items()
    ):
        people = None
        with suppress(InputError):  # then no rule is shareable
            people = _people(mined, None)
        declared = mined.hide_rare(declared, people, MIN_LEAF, categories=False)
    if mined.has_noise(names):
        counts = CorrectedItemsets(mined.channels(declared))
        mined.notes.append(
            "Itemsets that the noise could explain are left out. Each interval is for one rule "
            "alone, so expect the best of many to be overstated."
        )
        return Items.of(declared), counts
    return Items.of(declared), ItemRows.of(encode(mined.table, declared))


def _from_columns(mined: MinedTable, items: str | None, basket: str | None) -> basket_forms.Baskets:
    if items is None:
        raise InputError("--basket needs --items too.", "Name the column that holds the items.")
    names = [mined.table.find(name) for name in (items, basket) if name is not None]
    _refuse_noise(mined, names, "Baskets")
    frame = mined.table.frame
    return basket_forms.from_columns(frame[names[0]], None if basket is None else frame[names[1]])


def _safe_support(mined: MinedTable | None, basket: str | None, rows: int) -> float:
    """The share that is one row more than any `MIN_LEAF` - 1 people have together."""
    people = None if mined is None else _people(mined, basket and mined.table.find(basket))
    rows_each = np.ones(MIN_LEAF) if people is None else np.sort(np.bincount(people))
    return float(rows_each[1 - MIN_LEAF :].sum() + 1) / max(rows, 1)


def _people(mined: MinedTable, basket: str | None) -> People:
    """Whose each row is, or each basket."""
    try:
        people = person_codes(mined.table.frame, mined.person_key(besides=basket))
    except InputError as doubt:
        raise InputError(doubt.cause, "Leave only one of them in the table.") from None
    if people is None or basket is None:
        return people
    return people.compress(mined.table.frame[basket].is_first_distinct().to_numpy())


def _is_lists(data: object) -> bool:
    return isinstance(data, list | tuple) and all(isinstance(x, list | tuple | set) for x in data)


def _lines(data: PathLike | Iterable[Iterable[object]]) -> Iterable[Iterable[object]]:
    if isinstance(data, str | os.PathLike):
        return read_rows(data)
    if not _is_lists(data):
        raise InputError("`baskets=True` is for a file.", "Leave it out for a table.")
    return data


def _refuse_noise(mined: MinedTable, names: list[str], what: str) -> None:
    if mined.has_noise(names):
        raise InputError(
            f"{what} need each row's true values, which the noise hides.",
            "Use `mine table`, `mine rules --columns` or a tree, which correct for it.",
        )
