"""The course of every two-party task: say what it reveals, pair, agree, work, and confirm."""

import hashlib
import os
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from karakasa import progress
from karakasa.crypto.channel import Traffic
from karakasa.crypto.identity import Identity
from karakasa.crypto.transfer import Session
from karakasa.crypto.x_ln_x import MAX_COUNT
from karakasa.errors import InputError
from karakasa.joint.link import Link
from karakasa.joint.terms import Terms
from karakasa.tables.encoding import Encoded, encode, out_of_range
from karakasa.tables.one_row_each import Counting, Rows
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.schema import Schema, SchemaLike
from karakasa.tables.table import Table

MAX_ROWS = MAX_COUNT
MAX_POOLED = 2 * MAX_ROWS
COUNT_BITS = MAX_POOLED.bit_length()
_ROWS_NOT_PEOPLE = (
    "with --count-rows, figures that may be one person's alone: every threshold counts rows or "
    "ids, and someone with several can pass it"
)

Result = TypeVar("Result")


@dataclass(frozen=True)
class Outcome(Generic[Result]):
    """A task's `result`, what it `reveals`, and its cost from pairing onwards."""

    result: Result
    reveals: tuple[str, ...]
    seconds: float
    traffic: Traffic

    def about(self) -> dict[str, Any]:
        """All but the result, for JSON."""
        return {"reveals": self.reveals, "seconds": self.seconds, "traffic": asdict(self.traffic)}


def own_rows(data: TableLike, schema: Schema | None = None) -> Table:
    """Read this side's table. Too many rows are refused here, so that no count can overflow."""
    table = read_table(data, kinds=schema.kinds if schema else None, keep_written=schema is None)
    if table.frame.height > MAX_ROWS:
        raise InputError(
            f"The table has {table.frame.height:,} rows; a side may bring {MAX_ROWS:,}.",
            "Use a sample, or a shorter period.",
        )
    for note in table.notes:
        progress.announce(note)
    return table


def own_people(
    table: Table, declared: Iterable[str], link: Link, counting: Counting, row: str = "row"
) -> Rows:
    """The rows that stand for our people.

    Our private key decides the draw. With a new draw in each run, the difference between two
    results would be the values of the few people whose row had changed.
    """
    secret = Identity.of(link.key).derive("one row for each person")
    return counting.rows(table, declared, hashlib.shake_256(secret).digest, row)


def own_codes(data: TableLike, schema: Schema, link: Link, counting: Counting) -> Encoded:
    """This side's people in the schema's codes."""
    table = own_rows(data, schema)
    chosen = own_people(table, schema.columns, link, counting)
    for note in out_of_range(table, schema):
        progress.announce(note)
    codes = encode(table, schema).codes
    return Encoded(schema, {name: column[chosen] for name, column in codes.items()})


def disclose(reveals: Sequence[str]) -> None:
    """Show what a task reveals."""
    progress.insist("\n".join(["This task reveals:", *(f"  - {line}" for line in reveals)]))


def schema_option(schema: SchemaLike) -> list[str]:
    """How the other side would name its copy of the schema."""
    is_file = isinstance(schema, str | os.PathLike)
    return ["--schema", Path(str(schema)).name if is_file else "SCHEMA.toml"]


def meet(
    link: Link,
    terms: Terms,
    reveals: Sequence[str],
    work: Callable[[Session], Result],
    own_options: Sequence[str],
) -> Outcome[Result]:
    """Run `work` with the other side, which needs `own_options` too. The listener leads."""
    if "--count-rows" in terms.options:
        reveals = [*reveals, _ROWS_NOT_PEOPLE]
    (link.on_reveals or disclose)(reveals)
    with link.open([*terms.command, *own_options]) as channel:
        start = time.perf_counter()
        terms.agree(channel)
        with progress.task("Working with the other side"):
            result = work(Session(channel, leads=link.listen is not None))
        channel.send(b"")  # so that neither side reports a success that the other did not have
        channel.receive_exactly(0)
    return Outcome(result, tuple(reveals), time.perf_counter() - start, channel.traffic)
