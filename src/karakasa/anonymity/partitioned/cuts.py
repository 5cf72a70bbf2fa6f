"""Dividing rows into parts of like rows, by a tree of straight cuts that is planned on a sample.

Each part must keep the promise by itself. Where a plain cut would leave one side without enough
people, or with the wrong mix of secrets, each stratum of rows is cut at a threshold of its own.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import NamedTuple, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Constraint, Floats, Ints, constraint_of, passing
from karakasa.anonymity.grouping.geometry import Points
from karakasa.anonymity.partitioned.facts import Facts, secret
from karakasa.anonymity.partitioned.tallies import PERSON
from karakasa.tables.large.parts import Frame, dice
from karakasa.tables.positions import positions

JITTER = 1e-6  # parts equal rows, and is too small to reorder others
TRIES = 4  # plain cuts to try before cutting by strata
STRATA = 4093
MOST_CODES = 64  # of one secret; its rarer values share the last
QUANTILES = 20  # that an ordered secret is shared out by, for t
# A side of a plain cut may be able to form this much smaller a share of groups than both together.
LEAST_ROOM = 0.2
FEWEST_SEEN = 4  # rows of a stratum that give it a threshold; fewer are dealt out by chance


class Proposal(NamedTuple):
    """A direction to cut across. With no `threshold`, the cut falls where sizes call for it."""

    direction: Floats
    threshold: float | None = None


Proposer: TypeAlias = Callable[[Points, np.random.Generator], Iterator[Proposal]]


@dataclass(frozen=True)
class Cut:
    """`thresholds` has one for all rows or one for each stratum. Under NaN, `share` go low."""

    direction: Floats
    thresholds: Floats
    share: float

    def is_low(self, points: Points, strata: Ints, rng: np.random.Generator) -> NDArray[np.bool_]:
        chance = rng.random(len(points))
        limit = self.thresholds[strata % len(self.thresholds)]
        below = _along(points, self.direction, chance) < limit
        return np.where(np.isnan(limit), chance < self.share, below)


Node: TypeAlias = "int | tuple[Cut, Node, Node]"


@dataclass(frozen=True)
class Tree:
    """`crowded` lists the people who have so many rows that they could fill a part."""

    root: Node
    leaves: int
    crowded: pl.Series

    def route(self, points: Points, strata: Ints, rng: np.random.Generator) -> Ints:
        """The leaf of each point."""
        leaves = np.empty(len(points), np.int32)
        waiting = [(self.root, np.arange(len(points)))]
        while waiting:
            node, rows = waiting.pop()
            if isinstance(node, int):
                leaves[rows] = node
            elif len(rows):
                low = node[0].is_low(points[rows], strata[rows], rng)
                waiting += (node[1], rows[low]), (node[2], rows[~low])
        return leaves

    def strata(self, frame: Frame, facts: Facts) -> Ints:
        return _strata(_traits(frame, facts, self.crowded))


def plan(
    sample: Frame, points: Points, facts: Facts, capacity: int, propose: Proposer, *, fair: bool
) -> Tree:
    """Cuts that leave at most about `capacity` rows a part. Only `fair` ones heed the promise."""
    rng, numbers = dice(int(fair)), count()
    most = max(2.0, 1.02 * capacity * sample.height / facts.rows)
    crowded = _crowded(sample, most)
    traits = _traits(sample, facts, crowded)
    strata = _strata(traits)
    umpire = _Umpire(traits, _strict(sample, facts), facts, most) if fair else None

    def grow(rows: NDArray[np.int64]) -> Node:
        if (needed := math.ceil(len(rows) / most)) <= 1:
            return next(numbers)
        here = points[rows]
        cuts = [
            _plain(here, one, needed // 2 / needed, rng)
            for one in islice(propose(here, rng), TRIES)
        ]
        for cut in cuts:
            low = cut.is_low(here, strata[rows], rng)
            if umpire is None or umpire.allows(rows, low):
                break
        else:
            cut = _stratified(here, strata[rows], cuts[0], rng)
            low = cut.is_low(here, strata[rows], rng)
        return cut, grow(rows[low]), grow(rows[~low])

    root = grow(np.arange(sample.height))
    return Tree(root, next(numbers), crowded)


def _along(points: Points, direction: Floats, chance: Floats) -> Floats:
    return np.asarray(np.einsum("ij,j->i", points, direction, dtype=np.float64) + JITTER * chance)


def _plain(points: Points, proposal: Proposal, share: float, rng: np.random.Generator) -> Cut:
    direction, threshold = proposal
    along = _along(points, direction, rng.random(len(points)))
    if threshold is None:
        return Cut(direction, np.quantile(along, [share]), share)
    return Cut(direction, np.array([threshold]), float((along < threshold).mean()))


def _stratified(points: Points, strata: Ints, like: Cut, rng: np.random.Generator) -> Cut:
    along = _along(points, like.direction, rng.random(len(points)))
    thresholds = np.full(STRATA, np.nan)
    for stratum in np.flatnonzero(np.bincount(strata) >= FEWEST_SEEN):
        thresholds[stratum] = np.quantile(along[strata == stratum], like.share)
    return Cut(like.direction, thresholds, like.share)


def _crowded(sample: Frame, most: float) -> pl.Series:
    if PERSON not in sample.columns:
        return pl.Series(PERSON, [], pl.UInt64)
    counts = sample[PERSON].value_counts(name="rows")
    return counts.filter(pl.col("rows") > max(FEWEST_SEEN, most / 10))[PERSON]


def _traits(frame: Frame, facts: Facts, crowded: pl.Series) -> Ints:
    """[trait, row]: whether the row is a crowded person's, then a small code for each secret."""
    traits = [np.zeros(frame.height, np.int32)]
    if len(crowded):
        traits[0] += frame[PERSON].is_in(crowded.implode()).to_numpy()
    if facts.promise.l == 1 and facts.promise.t is None and facts.promise.c is None:
        return np.stack(traits)
    secrets = facts.with_secrets(frame)
    for name, bands in facts.bands.items():
        values = secrets[secret(name)]
        if facts.whole is not None and facts.edges[name] is not None:
            weights = facts.whole[name]["weight"].to_numpy()
            quantile = (weights.cumsum() - weights) / weights.sum() * QUANTILES
            traits.append(quantile.astype(np.int32)[positions(values, facts.whole[name]["value"])])
        else:
            commonest = bands.top_k(MOST_CODES - 1, by=["rows", "value"]).sort("value")["value"]
            traits.append(positions(values, commonest, MOST_CODES - 1))
    return np.stack(traits)


