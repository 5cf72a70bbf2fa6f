"""Microaggregation of a table in parts.

Rows near a cut lose their neighbours on its other side. So the groups are then dealt into new
parts, along other cuts, and only there improved.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from karakasa.anonymity.centres import column_errors, loss_of, recode
from karakasa.anonymity.constraint import Ints
from karakasa.anonymity.displacement import (
    Displacement,
    measure_displacement,
    merge_distances,
    merge_movements,
)
from karakasa.anonymity.grouping.cluster import drafted
from karakasa.anonymity.grouping.forming import form_groups, improve_groups
from karakasa.anonymity.grouping.geometry import Points, centres_of
from karakasa.anonymity.grouping.problem import problem_of
from karakasa.anonymity.microaggregation import recode_groups
from karakasa.anonymity.partitioned.cuts import Proposal
from karakasa.anonymity.partitioned.facts import Facts
from karakasa.anonymity.partitioned.recoder import (
    STRAY,
    Outcome,
    by_likeness,
    new,
    plan_tree,
    stands_alone,
)
from karakasa.anonymity.partitioned.tallies import PERSON, person_of, tally
from karakasa.anonymity.points import (
    Axis,
    NumberAxis,
    as_floats,
    coordinates_of,
    embed,
    label_axis,
    origin_of,
)
from karakasa.mining.features import mean_and_spread, numbers_or_days
from karakasa.tables.large.parts import Frame, Parts, dice, own
from karakasa.tables.people import dense_codes

MOST_ROWS = 500_000  # in a part; larger ones take longer for each row, and lose no less
COORDINATE_BYTES = 12  # a point is held in about three copies
LARGEST_TRAVELLER = 0.02  # of a part; a larger group stays where it is, so that parts stay even

_GROUP = own("group")
# How many numbers there are, their mean and their standard deviation.
_Moments = tuple[int, float, float]


@dataclass(frozen=True)
class Averaging:
    """A `Recoder`. `tallies` are those of the categories."""

    facts: Facts
    axes: dict[str, Axis]
    tallies: Mapping[str, Frame]
    working_bytes: int

    @classmethod
    def fit(cls, parts: Parts, facts: Facts, working_bytes: int) -> "Averaging":
        numbers = [name for name in facts.quasi if not facts.is_category(name)]
        axes: dict[str, Axis] = dict(_number_axes(parts, numbers))
        tallies = {n: tally(parts, n, facts.most_values) for n in facts.quasi if n not in axes}
        for name, tallied in tallies.items():
            axes[name] = label_axis(tallied, facts.promise.k, is_postcode=name in facts.codes)
        return cls(facts, {name: axes[name] for name in facts.quasi}, tallies, working_bytes)

    def recode(self, parts: Parts) -> Parts:
        width = sum(axis.width for axis in self.axes.values())
        room = 1 / (1 / parts.capacity + COORDINATE_BYTES * width / self.working_bytes)
        parts = replace(parts, capacity=min(MOST_ROWS, max(int(room), parts.capacity // 8)))
        facts, place, capacity = self.facts, partial(embed, axes=self.axes), parts.capacity
        alike = by_likeness(parts, facts, place, partial(_directions, powers=(8, 2, 1, 0)))
        if len(alike) == 1:
            grouped = alike.map(lambda frame: self._grouped(frame, 0, is_draft=False))
            return grouped.map(self._centred).stored("Grouping")
        tree = plan_tree(parts, facts, place, partial(_directions, powers=(0,)), fair=False)

        def group_and_route(frame: Frame, number: int) -> tuple[Frame, Ints]:
            frame = self._grouped(frame, number, is_draft=facts.settings.effort != "best")
            groups = dense_codes(frame[_GROUP])
            centres = centres_of(place(frame), groups)[0]
            leaves = tree.route(centres, np.zeros(len(centres), np.int32), dice(3, number))
            largest = max(LARGEST_TRAVELLER * capacity, 4 * facts.promise.k)
            return frame, np.where(np.bincount(groups) > largest, number, leaves)[groups]

        dealt = alike.shuffled(group_and_route, max(tree.leaves, len(alike)), "Grouping")
        return dealt.map(partial(self._centred, improve=True)).stored("Improving groups")

    def _grouped(self, frame: Frame, number: int, *, is_draft: bool) -> Frame:
        """A draft's groups keep the promise, but are not yet improved."""
        facts, subjects = self.facts, self.facts.subjects(frame)
        points, seed = embed(frame, self.axes), facts.settings.seed
        telling = coordinates_of([secret.name for secret in subjects.secrets], self.axes)
        if not (stands := stands_alone(subjects, facts)):
            groups = np.zeros(frame.height, np.int32)
        elif is_draft and points.size:
            problem = problem_of(points, facts.promise, subjects, facts.shares, telling)
            groups = drafted(problem, np.random.default_rng(seed or 0))
        else:
            options: dict[str, Any] = {"effort": facts.settings.effort, "seed": seed}
            options |= {"shares": facts.shares, "telling": telling}
            groups = form_groups(points, facts.promise, subjects, **options)
        numbered = pl.Series(_GROUP, groups.astype(np.int64) + (number << 32))
        return frame.with_columns(numbered, pl.lit(not stands).alias(STRAY))

    def _centred(self, frame: Frame, *, improve: bool = False) -> Frame:
        """Strays keep their own values for now."""
        facts, done = self.facts, []
        for (stray,), rows in frame.group_by(STRAY, maintain_order=True):
            quasi = rows.select(facts.quasi)
            if not stray:
                subjects, groups = facts.subjects(rows), dense_codes(rows[_GROUP])
                promise, shares = facts.promise, facts.shares
                if improve:
                    points, seed = embed(rows, self.axes), facts.settings.seed
                    groups = improve_groups(points, groups, promise, subjects, seed, shares)
                    del points
                target = subjects.secret(facts.target)
                quasi = recode_groups(quasi, self.axes, groups, promise, subjects, shares, target)
            done.append(rows.drop(_GROUP).with_columns(c.alias(new(c.name)) for c in quasi))
        return pl.concat(done)

    def released(self, frame: Frame) -> Frame:
        return frame.select(pl.col(new(name)).alias(name) for name in self.facts.quasi)

    def as_one_group(self, rows: Parts) -> dict[str, Any]:
        def one_row_each(frame: Frame) -> Frame:
            """So that one person's many rows cannot fill the sample."""
            has_person = PERSON in frame.columns
            return frame.filter(pl.col(PERSON).is_first_distinct()) if has_person else frame

        def centre(frame: Frame) -> dict[str, Any]:
            everyone = np.zeros(frame.height, np.int32)
            quasi = recode(frame.select(self.facts.quasi), self.axes, everyone, person_of(frame))
            return {new(column.name): column[:1] for column in quasi}

        return rows.map(one_row_each).stored().sample(rows.capacity).whole(centre)

    def outcome(self, parts: Parts) -> Outcome:
        facts = self.facts
        numbers = [name for name in facts.quasi if name not in self.tallies]

        def errors_and_moments(frame: Frame) -> tuple[dict[str, float], dict[str, _Moments]]:
            released = self.released(frame)
            moments = {name: _moments(numbers_or_days(released[name])) for name in numbers}
            return column_errors(frame, released, self.axes), moments

        found = list(parts.each(errors_and_moments, "Measuring"))
        losses = {
            name: loss_of(sum(errors[name] for errors, _ in found), facts.rows)
            for name in facts.quasi
        }
        whole = {name: _pooled([moments[name] for _, moments in found]) for name in numbers}

        def displace(frame: Frame, **known: Any) -> tuple[Displacement, int]:
            options: dict[str, Any] = {"k": facts.promise.k, "codes": facts.codes, "whole": whole}
            person, released = person_of(frame), self.released(frame)
            moved = measure_displacement(frame, released, person=person, **options, **known)
            return moved, frame.height

        movements = merge_movements(list(parts.each(displace, "Measuring")), whole)
        distances = list(parts.each(partial(displace, known=movements), "Measuring"))
        return Outcome(losses, displacement=merge_distances(distances))


