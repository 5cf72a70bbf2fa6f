"""What the analyst keeps between runs: records that passed their checks, and a count of asks.

The records are encrypted under the analyst's key, so they give away no more than the sealed files.
"""

import hashlib
import os
import struct
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, TypeAlias

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from numpy.typing import NDArray

from karakasa import progress
from karakasa.crypto.blocks import parts
from karakasa.crypto.identity import Identity
from karakasa.errors import InputError, OutputError
from karakasa.files import atomic_path
from karakasa.formats import Document
from karakasa.survey.homes import own_folder
from karakasa.survey.sealing import ENVELOPE_BYTES, letter_bytes
from karakasa.survey.terms import Survey

_STAMP = struct.Struct("<qQ")
_MAGIC = b"KKSC\x01"
_NONCE_BYTES, _TAG_BYTES = 12, 16
_ROWS_AT_ONCE = 4_096

Rows: TypeAlias = NDArray[Any]


def row_type(survey: Survey) -> np.dtype[Any]:
    """A record with its letter open, and the stamp of its file."""
    sizes = {"stamp": _STAMP.size, "envelope": ENVELOPE_BYTES, "letter": letter_bytes(survey)}
    return np.dtype([(name, f"V{size}") for name, size in sizes.items()])


def stamp(path: str) -> bytes:
    """What changes when a file is edited or replaced. It is quicker to get than the content."""
    status = os.stat(path)  # noqa: PTH116 (Path is slow)
    facts = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _STAMP.pack(hash(facts), zlib.crc32(path.encode(errors="replace")))


class Seen(Document):
    """How many asks the key manager's ledger held when we last paid. It can only grow."""

    noun: ClassVar[str] = "count of asks"

    asks: int = 0


class Cache:
    """Files in the user's cache directory: one for the survey, and one for each folder."""

    def __init__(self, survey: Survey, folder: Path, key: Identity) -> None:
        home = own_folder("XDG_CACHE_HOME", ".cache")
        place = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        self.path = home / f"survey-{survey.id}-{place}.cache"
        self._seen = home / f"survey-{survey.id}.json"
        self._cipher = AESGCM(key.derive("survey cache"))
        self._context, self._row = _MAGIC + survey.digest, row_type(survey)

    def read(self) -> Rows:
        """The stored rows. What cannot be read is left out."""
        plain, size = bytearray(), _NONCE_BYTES + _ROWS_AT_ONCE * self._row.itemsize + _TAG_BYTES
        with suppress(OSError, InvalidTag, ValueError), self.path.open("rb") as stream:
            stream.seek(len(_MAGIC))
            while piece := memoryview(stream.read(size)):
                nonce, sealed = piece[:_NONCE_BYTES], piece[_NONCE_BYTES:]
                plain += self._cipher.decrypt(nonce, sealed, self._context)
        return np.frombuffer(plain, self._row)

    def asks_seen(self) -> int:
        with suppress(InputError):
            return Seen.load(self._seen).asks
        return 0

    def write(self, asks: int, rows: Rows, chosen: NDArray[np.intp] | None) -> None:
        """Store the count, and replace the rows if any are `chosen`. A failure loses no result."""
        try:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if asks > self.asks_seen():
                Seen(asks=asks).save(self._seen)
            if chosen is not None:
                self._write_rows(rows, chosen)
        except (OSError, OutputError):
            progress.announce(f"Cannot write {self.path}, so the next query will unseal again.")

    def _write_rows(self, rows: Rows, chosen: NDArray[np.intp]) -> None:
        with atomic_path(self.path, private=True) as draft, draft.open("wb") as stream:
            stream.write(_MAGIC)
            for part in parts(len(chosen), _ROWS_AT_ONCE):
                plain, nonce = rows.take(chosen[part]).tobytes(), os.urandom(_NONCE_BYTES)
                stream.write(nonce + self._cipher.encrypt(nonce, plain, self._context))
