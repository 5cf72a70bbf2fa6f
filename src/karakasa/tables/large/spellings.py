"""Merging each category's spellings over all the parts of a table."""

from collections.abc import Sequence

import polars as pl

from karakasa.tables.kinds.cells import Cells
from karakasa.tables.kinds.decide import conversions
from karakasa.tables.kinds.labels import keyed, read_labels, respelling, respellings
from karakasa.tables.large.parts import Frame, Parts


def merge_spellings(
    parts: Parts, names: Sequence[str], most: int, *, escaped: bool
) -> tuple[Parts, list[str]]:
    """Trim these text columns, and merge each category's spellings into its commonest overall.

    Where more than `most` spellings would change, as in padded ids, each part is merged alone.
    """

    def spellings(frame: Frame) -> Frame:
        tallies = []
        for place, name in enumerate(names):
            counts = frame[name].alias("cell").drop_nulls().value_counts(name="len")
            labels = keyed(counts["cell"], escaped=escaped)
            tallies.append(labels.with_columns(counts["len"].cast(pl.Int64), place=pl.lit(place)))
        return pl.concat(tallies)

    by_key = parts.map(spellings).regrouped(["key"])
    share = most // max(len(by_key), 1)

    def changes(frame: Frame) -> dict[str, tuple[Frame, int] | None]:
        found: dict[str, tuple[Frame, int] | None] = {}
        for (place,), rows in frame.group_by("place"):
            counts = rows.group_by("cell", "label", "key").agg(pl.sum("len"))
            changed = respellings(counts.drop("len"), counts.select("cell", "len").clone)
            found[names[place]] = changed if changed[0].height <= share else None
        return found

    everywhere = list(by_key.each(changes, "Reading"))
    readings, too_many = {}, []
    for name in names:
        found = [part[name] for part in everywhere if name in part]
        if None in found:
            too_many.append(name)
        elif changed := [one for one in found if one and one[0].height]:
            cells = pl.concat(rows for rows, _ in changed)
            readings[name] = respelling(name, cells, sum(merged for _, merged in changed))

    def respell(frame: Frame) -> Frame:
        alone = {name: read_labels(Cells(frame, name), escaped=escaped) for name in too_many}
        return frame.with_columns(conversions(readings | alone))

    notes = [note for reading in readings.values() for note in reading.notes]
    return (parts.map(respell).stored("Reading") if readings or too_many else parts), notes
