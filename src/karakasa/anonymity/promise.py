"""What a release promises of every group, and the facts about rows that the promise concerns."""

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.numbering import renumber
from karakasa.formats import Record

Diversity: TypeAlias = Literal["distinct", "entropy", "recursive"]


class Promise(Record):
    """k-anonymity, l-diversity and t-closeness, all counted in people.

    Within a group each person weighs 1, shared equally among their rows in it. For every
    sensitive column, a group must hold `l` different values (bands, for numbers and dates) that
    come from `l` different people. `entropy` also needs an entropy of at least log(l);
    `recursive` also needs the commonest value to weigh less than `c` times the l-th commonest
    and all rarer ones together. `t` bounds the earth mover's distance between a group's values
    and the whole table's, where again each person weighs 1. A blank is a value like any other.
    """

    k: int
    l: int = 1
    diversity: Diversity = "distinct"
    c: float | None = None
    t: float | None = None


@dataclass(frozen=True)
class Secret:
    """One sensitive column, as codes from 0 for each row.

    Diversity counts `bands`. Closeness compares `values`, which for an `ordered` column are ranks
    among its different values. For a category the two are the same.
    """

    name: str
    bands: NDArray[np.int32]
    values: NDArray[np.int32]
    ordered: bool


@dataclass(frozen=True)
class Subjects:
    """Whose each row is (codes from 0; None if each row is one person) and what it must hide."""

    rows: int
    person: NDArray[np.int32] | None = None
    secrets: tuple[Secret, ...] = ()

    @property
    def people(self) -> int:
        return self.rows if self.person is None else int(self.person.max()) + 1

    def secret(self, name: str | None) -> Secret | None:
        return next((one for one in self.secrets if one.name == name), None)

    def take(self, rows: NDArray[np.int64]) -> "Subjects":
        """These rows, in this order, as a table of their own: codes close up from 0."""

        def picked(codes: NDArray[np.int32]) -> NDArray[np.int32]:
            return renumber(codes[rows])

        secrets = (replace(s, bands=picked(s.bands), values=picked(s.values)) for s in self.secrets)
        return Subjects(
            len(rows), None if self.person is None else picked(self.person), (*secrets,)
        )
