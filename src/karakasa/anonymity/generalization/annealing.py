"""Lowering a grouping's loss by simulated annealing, with four kinds of change."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Ints
from karakasa.anonymity.generalization.forest import Forest
from karakasa.anonymity.generalization.groups import MOVES, WORK, Groups, conclude, groups_of, move
from karakasa.anonymity.generalization.judge import END, Judge
from karakasa.anonymity.generalization.neighbours import (
    MOST_UNITS,
    Shorts,
    features_of,
    near_units,
    price,
)
from karakasa.kernels import bare_kernel, inlined

_HOT, _COLD, _STAGES = 1.5, 0.05, 50
# Of all turns, those below each mark found a group, dissolve one or replace a member.
_FOUND, _DISSOLVE, _REPLACE = 0.1, 0.13, 0.43
_SWAP_PARTNERS = 8
# Work is counted in groups priced, and wider vectors than this count for more.
_USUAL_FEATURES = 48


def anneal(
    forest: Forest, judge: Judge, units: Ints, group_of_unit: Ints, work: float
) -> Iterator[float]:
    """Improve `group_of_unit` in place, with `work` for each unit that has something to gain.

    Yields the share done after each stage. The same input always gives the same groups.
    """
    if len(units) > MOST_UNITS or not group_of_unit.any():  # a huge group, or only one
        return
    nodes, rises = features_of(forest, units)
    groups = groups_of(units, nodes, rises, group_of_unit, judge.constraint.k)
    start = groups.total.sum()
    if start == 0:
        return
    work *= min(1, _USUAL_FEATURES / nodes.shape[1])
    near = near_units(nodes, rises, orders=4 + int(min(work / 200, 20)))
    work *= groups.size[groups.price > 0].sum()
    state, turn = np.ones(1, np.uint64), 0
    for stage, heat in enumerate([*np.geomspace(_HOT, _COLD, _STAGES - 1), 0.0], 1):
        until = int(work * stage / _STAGES)
        turn = _sweep(groups, judge, near, state, start / len(units), heat, turn, until)
        yield stage / _STAGES
    if groups.total.sum() < start:
        group_of_unit[:] = groups.of


@inlined
def _uniform(state: NDArray[np.uint64]) -> float:
    """A linear congruential generator: this is search, not privacy noise."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(((state[0] >> np.uint64(32)) + 0.5) / 4294967296.0)


@bare_kernel
def _sweep(
    groups: Groups,
    judge: Judge,
    near: Shorts,
    state: NDArray[np.uint64],
    usual: float,
    heat: float,
    unit: int,
    until: int,
) -> int:
    """Let each unit in turn propose a change until the work is done. Returns whose turn is next.

    Most of the loss lies in a few costly groups, so a unit that loses more than is `usual` gets
    more turns, and may climb further.
    """
    k = judge.constraint.k
    while groups.counters[WORK] < until:
        groups.counters[WORK] += 1
        unit = unit + 1 if unit + 1 < len(near) else 0
        own = groups.price[groups.of[unit]]
        if own <= 2 * usual * _uniform(state):
            continue
        allowance = -heat * math.sqrt(own * usual) * math.log(_uniform(state)) - 0.5
        kind, ready = _uniform(state), True
        if kind < _FOUND:
            ready = _found(groups, near, unit, k, int(_uniform(state) * len(groups.size)))
        elif kind < _DISSOLVE:
            ready = _dissolve(groups, near, groups.of[unit], allowance)
        elif kind < _REPLACE:
            _replace(groups, near, unit, k, allowance)
        else:
            other = near[unit, int(_uniform(state) * near.shape[1])]
            mover, host = (unit, other) if _uniform(state) < 0.5 else (other, unit)
            _enter(groups, mover, host, k, allowance)
        if groups.counters[MOVES]:
            conclude(groups, judge, allowance if ready else -np.inf)
    return unit


