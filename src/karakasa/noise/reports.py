"""A column of reports: made from true cells, written as cells, and read back.

In memory a report is an integer, or for unary encoding a row of octets.
"""

import binascii
import itertools
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.errors import InputError
from karakasa.noise.design import (
    ROUNDING_DRAWS,
    UNARY_PREFIX,
    NoiseManifest,
    NoisyColumn,
    nearby_point,
    undeclared_blank,
)
from karakasa.noise.mechanisms import STEPS, Additive, Unary, Window
from karakasa.randomness.integers import Entropy, below, discrete_gaussian
from karakasa.tables.encoding import as_numbers, as_series, encode_column
from karakasa.tables.schema import Categories, Numbers
from karakasa.tables.table import Table

_WORD = 8  # octets
_OCTETS_IN_CACHE = 1 << 18


def noise_batch(
    batch: Table, manifest: NoiseManifest, entropy: Entropy = os.urandom
) -> pl.DataFrame:
    """The released rows for these true ones, still in their order. Batches are independent."""
    reports = make_batch(batch, manifest, entropy)
    return pl.DataFrame(
        {name: as_cells(reports[name], column) for name, column in manifest.columns.items()}
        | {name: batch.frame[batch.find(name)] for name in manifest.kept}
    )


def make_batch(batch: Table, manifest: NoiseManifest, entropy: Entropy) -> dict[str, NDArray[Any]]:
    """Each noised column's reports."""
    return {
        name: make_reports(batch.frame[batch.find(name)], column, entropy)
        for name, column in manifest.columns.items()
    }


def sorted_rows(
    reports: Mapping[str, NDArray[Any]], kept: Mapping[str, pl.Series], manifest: NoiseManifest
) -> pl.DataFrame:
    """The released rows, in an order that says nothing of where each came from.

    Short unary reports are sorted as numbers, in the order of their text and several times faster.
    """
    columns = manifest.columns
    short = {name: r.shape[1] for name, r in reports.items() if r.ndim == 2 and r.shape[1] <= _WORD}
    keys = {
        name: _as_words(reports[name]) if name in short else as_cells(reports[name], column)
        for name, column in columns.items()
    }
    frame = pl.DataFrame({**keys, **kept})
    if short and frame.width == 1:  # one question, and NumPy sorts one column three times faster
        frame = pl.DataFrame(np.sort(frame.to_series().to_numpy()), frame.columns)
    else:
        frame = frame.sort(pl.all())
    return frame.with_columns(
        as_cells(_as_octets(frame[name], octets), columns[name]).alias(name)
        for name, octets in short.items()
    )


def _as_words(octets: NDArray[np.uint8]) -> pl.Series:
    size = 1 << (octets.shape[1] - 1).bit_length()
    padded = np.pad(octets, [(0, 0), (0, size - octets.shape[1])])
    return pl.Series(padded.view(f">u{size}").ravel().astype(f"u{size}"))


def _as_octets(words: pl.Series, width: int) -> NDArray[np.uint8]:
    numbers = words.to_numpy()[:, None]
    return numbers.astype(f">u{numbers.itemsize}").view(np.uint8)[:, :width]


def make_reports(cells: pl.Series, column: NoisyColumn, entropy: Entropy) -> NDArray[Any]:
    """Randomize every cell."""
    declared, mechanism = column.declared, column.mechanism
    codes = encode_column(cells, declared)
    blank = codes == declared.size
    if blank.any() and not declared.blank:
        raise undeclared_blank(cells.name, f" in row {np.argmax(blank) + 1:,}")
    if isinstance(mechanism, Unary):
        return _unary_reports(codes, mechanism, entropy)
    answers = codes.astype(np.int64)
    if isinstance(declared, Numbers):
        values = np.nan_to_num(as_numbers(cells), nan=declared.low).clip(
            declared.low, declared.high
        )
        if isinstance(mechanism, Additive):
            steps = np.rint((values - declared.low) / column.lattice[1]).clip(max=mechanism.span)
            return np.asarray(steps, np.int64) + _added_noise(mechanism, len(cells), entropy)
        grid, bins = column.grid, np.where(blank, 0, answers)
        offsets = (values - np.take(declared.cuts, bins)) * np.take(grid.densities, bins)
        draws = below(ROUNDING_DRAWS, len(cells), entropy)
        answers = nearby_point(np.take(grid.firsts, bins), offsets, draws).astype(np.int64)
        answers[blank] = column.blank_answer
    assert isinstance(mechanism, Window)
    reports = mechanism.report(answers, below(mechanism.total, len(cells), entropy))
    return np.asarray(np.minimum(reports, column.blank_answer))


