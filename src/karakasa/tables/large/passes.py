"""Reading a source twice: first to decide what its columns are, and then to convert them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import polars as pl

from karakasa.errors import InputError
from karakasa.tables.body import are_blank
from karakasa.tables.kinds.decide import Hints
from karakasa.tables.kinds.typed import typed_cells
from karakasa.tables.large.engine import Engine
from karakasa.tables.large.parts import Frame, Parts, counted_from, own, shown
from karakasa.tables.large.sources import Source
from karakasa.tables.large.typing import Digest, Typing
from karakasa.tables.read import no_rows
from karakasa.wording import counted

_COUNT = re.compile(r"(?<= )(\d[\d,]*) (empty row|repeated header|subtotal|row|outside)s?\b")
# A part's cells, what `decide` must know of them, and the reader's notes.
_Cells: TypeAlias = tuple[Frame, Hints, tuple[str, ...]]


def written(name: str) -> str:
    """The column that holds this one's cells before trimming, merging and typing."""
    return own(f"written {name}")


@dataclass(frozen=True)
class _Survey:
    """What the first pass found. `starts` has the number of rows above each part."""

    digest: Digest
    hints: Hints
    starts: list[int]
    parsed: set[str]  # columns that some part did not read as text
    notes: list[str]


class _UnforeseenError(Exception):
    """The part with this number cannot be read as the digest is."""


def read_parts(
    engine: Engine, source: Source, hints: Hints, capacity: int, *, keep_written: bool
) -> tuple[Parts, pl.Schema, list[str]]:
    """The typed rows, their columns, and the reader's notes."""
    hints = replace(hints, separator=source.separator)
    cells = partial(_cells, replace(source, inputs=[]), hints)
    as_text = keep_written or bool(hints.kinds)
    survey = _survey(engine, source, partial(cells, as_text=as_text))
    digest, added = survey.digest, set()
    numbered = [[number, *inputs] for number, inputs in enumerate(source.inputs)]

    def convert(inputs: list[Any], typing: Typing, as_text: bool) -> Frame:
        frame, typed = cells(inputs[1:], as_text)[0], None
        with suppress(InputError):  # the digest will raise it, with the right row
            typed = typing.convert(frame)
        if typed is None:
            raise _UnforeseenError(inputs[0])
        forms = ((frame if frame[n].dtype == pl.String else typed)[n] for n in typed.columns)
        return typed.with_columns(one.alias(written(one.name)) for one in forms if keep_written)

    def digest_whole(_number: int, inputs: list[Any], names: list[str]) -> Digest:
        return Digest.of(cells(inputs, as_text)[0][names], whole=True)

    while True:
        typing = Typing.of(digest, survey.hints)
        # The quick way to read numbers forgets how they were written.
        forgets = any(typing.schema[name] == pl.String for name in survey.parsed)
        load = partial(convert, typing=typing, as_text=as_text or forgets)
        try:
            parts = Parts(engine, numbered, load, [], capacity).stored("Reading")
        except _UnforeseenError as unforeseen:
            (number,) = unforeseen.args
        else:
            return parts, typing.schema, [*survey.notes, *typing.notes]
        if number in added:
            raise InputError(
                f"From data row {survey.starts[number] + 1:,}, numbers or dates are written in "
                "another way than above.",
                "Write each column in one way throughout.",
            )
        added.add(number)
        work = partial(digest_whole, names=typing.cells.columns)
        (missed,) = engine.run(work, [source.inputs[number]])
        digest = digest.with_all_of(missed, survey.starts[number])


def _cells(source: Source, hints: Hints, inputs: list[Any], as_text: bool) -> _Cells:
    batch = source.read(inputs, as_text)
    if source.separator is None:
        return *typed_cells(batch.records, hints), batch.notes
    return batch.records, hints, batch.notes


def _survey(engine: Engine, source: Source, cells: Callable[[list[Any]], _Cells]) -> _Survey:
    def look(_number: int, inputs: list[Any]) -> tuple[Digest, Hints, tuple[str, ...]]:
        frame, hints, notes = cells(inputs)
        return Digest.of(frame), hints, notes

    found = shown(engine.run(look, source.inputs), "Reading", len(source.inputs))
    digest, starts, parsed, notes = Digest({}, {}, 0), [], set(), list(source.notes)
    with counted_from(lambda: digest.rows):
        for part, hints, said in found:  # noqa: B007
            starts.append(digest.rows)
            digest = digest.followed_by(part) if digest.rows else part
            parsed |= {name for name, first in part.first.items() if first.dtype != pl.String}
            notes += said
    if not digest.rows:
        raise no_rows()
    unused = [name for name in source.unnamed if are_blank(digest.tallies[name]["cell"]).all()]
    notes = [note for note in notes if not note.endswith(tuple(f"{name!r}." for name in unused))]
    tallies = {name: tally for name, tally in digest.tallies.items() if name not in unused}
    return _Survey(
        replace(digest, tallies=tallies), hints, starts, parsed - {*unused}, add_up(notes)
    )


def add_up(notes: Iterable[str]) -> list[str]:
    """Each part's notes as the table's: said once, with their counts summed."""
    totals: dict[tuple[str, ...], int] = {}
    for note in notes:
        if count := _COUNT.search(note):
            key = (note[: count.start()], count[2], note[count.end() :])
            totals[key] = totals.get(key, 0) + int(count[1].replace(",", ""))
        else:
            totals[(note,)] = 0
    return [
        f"{key[0]}{counted(total, key[1], key[1] if key[1] == 'outside' else None)}{key[2]}"
        if total
        else key[0]
        for key, total in totals.items()
    ]
