"""The count of matches and a sum over them: exact, and withheld inside a circuit if too few."""

from decimal import Context, Decimal

import numpy as np
import polars as pl

from karakasa.crypto import arithmetic
from karakasa.crypto.blocks import Bits, Words, random_words, to_bits
from karakasa.crypto.garbling import Circuit, Wires
from karakasa.errors import InputError
from karakasa.joint.ids import Ids
from karakasa.joint.meeting import COUNT_BITS
from karakasa.joint.totals import at_least

DECIMALS = 9
LARGEST = 10**20  # with the decimals 97 bits, so 2^25 of them fit in 128

# A payload is 1, then whether the id has a value other than 0, then the value in 32-bit limbs of
# two's complement. Sums of limbs cannot fill a word.
COUNT_WORDS, SUM_WORDS = 2, 6
_LIMB_BITS, _SUM_BITS = 32, 128
_EXACT = Context(prec=60)


def payloads(ids: Ids, column: str | None) -> Words:
    """A row for each id. An id that is in several rows has the sum of their values."""
    if column is None:
        return np.ones((len(ids), COUNT_WORDS), np.uint64)
    cells = ids.table.frame[column].gather(ids.rows)
    if not (cells.dtype.is_numeric() or cells.null_count() == len(cells)):
        raise InputError(f"Column {column!r} does not hold numbers only.", "Correct its cells.")
    if (cells.cast(pl.Float64).abs() >= float(LARGEST)).any():
        raise InputError(f"Column {column!r} holds a number beyond ±1e20.", "Use a larger unit.")
    # Through text, so that 0.1 counts as it was written and not as its binary neighbour.
    units = (round(Decimal(text or 0).scaleb(DECIMALS, _EXACT)) for text in cells.cast(pl.String))
    packed = b"".join(unit.to_bytes(_SUM_BITS // 8, "little", signed=True) for unit in units)
    rows = np.zeros((len(ids), SUM_WORDS), np.uint64)
    rows[:, 0] = 1
    limbs = np.frombuffer(packed, np.uint32).reshape(len(cells), -1).astype(np.uint64)
    carried = np.zeros(len(ids), np.uint64)
    for place, limb in enumerate(limbs.T, start=2):
        np.add.at(rows[:, place], ids.positions, limb)
        # Among zeros, a sum is one person's value. An id whose rows cancel is such a zero.
        carried, digit = np.divmod(rows[:, place] + carried, 1 << _LIMB_BITS)
        rows[:, 1] |= digit > 0
    return rows


def open_totals(
    circuit: Circuit, shares: Words, min_people: int, we_learn: bool, they_learn: bool
) -> tuple[int | None, Decimal | None]:
    """The count and the sum, from a row of `shares` for each side that gave payloads.

    Each is None if 1 to `min_people` − 1 people are behind it, or if we do not learn it.
    """
    people = arithmetic.pooled(circuit, shares[:, :COUNT_WORDS], COUNT_BITS)
    count, enough = people[:, 0, 0], at_least(circuit, people, min_people)
    nobody = arithmetic.is_zero(circuit, count)
    outputs = [_gated(circuit, arithmetic.either(circuit, nobody, enough[0, 0]), count)]
    if shares.shape[1] == SUM_WORDS:
        hides = arithmetic.either(circuit, nobody, arithmetic.every(circuit, enough[:, 1]))
        outputs.append(_gated(circuit, hides, _sum(circuit, shares[:, COUNT_WORDS:].sum(axis=0))))
    bits = _reveal(circuit, np.concatenate(outputs), only_to_us=not they_learn)
    if not we_learn:
        return None, None
    matches, units = (_number(part) for part in np.split(bits, [1 + COUNT_BITS]))
    if units is None:
        return matches, None
    units -= units >> _SUM_BITS - 1 << _SUM_BITS
    return matches, _EXACT.divide(units, 10**DECIMALS)


def _sum(circuit: Circuit, limb_shares: Words) -> Wires:
    """Limbs are joined in the circuit, since their separate sums would say more than the whole."""
    limbs = arithmetic.pooled(circuit, limb_shares, 64)
    shifted = [
        arithmetic.widen(limbs[:, place], _SUM_BITS, shift=_LIMB_BITS * place)
        for place in range(len(limb_shares))
    ]
    return arithmetic.total(circuit, np.stack(shifted, axis=1))


def _gated(circuit: Circuit, shown: Wires, number: Wires) -> Wires:
    return np.concatenate([shown[None], circuit.both(shown, number)])


def _reveal(circuit: Circuit, wires: Wires, only_to_us: bool) -> Bits:
    """A side that alone is to learn the result puts a random mask on it."""
    mask = to_bits(random_words(len(wires)), 1)[:, 0] * only_to_us
    first, second = circuit.inputs(mask)
    return circuit.reveal(wires ^ first ^ second) ^ mask


def _number(gated: Bits) -> int | None:
    if not gated[:1].any():
        return None
    return int.from_bytes(np.packbits(gated[1:], bitorder="little").tobytes(), "little")
