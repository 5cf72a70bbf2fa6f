"""`Counting`, for a table in parts."""

import os
from collections.abc import Callable, Iterable

import numpy as np
import polars as pl

from karakasa.tables.large.judging import findings_of, judge
from karakasa.tables.large.parts import Frame, Parts, own
from karakasa.tables.large.table import LargeTable
from karakasa.tables.one_row_each import Counting, person_key
from karakasa.tables.people import person_ids
from karakasa.tables.table import fold

_ID, _LOT = own("id"), own("lot")


def counted_rows(
    table: LargeTable, counting: Counting, declared: Iterable[str], change: Callable[[Frame], Frame]
) -> Parts:
    """The rows to use, as `change` makes them. It sees every row, whichever are then kept."""
    declared = list(declared)
    if counting.person is None:
        if not counting.count_rows:
            found = findings_of(table, table.head.frame.columns)
            judge(table, found, lambda sample: counting.rows(sample, declared, findings=found))
        return table.parts.checked(change, "Checking")
    key = person_key(table.head, counting.person, set(map(fold, declared)))

    def with_lots(frame: Frame) -> Frame:
        ids, lots = person_ids(frame, key), np.frombuffer(os.urandom(8 * frame.height), np.uint64)
        drawn = change(frame).with_columns(ids.alias(_ID), pl.Series(_LOT, lots))
        return _least_lots(drawn.drop_nulls(_ID))

    by_person = table.parts.checked(with_lots, "Checking").regrouped([_ID])
    kept = by_person.map(lambda frame: _least_lots(frame).drop(_ID, _LOT)).stored()
    blanks = sum(table.parts.each(lambda frame: person_ids(frame, key).null_count()))
    counting.report(kept.rows, table.parts.rows, blanks)
    return kept


def _least_lots(frame: Frame) -> Frame:
    return frame.sort(_LOT).filter(pl.col(_ID).is_first_distinct())