def _added_noise(mechanism: Additive, count: int, entropy: Entropy) -> NDArray[np.int64]:
    if mechanism.kind == "gaussian":
        return discrete_gaussian(STEPS, count, entropy)
    return below(2 * STEPS + 1, count, entropy) - STEPS


def _unary_reports(codes: NDArray[Any], mechanism: Unary, entropy: Entropy) -> NDArray[np.uint8]:
    own_bits = np.packbits(np.eye(mechanism.bits, dtype=bool), axis=1, bitorder="little")
    octets = own_bits.take(codes, axis=0)
    for block in np.array_split(octets.ravel(), 1 + octets.size // _OCTETS_IN_CACHE):
        draws = (np.frombuffer(entropy(size), np.uint8) for size in itertools.repeat(len(block)))
        block[:] = mechanism.report(block, draws)
    octets[:, -1] &= np.bitwise_or.reduce(own_bits[:, -1])
    return octets


def as_cells(reports: NDArray[Any], column: NoisyColumn) -> pl.Series:
    """Reports as they stand in the noisy table."""
    if isinstance(column.mechanism, Unary):
        return _unary_cells(reports)
    if isinstance(column.declared, Categories):
        return as_series("", column.declared.values).extend_constant(None, 1).gather(reports)
    origin, step = column.lattice
    values = (origin + reports * step).round(column.decimals) + 0.0
    if isinstance(column.mechanism, Window):
        values[reports == column.blank_answer] = np.nan
    return pl.Series(values, nan_to_null=True)


def _unary_cells(octets: NDArray[np.uint8]) -> pl.Series:
    """Polars makes many short strings fastest from the lines of a file."""
    rows, width = octets.shape
    lines = np.empty(rows, [("start", "S2"), ("digits", f"V{2 * width}")])
    lines["start"] = f"\n{UNARY_PREFIX}".encode()
    lines["digits"] = np.frombuffer(binascii.hexlify(octets.tobytes()), lines.dtype["digits"])
    return pl.read_csv(b"report" + lines.data, infer_schema=False, quote_char=None).to_series()


def _unary_octets(cells: pl.Series, width: int) -> NDArray[np.uint8]:
    text = cells.cast(pl.String)
    if text.str.len_bytes().eq_missing(1 + 2 * width).all():
        joined = text.str.join("").cast(pl.Binary).item()
        parts = np.frombuffer(joined, [("prefix", np.uint8), ("digits", f"V{2 * width}")])
        with suppress(binascii.Error):
            if (parts["prefix"] == ord(UNARY_PREFIX)).all():
                octets = binascii.unhexlify(parts["digits"].copy().data)
                return np.frombuffer(octets, np.uint8).reshape(-1, width)
    # The pattern is slow, so it only finds the row to blame.
    pattern = f"^{UNARY_PREFIX}[0-9a-fA-F]{{{2 * width}}}$"
    raise _refusal(cells, ~text.str.contains(pattern).fill_null(False).to_numpy())


def read_reports(cells: pl.Series, column: NoisyColumn) -> NDArray[Any]:
    """The inverse of `as_cells`. A cell that the mechanism cannot have written is refused."""
    mechanism = column.mechanism
    if isinstance(mechanism, Unary):
        return _unary_octets(cells, mechanism.octets)
    if isinstance(column.declared, Categories):
        codes = encode_column(cells, column.declared)
        if not column.declared.blank and (blank := codes == column.blank_answer).any():
            raise _refusal(cells, blank)
        return codes.astype(np.int64)
    origin, step = column.lattice
    places = (as_numbers(cells) - origin) / step
    reports, blank = np.rint(places), np.isnan(places)
    if isinstance(mechanism, Additive):
        reach = STEPS * (1 if mechanism.kind == "uniform" else 40)
        least, most = -reach, mechanism.span + reach
    else:
        least, most = 0, column.blank_answer - 1
    wrong = (np.abs(places - reports) > 0.1) | (reports < least) | (reports > most)
    if (wrong := wrong | (blank & (not column.declared.blank))).any():
        raise _refusal(cells, wrong)
    return np.where(blank, column.blank_answer, reports).astype(np.int64)


def _refusal(cells: pl.Series, wrong: NDArray[np.bool_]) -> InputError:
    return InputError(
        f"Row {np.argmax(wrong) + 1:,} of column {cells.name!r} is not a report that this noise "
        "can give.",
        "Use the table as it was written, with the schema and options that made it.",
    )
