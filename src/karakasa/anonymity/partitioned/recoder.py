"""What the two ways to recode a table in parts have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from karakasa.anonymity.constraint import Ints, constraint_of, passing
from karakasa.anonymity.grouping.geometry import Points
from karakasa.anonymity.partitioned.cuts import Proposer, Tree, plan
from karakasa.anonymity.partitioned.facts import Facts
from karakasa.anonymity.promise import Subjects
from karakasa.tables.large.parts import SAMPLE_A_PART, Frame, Parts, dice, own

if TYPE_CHECKING:
    from karakasa.anonymity.displacement import Displacement
    from karakasa.anonymity.generalization.meanings import Meanings

# Marks the rows of a part that cannot keep the promise by itself.
STRAY = own("stray")
FEWEST_SAMPLED = 40_000
_ROUTED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Outcome:
    """The whole release's figures, as in `Recoded`."""

    column_loss: Mapping[str, float]
    displacement: "Displacement | None" = None
    labels: "Meanings | None" = None
    hierarchies: Callable[[], Mapping[str, str]] | None = None


class Recoder(Protocol):
    """Rows keep their true values throughout, and gain `STRAY` and a `new` form of each column."""

    def recode(self, parts: Parts) -> Parts:
        """Group and recode every part."""

    def released(self, frame: Frame) -> Frame:
        """The quasi-identifiers as they will be written."""

    def as_one_group(self, rows: Parts) -> dict[str, Any]:
        """The `new` values that these rows would share, however many they are."""

    def outcome(self, parts: Parts) -> Outcome: ...


def new(name: str) -> str:
    return own(f"new {name}")


def plan_tree(
    parts: Parts,
    facts: Facts,
    place: Callable[[Frame], Points],
    propose: Proposer,
    *,
    fair: bool = True,
) -> Tree:
    """Cuts, planned where the sample lies."""
    capacity = parts.capacity
    sample = parts.sample(max(FEWEST_SAMPLED, SAMPLE_A_PART * parts.rows // capacity))
    return sample.whole(lambda rows: plan(rows, place(rows), facts, capacity, propose, fair=fair))


def by_likeness(
    parts: Parts, facts: Facts, place: Callable[[Frame], Points], propose: Proposer
) -> Parts:
    """Parts of like rows, each in an order that its values alone decide."""
    tree = plan_tree(parts, facts, place, propose)

    def route(frame: Frame, number: int) -> tuple[Frame, Ints]:
        rng, runs = dice(2, number), frame.iter_slices(_ROUTED_AT_ONCE)
        leaves = [tree.route(place(run), tree.strata(run, facts), rng) for run in runs]
        return frame, np.concatenate(leaves)

    alike = parts.shuffled(route, tree.leaves, "Partitioning")
    return alike.map(lambda frame: frame[np.argsort(frame.hash_rows().to_numpy())])


def stands_alone(subjects: Subjects, facts: Facts) -> bool:
    """Whether a part's rows keep the promise when they are one group."""
    constraint = constraint_of(facts.promise, subjects, facts.shares)
    return bool(passing(constraint, np.zeros(subjects.rows, np.int32))[0])
