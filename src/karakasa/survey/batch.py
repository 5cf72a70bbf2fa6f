"""The analyst's records: read, unsealed once, and remembered between runs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from karakasa import progress
from karakasa.crypto.blocks import parts
from karakasa.crypto.identity import Identity
from karakasa.errors import CheckFailedError, InputError
from karakasa.files import PathLike, reading
from karakasa.survey.cache import Cache, row_type, stamp
from karakasa.survey.gates import Indices
from karakasa.survey.messages import MAX_RECORDS, UNSEALED_AT_ONCE
from karakasa.survey.sealing import BOX_BYTES, ENVELOPE_BYTES, HEADER_BYTES, header, letter_bytes
from karakasa.survey.terms import Survey
from karakasa.threads import in_threads

SealedLike: TypeAlias = PathLike | Iterable[bytes]

_LETTER_AT = HEADER_BYTES + ENVELOPE_BYTES


class Batch:
    """The records that look like this survey's, and how many others were `malformed`.

    `order` lists them by their envelopes' random first bytes, so it shows nothing of file names
    or times. `checked` flags those whose labels are known to be true.
    """

    def __init__(self, survey: Survey, sealed: SealedLike, key: Identity, cache: bool) -> None:
        self._key, self._header = key, header(survey)
        self._size = _LETTER_AT + BOX_BYTES + letter_bytes(survey)
        self._rows = np.zeros(0, row_type(survey))
        self._cache: Cache | None = None
        self._cached = 0  # how many rows the cache holds; -1 if any is not of this batch
        self._boxes: dict[int, bytes] = {}  # the letters that are still sealed
        with progress.task("Reading the records"):
            if isinstance(sealed, str | os.PathLike):
                self._cache = Cache(survey, Path(sealed), key) if cache else None
                self._read_folder(Path(sealed))
            else:
                given = list(sealed)
                self._make_room(len(given))
                self._add(range(len(given)), given)
        self.envelopes, self.letters = self._rows["envelope"], self._rows["letter"]
        usable = np.concatenate([np.flatnonzero(self.checked), np.fromiter(self._boxes, np.intp)])
        starts = self.envelopes.astype("V8").view(np.uint64)
        self.order = usable[np.argsort(starts[usable], kind="stable")]
        self.malformed = len(self._rows) - len(usable)
        self.asks_seen = self._cache.asks_seen() if self._cache else 0
        if not len(usable):
            raise InputError(
                f"There is no record of this survey among the {len(self._rows):,} files given.",
                "Give the folder of sealed answers, and the survey file they were sealed with.",
            )

    def unseal(self, rows: Indices) -> None:
        """Open these rows' letters. One that does not open stays zero, and so fails its checks."""
        sealed = [row for row in rows.tolist() if row in self._boxes]

        def unseal_piece(piece: slice) -> None:
            for row in sealed[piece]:
                with suppress(CheckFailedError):
                    self.letters[row] = self._key.unseal(self._boxes.pop(row))

        list(in_threads(unseal_piece, parts(len(sealed), UNSEALED_AT_ONCE)))

    def remember(self) -> None:
        """Bring the cache up to date: it holds the checked records of this batch, and no others."""
        if self._cache:
            checked = np.flatnonzero(self.checked)
            changed = len(checked) != self._cached
            self._cache.write(self.asks_seen, self._rows, checked if changed else None)
            self._cached = len(checked)

    def _make_room(self, count: int) -> None:
        if count > MAX_RECORDS:
            raise InputError(f"There are over {MAX_RECORDS:,} records.", "Check the folder.")
        self._rows, self.checked = np.zeros(count, self._rows.dtype), np.zeros(count, bool)

    def _read_folder(self, folder: Path) -> None:
        paths = _files(folder.absolute())
        self._make_room(len(paths))
        if self._cache:
            with reading(folder):
                self._recall(self._cache, list(map(stamp, paths)))
        new = np.flatnonzero(~self.checked).tolist()
        self._add(new, _contents([paths[row] for row in new], self._size))

    def _recall(self, cache: Cache, stamps: Sequence[bytes]) -> None:
        known = cache.read()
        place_of = dict(zip(known["stamp"].tolist(), range(len(known)), strict=True))
        places = np.array([place_of.get(own, -1) for own in stamps], np.intp)
        self.checked = places >= 0
        if len(known):
            self._rows = known.take(places)
            self._rows[~self.checked] = np.zeros((), known.dtype)
        self._rows["stamp"] = np.frombuffer(b"".join(stamps), known.dtype["stamp"])
        self._cached = len(known) if self.checked.sum() == len(known) else -1

    def _add(self, rows: Iterable[int], records: Iterable[bytes]) -> None:
        envelopes = self._rows["envelope"]
        for row, record in zip(rows, records, strict=True):
            if len(record) == self._size and record.startswith(self._header):
                envelopes[row] = record[HEADER_BYTES:_LETTER_AT]
                self._boxes[row] = record[_LETTER_AT:]


def _files(folder: Path) -> list[str]:
    """The folder's ordinary files that are not hidden, in their order on disk."""
    with reading(folder), os.scandir(folder) as entries:
        found = [entry for entry in entries if entry.name[0] != "." and entry.is_file()]
    found.sort(key=os.DirEntry.inode)
    return [entry.path for entry in found]


def _contents(paths: Sequence[str], size: int) -> Iterator[bytes]:
    """Enough of each file to tell whether it is `size` long. Bare descriptors are the quickest."""
    mode = os.O_RDONLY | getattr(os, "O_BINARY", 0)
    try:
        for path in paths:
            descriptor = os.open(path, mode)
            try:
                content = os.read(descriptor, size + 1)
            finally:
                os.close(descriptor)
            yield content
    except OSError:
        with reading(path):
            raise
