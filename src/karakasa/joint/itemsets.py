"""Answering Apriori from two sides' rows. See docs/protocols/joint-rules.md."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from karakasa.crypto import arithmetic
from karakasa.crypto.blocks import parts
from karakasa.crypto.garbling import Wires, open_circuit
from karakasa.crypto.transfer import Session
from karakasa.joint.link import Link
from karakasa.joint.meeting import COUNT_BITS, MAX_POOLED, Outcome, meet, own_codes, schema_option
from karakasa.joint.terms import MIN_PEOPLE, Terms, check_min_people, schema_facts
from karakasa.joint.totals import allowed_by_both, at_least, totals
from karakasa.mining.apriori import Items, RuleOptions, find_rules, too_many
from karakasa.mining.item_counts import ItemRows
from karakasa.mining.rules import RuleSet, Supports
from karakasa.tables.encoding import Flags, Integers
from karakasa.tables.one_row_each import Counting
from karakasa.tables.read import TableLike
from karakasa.tables.schema import SchemaLike, read_schema
from karakasa.tables.table import Names

MAX_QUESTIONS = 500_000
_AT_ONCE = 1 << 15


def rules(
    data: TableLike,
    link: Link,
    *,
    schema: SchemaLike,
    columns: Names = None,
    support: float = RuleOptions.support,
    confidence: float = RuleOptions.confidence,
    max_size: int = RuleOptions.max_size,
    counts: bool = False,
    min_people: int = MIN_PEOPLE,
    person: str | None = None,
    count_rows: bool = False,
) -> Outcome[RuleSet]:
    """The itemsets and rules that pass on both sides' rows; their measures only with `counts`."""
    check_min_people(min_people)
    declared = read_schema(schema).select(columns)
    options = RuleOptions(support, confidence, max_size)
    rows = ItemRows.of(own_codes(data, declared, link, Counting(person, count_rows)))
    terms = Terms.of(
        "rules",
        schema_facts(declared),
        columns=",".join(declared.columns) if columns else None,
        support=support,
        confidence=confidence,
        max_size=max_size,
        counts=counts,
        min_people=min_people,
        count_rows=count_rows,
    )
    rounded = f", rounded to a multiple of {min_people}" if min_people > 1 else ""
    reveals = [
        f"to both sides, which itemsets are in at least {100 * support:g}% of all rows and at "
        f"least {min_people} of them",
        f"which rules among those reach a confidence of {100 * confidence:g}%",
        f"the other side's number of rows, and of rows with each of those itemsets{rounded}, "
        f"wherever each side has at least {min_people}, and so where it has fewer"
        if counts
        else "no count, support, confidence or row total",
    ]

    def work(session: Session) -> RuleSet:
        answerer = JointItemsets(session, rows, options, min_people, counts)
        found = find_rules(Items.of(declared), options, answerer)
        notes = (f"Measures come from each side's counts{rounded}.",) if counts and rounded else ()
        return replace(found, notes=notes)

    return meet(link, terms, reveals, work, schema_option(schema))


class JointItemsets:
    """Reveals one bit for each question."""

    def __init__(
        self,
        session: Session,
        rows: ItemRows,
        options: RuleOptions,
        min_people: int,
        counts: bool,
    ) -> None:
        self._session, self._circuit = session, open_circuit(session)
        self._rows, self._options = rows, options
        self._min_people, self._shows_counts = min_people, counts
        self._own_found = np.zeros(0, np.int64)

    def frequent(self, candidates: Integers) -> Flags:
        _check_size(len(candidates))
        circuit, own = self._circuit, self._rows.count(candidates)

        def passes(part: slice) -> Wires:
            common = self._reaches(own[part], self._rows.rows, self._options.support)
            pooled = arithmetic.pooled(circuit, own[part], COUNT_BITS)
            return circuit.both(common, at_least(circuit, pooled, max(self._min_people, 1)))

        frequent = self._ask(len(own), passes)
        self._own_found = np.concatenate([self._own_found, own[frequent]])
        return frequent

    def confident(self, wholes: Integers, antecedents: Integers) -> Flags:
        _check_size(len(wholes))
        own, among = self._own_found[wholes], self._own_found[antecedents]
        return self._ask(
            len(own), lambda part: self._reaches(own[part], among[part], self._options.confidence)
        )

    def supports(self) -> Supports | None:
        if not self._shows_counts:
            return None
        own = np.append(self._rows.rows, self._own_found)  # all rows hold the empty itemset
        shown = allowed_by_both(self._session, own >= self._min_people)
        # Exact counts, however large, can differ by one person. Rounded ones cannot.
        unit = max(self._min_people, 1)
        pooled = totals(self._session.channel, (own + unit // 2) // unit * unit, shown)
        shares, variance = pooled[1:] / pooled[0], 2 * (unit**2 - 1) / 12
        return Supports(shares, np.nan_to_num(variance * (1 + shares**2) / pooled[0] ** 2))

    def _reaches(self, own: Integers, among: Integers | int, share: float) -> Wires:
        """count / among ≥ p / q is q · count − p · among ≥ 0, of which each side has a part."""
        p, q = Fraction(share).limit_denominator(1 << 32).as_integer_ratio()
        return arithmetic.not_negative(self._circuit, q * own - p * among, q * MAX_POOLED)

    def _ask(self, count: int, question: Callable[[slice], Wires]) -> Flags:
        answers = np.concatenate(list(map(question, parts(count, _AT_ONCE))))
        return self._circuit.reveal(answers).astype(bool)


def _check_size(questions: int) -> None:
    if questions > MAX_QUESTIONS:
        raise too_many(f"{questions:,} would be tested at once; the limit is {MAX_QUESTIONS:,}")
