"""What an audit finds."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from karakasa.anonymity.auditing.linkage import Linkage
from karakasa.anonymity.auditing.measures import ROUNDING, Measures
from karakasa.anonymity.auditing.risk import Cause, Risk
from karakasa.errors import CheckFailedError, InputError
from karakasa.tables.identifiers import Identifier
from karakasa.wording import counted

# These may be random codes or harmless text, so they are reported but do not fail a gate.
_DOUBTFUL = (Identifier.RECORD_NUMBER, Identifier.ROW_NUMBER, Identifier.CODE, Identifier.FREE_TEXT)


@dataclass(frozen=True, repr=False)
class Audit:
    """How exposed the people in one table are. It holds column names, and no cell's value.

    `identifiers` gives the kind of each column that names people outright, whatever k is.
    `unique_histories` counts the people who are singled out once `person` links their rows.
    Where people have several rows that cannot be told apart, `assured_k` is the manifest's promise.
    """

    quasi: tuple[str, ...]
    person: tuple[str, ...]
    people: int
    measures: Measures
    recursive_l: int
    threshold: float
    sampling_fraction: float | None
    risk: Risk
    causes: tuple[Cause, ...]
    unique_histories: int | None = None
    assured_k: int | None = None
    linkage: Linkage | None = None
    identifiers: Mapping[str, Identifier] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Audit: k={self.k}, l={self.l}, t={self.t}>"

    @property
    def k(self) -> int:
        """The fewest people who share a combination of quasi-identifiers."""
        return self.measures.k

    @property
    def l(self) -> int | None:  # noqa: E743 (the field's own name)
        """Distinct l of the worst sensitive column, or None if there is none."""
        return min((one.l for one in self.measures.sensitive.values()), default=None)

    @property
    def t(self) -> float | None:
        """t of the worst sensitive column, or None if there is none."""
        return max((one.t for one in self.measures.sensitive.values()), default=None)

    def require(self, k: int | None = None, l: int | None = None, t: float | None = None) -> None:
        """Raise `CheckFailedError` unless the table reaches each figure that is given."""
        if faults := self.shortfalls(k, l, t):
            raise CheckFailedError(" ".join(faults), "Protect the table with `karakasa anonymize`.")

    def shortfalls(
        self, k: int | None = None, l: int | None = None, t: float | None = None
    ) -> list[str]:
        """A sentence for each of these figures that the table does not reach.

        No table hides people among k while another column names them.
        """
        if t is not None and not 0 <= t <= 1:
            raise InputError(f"t must lie between 0 and 1, not {t!r}.", "Try 0.2.")
        if self.l is None and (l is not None or t is not None):
            raise InputError("l and t need a sensitive column.", "Name one with --sensitive.")
        faults = []
        if k is not None and self.k < k:
            rows, classes = self.measures.short_of(k)
            faults.append(
                f"{counted(rows, 'row')} in {counted(classes, 'class', 'classes')} "
                f"fall{'s' * (rows == 1)} short of k = {k}."
            )
        elif k is not None and self.assured_k and self.assured_k < k:
            faults.append(f"Counted in people, only k = {self.assured_k} is assured, not {k}.")
        if k is not None and k > 1:
            faults += (
                f"{name!r} seems to hold each person's {kind}: remove it, or add it to --quasi."
                for name, kind in self.identifiers.items()
                if kind not in _DOUBTFUL
            )
        for name, found in self.measures.sensitive.items():
            if l is not None and found.l < l:
                faults.append(f"{name!r} has l = {found.l}, short of {l}.")
            if t is not None and found.t > t + ROUNDING:
                faults.append(f"{name!r} has t = {found.t:.4f}, above {t}.")
        return faults

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `--json` prints it. A c that no number reaches is None."""
        sensitive = {
            name: {key: None if math.isinf(value) else value for key, value in asdict(one).items()}
            for name, one in self.measures.sensitive.items()
        }
        return {
            "k": self.k,
            "l": self.l,
            "t": self.t,
            "rows": self.measures.rows,
            "people": self.people,
            "classes": self.measures.classes,
            "quasi": list(self.quasi),
            "person": list(self.person),
            "sensitive": sensitive,
            "recursive_l": self.recursive_l,
            "threshold": self.threshold,
            "sampling_fraction": self.sampling_fraction,
            "risk": asdict(self.risk),
            "causes": [asdict(cause) for cause in self.causes],
            "class_sizes": self.measures.sizes.to_dicts(),
            "unique_histories": self.unique_histories,
            "assured_k": self.assured_k,
            "linkage": self.linkage and asdict(self.linkage),
            "identifiers": {name: str(kind) for name, kind in self.identifiers.items()},
            "notes": list(self.notes),
        }