def _strata(traits: Ints) -> Ints:
    strata = np.zeros(traits.shape[1], np.int32)
    for codes in traits:
        strata = (strata * MOST_CODES + codes) % STRATA
    return strata


def _strict(sample: Frame, facts: Facts) -> Constraint:
    """Bounds on shares that leave room for the smaller groups inside a part to vary."""
    exact = constraint_of(facts.promise, facts.subjects(sample), facts.shares)
    return exact._replace(t=exact.t / 2, c=exact.c * 0.9, entropy=exact.entropy * 1.05)


@dataclass(frozen=True)
class _Umpire:
    """Judges a plain cut by the sample's rows on each side."""

    traits: Ints
    constraint: Constraint
    facts: Facts
    most: float

    def allows(self, rows: NDArray[np.int64], low: NDArray[np.bool_]) -> bool:
        if low.all() or not low.any():
            return False
        room = self._room(rows) / len(rows)
        for side in rows[low], rows[~low]:
            least = max(FEWEST_SEEN * len(side) / self.most, LEAST_ROOM * room * len(side))
            if self._room(side) < min(least, len(side) / self.facts.promise.k):
                return False
        return bool(passing(self.constraint, low.astype(np.int32), rows.astype(np.int32)).all())

    def _room(self, rows: NDArray[np.int64]) -> float:
        """The most groups that these rows could form."""
        k, l = self.facts.promise.k, self.facts.promise.l
        crowded, *secrets = self.traits[:, rows]
        room = min(len(rows) / k, np.count_nonzero(crowded == 0) / (k - 1))
        for codes in secrets:
            # Every group needs l - j rows from outside the j commonest values.
            outside = len(rows) - np.sort(np.bincount(codes))[::-1].cumsum()
            room = min([room, *(left / (l - j) for j, left in enumerate(outside[: l - 1], 1))])
        return float(room)
