"""Counting, in the bytes of a delimited file, what `regular` needs for its proof."""

import re
from dataclasses import dataclass
from mmap import mmap

import numpy as np
from numpy.typing import NDArray

from karakasa.threads import in_threads

_BLOCK = 1 << 19  # small enough to stay in the processor's cache
_BLOCKS_PER_TASK = 32
_QUOTE, _LF, _CR, _ZERO, _PLUS, _COMMA = b'"\n\r0+,'

Bytes = NDArray[np.uint8]


@dataclass
class Census:
    """What the records' bytes hold."""

    code_starts: int = 0
    quotes: int = 0


def code_starts(separator: str) -> list[str]:
    """What `Census.code_starts` counts, as patterns to count in a cell.

    A number may follow white space or a quote, which are all below the comma in ASCII.
    """
    return [rf"(^|[\x00-,{re.escape(separator)}]){start}" for start in ("0[0-9]", r"\+")]


def start_of_records(content: mmap | bytes, skip_lines: int) -> int | None:
    """The offset after these lines, or None if Polars would count them in another way."""
    start = 0
    for _ in range(skip_lines):
        start = content.find(b"\n", start) + 1
        if not start:
            return None
    return None if re.search(rb"\r(?!\n)", content[:start]) else start


def count_lines(content: mmap | bytes, start: int) -> int | None:
    """None if some line is long enough to hold an overlong cell."""
    counts = count_by_block(content, start, len(content), "\n")
    return sum(counts) if all(counts[:-1]) else None


def count_by_block(content: mmap | bytes, start: int, end: int, character: str) -> list[int]:
    """How often an ASCII character occurs in each block of a stretch."""
    data, stretch = np.frombuffer(content, np.uint8)[:end], _BLOCK * _BLOCKS_PER_TASK

    def count(first: int) -> list[int]:
        flags = np.empty(_BLOCK, np.bool_)
        blocks = (data[at : at + _BLOCK] for at in range(first, min(first + stretch, end), _BLOCK))
        found = (np.equal(block, ord(character), out=flags[: len(block)]) for block in blocks)
        return [int(np.count_nonzero(each)) for each in found]

    return [each for some in in_threads(count, range(start, end, stretch)) for each in some]


def take_census(content: mmap | bytes, start: int, separator: str) -> Census | None:
    """None if a line ends in CR alone, a quote is out of place or a cell may be overlong."""
    # Fresh arrays for each block would cost more in page faults than the counting does.
    census, scratch = Census(), np.empty((3, _BLOCK), np.bool_)
    for offset in range(start, len(content), _BLOCK):
        if not _add_block(census, content, ord(separator), offset, scratch):
            return None
    return None if census.quotes % 2 else census


def _add_block(
    census: Census, content: mmap | bytes, mark: int, offset: int, scratch: NDArray[np.bool_]
) -> bool:
    """Count one block, and say whether it is regular."""
    end = offset + _BLOCK
    # The block comes with the byte before it and the byte after it.
    padded = np.frombuffer(content, np.uint8)[offset - 1 : end + 1]
    if end >= len(content):
        padded = np.append(padded, np.uint8(_LF))
    before, here, after = padded[:-2], padded[1:-1], padded[2:]
    flags, is_code, spare = (scratch[row, : len(here)] for row in range(3))

    def holds(byte: int) -> bool:
        return content.find(bytes([byte]), offset, end) >= 0

    def where(byte: int) -> NDArray[np.bool_]:
        np.equal(here, byte, out=flags)
        return flags

    np.less(np.subtract(after, _ZERO, out=spare.view(np.uint8)), 10, out=is_code)
    is_code &= where(_ZERO)
    if holds(_PLUS):
        is_code |= where(_PLUS)
    starts_cell = np.less_equal(before, _COMMA, out=flags)
    if mark > _COMMA:
        starts_cell |= np.equal(before, mark, out=spare)
    is_code &= starts_cell
    census.code_starts += int(np.count_nonzero(is_code))

    if holds(_CR) and np.logical_and(where(_CR), np.not_equal(after, _LF, out=spare), spare).any():
        return False
    is_inside = census.quotes % 2
    if not holds(_QUOTE):
        return not (is_inside and len(here) == _BLOCK)
    quotes = np.flatnonzero(where(_QUOTE))
    census.quotes += len(quotes)
    opening, closing = quotes[is_inside::2], quotes[1 - is_inside :: 2]
    return bool(_at_edge(before[opening], mark).all() and _at_edge(after[closing], mark).all())


def _at_edge(beside: Bytes, mark: int) -> NDArray[np.bool_]:
    """Which quotes border a cell's edge, or the other half of a doubled quote."""
    edge: NDArray[np.bool_] = (beside == mark) | (beside == _QUOTE)
    edge |= (beside == _LF) | (beside == _CR)
    return edge