@inlined
def _cost_of_joining(groups: Groups, unit: int, group: int) -> float:
    groups.counters[WORK] += 1
    joined = price(groups.nodes, groups.rises, unit, groups.common, group)
    return float((groups.size[group] + 1) * joined - groups.total[group])


@inlined
def _cost_of_leaving(groups: Groups, unit: int) -> float:
    group = groups.of[unit]
    return float((groups.size[group] - 1) * groups.rest_price[unit] - groups.total[group])


@inlined
def _cheapest_host(groups: Groups, near: Shorts, unit: int) -> tuple[float, int]:
    least, target = np.inf, groups.of[unit]
    for other in near[unit]:
        host = groups.of[other]
        if host != groups.of[unit]:
            cost = _cost_of_joining(groups, unit, host)
            if cost < least:
                least, target = cost, host
    return least, target


@inlined
def _enter(groups: Groups, unit: int, host: int, k: int, allowance: float) -> None:
    """Move `unit` into the group of `host`, alone or in exchange for a member, as is cheapest."""
    nodes, rises, rest, size = groups.nodes, groups.rises, groups.rest, groups.size
    source, target = groups.of[unit], groups.of[host]
    if source == target:
        return
    least, partner = allowance, unit
    if size[source] > k:
        change = _cost_of_leaving(groups, unit) + _cost_of_joining(groups, unit, target)
        if change < least:
            least, partner = change, END
    before = groups.total[source] + groups.total[target]
    floor = size[source] * groups.rest_price[unit] - before  # if the partner cost it nothing
    member = host
    for _ in range(min(size[target], _SWAP_PARTNERS)):
        if floor + size[target] * groups.rest_price[member] < least:
            groups.counters[WORK] += 1
            change = size[target] * price(nodes, rises, unit, rest, member)
            if floor + change < least:
                change += size[source] * price(nodes, rises, member, rest, unit) - before
                if change < least and change != 0:
                    least, partner = change, member
        member = groups.head[target] if groups.after[member] == END else groups.after[member]
    if partner != unit:
        move(groups, unit, target)
        if partner != END:
            move(groups, partner, source)


@inlined
def _replace(groups: Groups, near: Shorts, unit: int, k: int, allowance: float) -> None:
    """Send `unit` to its cheapest host, and fill its place with a unit that can be spared."""
    source, size = groups.of[unit], groups.size
    if groups.rest_price[unit] >= groups.price[source]:
        return
    cost, target = _cheapest_host(groups, near, unit)
    least, filler = allowance - cost + groups.total[source], END
    if size[source] * groups.rest_price[unit] >= least:
        return
    mate = groups.head[source] if groups.after[unit] == END else groups.after[unit]
    for other in near[mate]:
        if groups.of[other] != source and size[groups.of[other]] > k:
            groups.counters[WORK] += 1
            cost = size[source] * price(groups.nodes, groups.rises, other, groups.rest, unit)
            cost += _cost_of_leaving(groups, other)
            if cost < least:
                least, filler = cost, other
    if filler != END:
        move(groups, unit, target)
        move(groups, filler, source)


@inlined
def _dissolve(groups: Groups, near: Shorts, group: int, allowance: float) -> bool:
    """Send each member to its cheapest host. False as soon as that costs too much."""
    change = -groups.total[group]
    while groups.head[group] != END:
        unit = groups.head[group]
        cost, target = _cheapest_host(groups, near, unit)
        change += cost
        if change >= allowance:
            return False
        move(groups, unit, target)
    return True


@inlined
def _found(groups: Groups, near: Shorts, unit: int, k: int, new: int) -> bool:
    """Start a group with `unit` and the nearest that can be spared. False if they are too few."""
    source, size = groups.of[unit], groups.size
    if size[source] <= k or size[new]:
        return False
    move(groups, unit, new)
    for other in near[unit]:
        if size[new] < k and size[groups.of[other]] > k:
            move(groups, other, new)
    while size[new] < k and size[source] > k:
        move(groups, groups.head[source], new)
    return bool(size[new] == k)
