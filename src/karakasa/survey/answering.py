"""Sealing each row of a table into a file of its own."""

import hashlib
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from karakasa import progress
from karakasa.crypto.blocks import parts, random_words
from karakasa.errors import InputError, OutputError
from karakasa.files import PathLike
from karakasa.survey.invitations import InvitationsLike, first_invitations
from karakasa.survey.labels import Seeds
from karakasa.survey.sealing import enclose, unanswered
from karakasa.survey.terms import Survey, SurveyLike, read_survey
from karakasa.tables.encoding import Codes, Floats, as_numbers, encode, out_of_range
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike, read_table
from karakasa.tables.schema import Categories
from karakasa.tables.table import Kind
from karakasa.threads import in_threads

_ROWS_AT_ONCE = 200


def answer(
    survey: SurveyLike,
    answers: TableLike,
    *,
    invitations: InvitationsLike,
    output: PathLike | None = None,
    person: str | None = None,
    count_rows: bool = False,
) -> list[bytes]:
    """Seal each row with the next invitation. The records are also added to the folder `output`.

    A table in which a person repeats is refused, unless `person` keeps one row for each or
    `count_rows` protects rows only.
    """
    survey = read_survey(survey)
    codes, numbers = _coded(survey, answers, Counting(person, count_rows))
    with progress.task("Reading the invitations"):
        invited = first_invitations(survey, invitations, len(codes))

    def seal_part(part: slice) -> list[bytes]:
        values = map(survey.wiring.values, codes[part].tolist(), numbers[part].tolist())
        seeds = random_words(len(invited[part]), 2)
        letters = Seeds(survey, seeds).letters(np.array(list(values)))
        return list(map(partial(enclose, survey), invited[part], map(bytes, seeds), letters))

    records: list[bytes] = []
    with progress.task("Sealing", len(codes)) as advance:
        for sealed in in_threads(seal_part, parts(len(codes), _ROWS_AT_ONCE)):
            records += sealed
            advance(len(sealed))
    if output is not None:
        _write(dict(zip(map(_stem, invited), records, strict=True)), Path(output))
    return records


def _coded(survey: Survey, answers: TableLike, counting: Counting) -> tuple[Codes, Floats]:
    """Each person's codes, and their numbers."""
    listed = [name for name, column in survey.columns.items() if isinstance(column, Categories)]
    table = read_table(answers, kinds=dict.fromkeys(listed, Kind.CATEGORY))
    codes, numbers = encode(table, survey).codes, [np.zeros((table.frame.height, 0))]
    for name, column in survey.columns.items():
        blanks = np.flatnonzero(codes[name] == column.size)
        if len(blanks) and not column.blank:
            raise unanswered(name, f" in row {blanks[0] + 1:,}")
        if not isinstance(column, Categories):
            numbers.append(as_numbers(table.frame[table.find(name)]).clip(column.low, column.high))
    for note in (*table.notes, *out_of_range(table, survey)):
        progress.announce(note)
    chosen = counting.rows(table, survey.columns)
    return np.column_stack(list(codes.values()))[chosen], np.column_stack(numbers)[chosen]


def _stem(invitation: bytes) -> str:
    """How the names of an invitation's files begin."""
    return hashlib.sha256(b"file name" + invitation).hexdigest()[:16]


def _write(records: Mapping[str, bytes], folder: Path) -> None:
    """All the files or none. Neither their names nor their times show the order of the rows."""
    written: list[str] = []
    suffix = secrets.token_hex(4)
    draft = f"{folder}/.karakasa-{suffix}.partial"
    try:
        try:
            folder.mkdir(exist_ok=True)
            if again := len(records.keys() & {path.name[:16] for path in folder.iterdir()}):
                raise InputError(
                    f"{again:,} of these invitations have a record in {folder} already, and only "
                    "one record counts for each.",
                    "Give new people codes that nobody has used. To redo a run, use a new folder.",
                )
            with progress.task("Writing", len(records)) as advance:
                for stem in sorted(records):
                    with open(draft, "xb") as stream:  # noqa: PTH123 (Path is slow)
                        stream.write(records[stem])
                    written.append(f"{folder}/{stem}-{suffix}.sealed")
                    os.rename(draft, written[-1])  # noqa: PTH104
                    advance(1)
        except BaseException:
            for path in (draft, *written):
                with suppress(OSError):
                    Path(path).unlink()
            raise
    except OSError as error:
        raise OutputError(
            f"Cannot write to the folder {folder}: {error.strerror or error}.",
            "Check its path, its permissions and the free space.",
        ) from None
