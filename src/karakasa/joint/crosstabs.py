"""A cross-table of two sides' rows. See docs/protocols/joint-table.md."""

from dataclasses import replace

import numpy as np

from karakasa.crypto import arithmetic
from karakasa.crypto.blocks import to_bits
from karakasa.crypto.garbling import Circuit, Wires, open_circuit
from karakasa.crypto.transfer import Session
from karakasa.joint.link import Link
from karakasa.joint.meeting import COUNT_BITS, Outcome, meet, own_codes, schema_option
from karakasa.joint.terms import MIN_PEOPLE, Terms, check_min_people, schema_facts
from karakasa.joint.totals import allowed_by_both, totals
from karakasa.mining.crosstab import (
    SIGNIFICANCE,
    CrossTable,
    Independence,
    count_cells,
    cross_table,
)
from karakasa.tables.encoding import Integers
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.schema import SchemaLike, read_schema
from karakasa.tables.table import Names

MAX_TESTED_CELLS = 2_000
_PLACES = 46  # 2^25 rows x 2^11 cells x 2^-46 keeps chi-square within 0.001
_NEVER = 2**14  # a critical value for tables that have no test, where chi-square is 0


def table(
    data: TableLike,
    link: Link,
    *,
    schema: SchemaLike,
    columns: Names = None,
    min_people: int = MIN_PEOPLE,
    person: str | None = None,
    count_rows: bool = False,
) -> Outcome[CrossTable]:
    """The cells in which each side has `min_people`, and for two columns the test's verdict."""
    check_min_people(min_people)
    declared = read_schema(schema).select(columns)
    own = count_cells(own_codes(data, declared, link, Counting(person, count_rows)))
    tested = own[:-1, :-1] if own.ndim == 2 and min(own.shape) > 2 else None
    notes = [f"A count is withheld unless each side has {min_people} rows in the cell."]
    if tested is not None and tested.size > MAX_TESTED_CELLS:
        tested = None
        notes.append(f"With a count withheld, the test takes at most {MAX_TESTED_CELLS:,} cells.")
    names = ",".join(declared.columns) if columns else None
    terms = Terms.of(
        "table", schema_facts(declared), columns=names, min_people=min_people, count_rows=count_rows
    )
    reveals = [
        f"to both sides, the cells of {' by '.join(declared.columns)} in which each side has at "
        f"least {min_people} rows",
        "the count of each such cell, and so the other side's count in it",
        "to a side that has that many in a withheld cell, that the other has fewer",
    ]
    if tested is not None:
        reveals.append("whether the chi-square test on all cells shows an association at 5%")

    def work(session: Session) -> CrossTable:
        counts = totals(session.channel, own, allowed_by_both(session, own >= min_people))
        result = _without_withheld_blanks(cross_table(declared, counts))
        if tested is not None and np.isnan(counts[:-1, :-1]).any():
            verdict = Independence(is_associated(open_circuit(session), tested), None)
            result = replace(result, test=verdict)
        return replace(result, notes=tuple(notes) if np.isnan(counts).any() else ())

    return meet(link, terms, reveals, work, schema_option(schema))


def _without_withheld_blanks(result: CrossTable) -> CrossTable:
    """A column's blanks are listed only if one of their cells has a count."""
    known = [cell for cell in result.cells if cell["count"] is not None]
    silent = [name for name in result.columns if all(cell[name] is not None for cell in known)]
    cells = [cell for cell in result.cells if all(cell[name] is not None for name in silent)]
    return replace(result, cells=cells)


def is_associated(circuit: Circuit, own: Integers) -> bool:
    """Reveal only whether Pearson's chi-square, N (Σ O² / (R C) − 1), passes its critical value."""
    cells, rows, columns, everyone = (
        arithmetic.pooled(circuit, counts, COUNT_BITS)
        for counts in (own, own.sum(axis=1), own.sum(axis=0), own.sum(keepdims=True)[0])
    )
    empty_rows, empty_columns = (arithmetic.is_zero(circuit, line) for line in (rows, columns))
    rows[0] ^= empty_rows  # 0 / 1 in place of 0 / 0
    columns[0] ^= empty_columns
    ratios = arithmetic.fraction(
        circuit,
        arithmetic.multiply(circuit, cells, cells),
        arithmetic.multiply(circuit, rows[:, :, None], columns[:, None]),
        _PLACES,
    )
    width = _PLACES + min(own.shape).bit_length()  # the sum is at most the shorter side
    terms = arithmetic.widen(ratios, width).reshape(width, own.size, 1, 2)
    scaled = arithmetic.multiply(circuit, arithmetic.total(circuit, terms), everyone)
    bound = arithmetic.add(
        circuit,
        arithmetic.widen(everyone, len(scaled), shift=_PLACES),
        arithmetic.widen(_critical_value(circuit, empty_rows, empty_columns), len(scaled)),
    )
    return bool(circuit.reveal(arithmetic.less(circuit, bound, scaled))[0])


def _critical_value(circuit: Circuit, empty_rows: Wires, empty_columns: Wires) -> Wires:
    """Empty lines do not count towards the degrees of freedom, which stay secret too."""
    from scipy.special import chdtri

    freedom = np.outer(np.arange(len(empty_rows))[::-1], np.arange(len(empty_columns))[::-1])
    critical = np.where(freedom > 0, chdtri(freedom.clip(min=1), SIGNIFICANCE), _NEVER)
    # Rounded, so that both sides have the same constants whatever their version of SciPy.
    bits = to_bits(critical.round(4) * 2**_PLACES, 63).reshape(-1, 63, 1)
    shape = circuit.both(_one_hot(circuit, empty_rows)[:, None], _one_hot(circuit, empty_columns))
    return np.asarray(np.bitwise_xor.reduce(shape.reshape(-1, 1, 2) * bits)[:, None])


def _one_hot(circuit: Circuit, flags: Wires) -> Wires:
    """Wire k says whether exactly k of the flags are set."""
    width = len(flags).bit_length()
    count = arithmetic.total(circuit, arithmetic.widen(flags[None], width))
    numbers = arithmetic.public(circuit, np.arange(len(flags)), width)
    return arithmetic.is_zero(circuit, numbers ^ count[:, None])