def _directions(
    points: Points, rng: np.random.Generator, powers: Sequence[int]
) -> Iterator[Proposal]:
    """Random directions that follow the rows' spread. A higher power is nearer the longest axis."""
    centred = points[:: 1 + len(points) // 5000].astype(np.float64)
    centred -= centred.mean(axis=0)
    for power in powers:
        direction = rng.standard_normal(len(centred)) @ centred
        for _ in range(power):
            direction = centred @ direction @ centred / (np.linalg.norm(direction) or 1)
        yield Proposal(direction / (np.linalg.norm(direction) or 1))


def _number_axes(parts: Parts, names: Sequence[str]) -> dict[str, NumberAxis]:
    def look(frame: Frame) -> list[tuple[int, _Moments]]:
        origins = [origin_of(frame[name]) for name in names]
        return [
            (at, _moments(as_floats(frame[n], at))) for n, at in zip(names, origins, strict=True)
        ]

    axes = {}
    for name, *found in zip(names, *parts.each(look), strict=True):
        origin = min((at for at, (count, _, _) in found if count), default=0)
        moments = [(count, mean + (at - origin), spread) for at, (count, mean, spread) in found]
        mean, spread = _pooled(moments)
        has_blanks = sum(count for count, _, _ in moments) < parts.rows
        axes[name] = NumberAxis(origin, mean, spread or 1.0, has_blanks)
    return axes


def _moments(numbers: np.ndarray) -> _Moments:
    return len(numbers) - int(np.isnan(numbers).sum()), *mean_and_spread(numbers)


def _pooled(parts: Sequence[_Moments]) -> tuple[float, float]:
    """The mean and standard deviation of all parts' numbers together."""
    total = sum(count for count, _, _ in parts)
    shares = [(count / total, mean, spread) for count, mean, spread in parts if count]
    # Counted from one part's mean, a constant column has no rounding error to pass for a spread.
    base = shares[0][1] if shares else 0.0
    mean = base + sum(share * (own - base) for share, own, _ in shares)
    terms = (math.sqrt(share) * math.hypot(spread, own - mean) for share, own, spread in shares)
    return mean, math.hypot(*terms)
