"""Which encoding a text file is in."""

import codecs
import re
from pathlib import Path
from typing import IO

from karakasa.errors import InputError
from karakasa.tables.source import TableFile

# Open-ended guessing mistakes short Japanese and western texts for other scripts.
_USUAL = ["utf_8", "utf_16", "utf_32", "cp932", "euc_jp", "cp1252"]
_BLOCK = 1 << 18
_MOST_BLOCKS = 64  # past these, bytes that are not UTF-8 are an error
_NEXT_STEP = "Name the right one with --encoding (in Python, TableFile(encoding=...))."


def find_encoding(file: TableFile) -> str:
    """The codec's own name for the encoding that the user gave, or else for the likeliest."""
    if file.encoding:
        try:
            "".encode(file.encoding)
        except LookupError:
            raise InputError(f"There is no text encoding {file.encoding!r}.", _NEXT_STEP) from None
        return codecs.lookup(file.encoding).name
    with Path(file).open("rb") as stream:
        sample = _beyond_ascii(stream)
    if not sample:
        return "utf-8"
    from charset_normalizer import from_bytes

    # Valid UTF-8 is no accident, so it wins however odd its symbols look to the library.
    matches = from_bytes(sample, cp_isolation=_USUAL, threshold=1e9, preemptive_behaviour=False)
    if not (names := [match.encoding for match in matches]):
        raise InputError(f"{file} is not text in a usual encoding.", _NEXT_STEP)
    return codecs.lookup("utf_8" if "utf_8" in names else names[0]).name


def wrong_encoding(file: TableFile, encoding: str) -> InputError:
    """The error for bytes that turn out not to be text in this encoding."""
    return InputError(f"{file} is not text in the encoding {encoding} throughout.", _NEXT_STEP)


def _beyond_ascii(stream: IO[bytes]) -> bytes:
    """The first words that are not ASCII. The rest would only drown them out."""
    for _ in range(_MOST_BLOCKS):
        if (block := stream.read(_BLOCK)).isascii():
            continue
        if b"\0" in block[:4096]:  # wide characters, which only make sense unbroken
            return block[:4096]
        words = re.split(rb"[\0-\x2f;]+", block + stream.read(_BLOCK))
        whole = words[:-1] if stream.read(1) else words
        return b" ".join([word for word in whole if not word.isascii()][:2000])
    return b""
