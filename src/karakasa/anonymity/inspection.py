"""`inspect`: what each column holds, what we would do with it, and that judgement as a plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import tomlkit

from karakasa.anonymity.plan import MEANINGS, Reading, Role
from karakasa.anonymity.roles import assign_roles
from karakasa.anonymity.settings import DEFAULT_K, DEFAULT_L, DEFAULT_SUPPRESSION
from karakasa.files import PathLike, write_file
from karakasa.tables.large.budget import Memory
from karakasa.tables.large.choosing import is_large
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.source import TableFile
from karakasa.tables.table import Kind, Names

if TYPE_CHECKING:
    from karakasa.tables.large.parts import Parts


@dataclass(frozen=True)
class ColumnProfile:
    """`uniqueness` is the share of filled cells whose value no other row has."""

    name: str
    kind: Kind
    blanks: int
    distinct: int
    uniqueness: float
    role: Role
    reason: str


@dataclass(frozen=True)
class Inspection:
    """A table's columns as `anonymize` would judge them. It holds no cell's value."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    notes: tuple[str, ...]
    reading: Reading
    source: Path | None

    def plan_text(self) -> str:
        """A commented plan that, left unedited, replays this judgement."""
        plan = tomlkit.document()
        plan.add(tomlkit.comment("Edit, then run: karakasa anonymize DATA --plan FILE -o OUT"))
        plan.add("version", 1)
        plan.add("k", tomlkit.item(DEFAULT_K).comment("the fewest people in any group"))
        plan.add("method", tomlkit.item("cluster").comment("or mdav, oka, generalize, lattice"))
        for line in _OTHER_SETTINGS:
            plan.add(tomlkit.comment(line))
        if reading := self.reading.model_dump(exclude_none=True):
            plan.add("reading", reading)
        plan.add(tomlkit.nl())
        plan.add(tomlkit.comment("Roles. A column that is not listed is dropped."))
        for role, meaning in MEANINGS.items():
            plan.add(tomlkit.comment(f"  {role:10} {meaning}"))
        plan.add(
            tomlkit.comment("`reviewed = true` says that a column is no identifier after all.")
        )
        plan.add(tomlkit.comment('`hierarchy = "FILE"` gives generalize and lattice their steps.'))
        columns = tomlkit.table(is_super_table=True)
        for column in self.columns:
            entry = tomlkit.table()
            facts = f"{column.kind}, {column.blanks:,} blank, {column.uniqueness:.0%} unique"
            entry.add(tomlkit.comment(facts))
            entry.add("role", tomlkit.item(str(column.role)).comment(column.reason))
            columns.add(column.name, entry)
        plan.add("columns", columns)
        return plan.as_string()

    def save_plan(self, path: PathLike) -> Path:
        """Write `plan_text`."""
        write_file(path, self.plan_text(), inputs=[self.source])
        return Path(path)


_OTHER_SETTINGS = (
    f"l = {DEFAULT_L}  # different values of each sensitive column in every group",
    'diversity = "entropy"  # or "distinct" (the default), or "recursive" with c = 3',
    "t = 0.2  # how far a group's sensitive values may be from the whole table's",
    f"max_suppression = {DEFAULT_SUPPRESSION}  # rows that generalize and lattice may leave out",
    'preset = "safe-harbor"',
)


def inspect(
    data: TableLike,
    *,
    target: str | None = None,
    sensitive: Names = None,
    person: Names = None,
    memory: Memory = None,
) -> Inspection:
    """Profile each column and suggest its role. Use it before the first release of a table.

    A file that does not fit in `memory` is read in parts, as by `anonymize`.
    """
    named = {Role.SENSITIVE: sensitive, Role.TARGET: target, Role.PERSON: person}
    if is_large(data, memory):
        from karakasa.anonymity.partitioned.facts import roles_in_parts
        from karakasa.tables.large.table import open_large

        large = open_large(data, memory)
        table, rows, notes = large.head, large.parts.rows, (*large.head.notes, large.note)
        roles = roles_in_parts(large, named, {}, must_know_person=False)
        variety: Sequence[tuple[int, ...]] = _variety_in_parts(large.parts, table.frame.columns)
    else:
        table = read_table(data)
        rows, notes = table.frame.height, table.notes
        roles = assign_roles(table, named, {}, must_know_person=False)
        variety = [_variety(column.drop_nulls().unique_counts()) for column in table.frame]
    profiles = tuple(
        ColumnProfile(
            name=name,
            kind=table.kind(name),
            blanks=rows - filled,
            distinct=distinct,
            uniqueness=single / max(filled, 1),
            role=decision.role,
            reason=decision.reason,
        )
        for (name, decision), (filled, distinct, single) in zip(
            roles.decisions.items(), variety, strict=True
        )
    )
    choices = vars(data) if isinstance(data, TableFile) else {}
    reading = Reading(**{name: choices.get(name) for name in Reading.model_fields})
    return Inspection(rows, profiles, (*notes, *roles.doubts), reading, table.path)


def _variety(counts: pl.Series) -> tuple[int, int, int]:
    """From each value's rows: the filled cells, the different values and those of one row."""
    return int(counts.sum()), len(counts), int((counts == 1).sum())


def _variety_in_parts(parts: "Parts", names: list[str]) -> list[tuple[int, ...]]:
    """Values are told apart by 64 bits of hash, and each is counted in one part."""

    def counted(frame: pl.DataFrame) -> pl.DataFrame:
        hashes = (frame[name].drop_nulls().hash().alias("value") for name in names)
        return pl.concat(
            one.value_counts().with_columns(column=place) for place, one in enumerate(hashes)
        )

    def summed(frame: pl.DataFrame) -> list[tuple[int, int, int]]:
        counts = frame.group_by("column", "value").agg(pl.col("count").cast(pl.Int64).sum())
        return [_variety(counts.filter(column=place)["count"]) for place in range(len(names))]

    narrow = replace(parts, capacity=parts.capacity * 4).map(counted)
    return list(map(tuple, np.sum(list(narrow.regrouped(["value"]).each(summed)), axis=0).tolist()))
