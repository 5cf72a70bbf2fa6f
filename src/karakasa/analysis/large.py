"""Training on a table that does not fit in memory: all of it is read, and a fair sample is kept."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from karakasa.tables.large.budget import Memory, row_cost
from karakasa.tables.large.one_row_each import counted_rows
from karakasa.tables.large.parts import Frame, Parts, dice
from karakasa.tables.large.table import open_large
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.table import Kind, Table

LARGEST_WHOLE_GROUP = 0.01  # of the sample; a larger group is thinned, not taken or left whole


def read_sample(
    data: TableLike,
    memory: Memory,
    kinds: Mapping[str, Kind] | None,
    groups: Sequence[str] = (),
    counting: Counting | None = None,
) -> tuple[Table, dict[str, int]]:
    """As many rows as fit, and the whole table's `rows` and `groups`, as a manifest gives them.

    Rows that agree on `groups` are taken together. A private model's rows are first made to stand
    for people by `counting`, and neither their number nor their choice depends on their values.
    """
    table = open_large(data, memory, kinds=kinds, here=True)
    parts, head, counts = table.parts, table.head, {"rows": table.parts.rows}
    if counting is not None:
        parts = counted_rows(table, counting, kinds or (), lambda frame: frame)
        size = table.budget.rows(row_cost(0, head.frame.width, 0))
        sample = parts.sample(size, secrets.randbits(63))
    elif groups:
        quasi = [head.find(name) for name in groups]
        sample = _whole_groups(parts, quasi)
        counts["groups"] = parts.count_different(lambda frame: frame[quasi].hash_rows())
    else:
        sample = parts.sample(parts.capacity)
    frame = pl.concat(sample.frames())
    note = (
        f"Trained on {frame.height:,} of {table.parts.rows:,} rows, drawn at random"
        f"{' in whole groups' if groups else ''}, to stay within {table.budget}. A larger --memory "
        "uses more."
    )
    notes = (*head.notes, note) if frame.height < parts.rows else head.notes
    return replace(head, frame=frame, notes=notes), counts


def _whole_groups(parts: Parts, quasi: Sequence[str]) -> Parts:
    chance, largest = parts.capacity / parts.rows, LARGEST_WHOLE_GROUP * parts.capacity

    def draw(frame: Frame) -> Frame:
        group = frame.select(quasi).hash_rows()
        rows = group.to_frame("group").select(pl.len().over("group")).to_series().to_numpy()
        own_lots = dice(int(group[0])).random(frame.height)
        lots = np.where(rows > max(largest, 50), own_lots, group.to_numpy() / 2.0**64)
        return frame.filter(lots < chance)

    return parts.map(draw).stored("Sampling")
