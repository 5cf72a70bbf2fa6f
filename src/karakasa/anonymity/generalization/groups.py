"""Groups of units that can be rearranged on trial: a change stays only if it is good and safe."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Floats, Ints
from karakasa.anonymity.generalization.judge import END, Judge, passes
from karakasa.anonymity.generalization.neighbours import MIXED, Shorts, price
from karakasa.kernels import bare_kernel, inlined, step

# Places in `Groups.counters`.
MOVES, WORK = range(2)


class Groups(NamedTuple):
    """Units are numbered within one block. A group's members form a linked list."""

    names: Ints  # [unit]: its number in the whole table
    nodes: Shorts  # [unit, feature]
    rises: Shorts  # [unit, feature]
    of: Ints  # [unit]: its group
    after: Ints  # [unit]: the next member
    rest: Shorts  # [unit, feature]: what the other members have in common
    rest_price: Floats  # [unit]: each other member's loss if it left
    head: Ints  # [group]
    size: Ints  # [group]
    common: Shorts  # [group, feature]; the last line is scratch
    price: Floats  # [group]: each member's loss
    total: Floats  # [group]: the loss of all its members, before the moves on trial
    log: Ints  # [move]: the unit, where it came from, and where it went
    members: Ints  # scratch
    touched: Ints  # scratch
    counters: NDArray[np.int64]


def groups_of(names: Ints, nodes: Shorts, rises: Shorts, group_of_unit: Ints, k: int) -> Groups:
    units, slots = len(names), 2 * (len(names) // k)  # so that half are always empty
    groups = Groups(
        names=names,
        nodes=nodes,
        rises=rises,
        of=group_of_unit.copy(),
        after=np.empty(units, np.int32),
        rest=np.empty_like(nodes),
        rest_price=np.zeros(units),
        head=np.full(slots, END, np.int32),
        size=np.bincount(group_of_unit, minlength=slots).astype(np.int32),
        common=np.empty((slots + 1, nodes.shape[1]), np.int16),
        price=np.zeros(slots),
        total=np.zeros(slots),
        log=np.empty((units + 2, 3), np.int32),
        members=np.empty(units, np.int32),
        touched=np.empty(slots + 1, np.int32),
        counters=np.zeros(2, np.int64),
    )
    _link_all(groups)
    return groups


@bare_kernel
def _link_all(groups: Groups) -> None:
    for unit in range(len(groups.of)):
        groups.after[unit], groups.head[groups.of[unit]] = groups.head[groups.of[unit]], unit
    for group in range(len(groups.head)):
        _refresh(groups, group)


@inlined
def move(groups: Groups, unit: int, target: int) -> None:
    """Move a unit on trial. Prices stay as they were until `conclude`."""
    entry = groups.log[groups.counters[MOVES]]
    entry[0], entry[1], entry[2] = unit, groups.of[unit], target
    groups.counters[MOVES] += 1
    _relink(groups, unit, target)


@step
def conclude(groups: Groups, judge: Judge, allowance: float) -> None:
    """Keep the moves on trial if they add less than `allowance` and keep the promise, else undo."""
    moves, groups.counters[MOVES] = groups.counters[MOVES], 0
    touched = groups.touched[: _list_touched(groups, moves)]
    good = allowance > -np.inf
    if good:
        for group in touched:
            count = _list_members(groups, group)
            allowance -= count * _price_of(groups, count) - groups.total[group]
        good = allowance > 0
    for group in touched:
        if good and groups.size[group]:
            members = groups.members[: _list_members(groups, group)]
            for place in range(len(members)):
                members[place] = groups.names[members[place]]
            good = passes(judge, members)
    if good:
        for group in touched:
            _refresh(groups, group)
    else:
        for back in range(moves - 1, -1, -1):
            _relink(groups, groups.log[back, 0], groups.log[back, 1])


@inlined
def _list_touched(groups: Groups, moves: int) -> int:
    count = 0
    for entry in range(moves):
        for group in groups.log[entry, 1:]:
            groups.touched[count], place = group, 0
            while groups.touched[place] != group:
                place += 1
            count += place == count
    return count


@inlined
def _relink(groups: Groups, unit: int, target: int) -> None:
    source, after = groups.of[unit], groups.after
    if groups.head[source] == unit:
        groups.head[source] = after[unit]
    else:
        before = groups.head[source]
        while after[before] != unit:
            before = after[before]
            groups.counters[WORK] += 1
        after[before] = after[unit]
    after[unit], groups.head[target], groups.of[unit] = groups.head[target], unit, target
    groups.size[source] -= 1
    groups.size[target] += 1


@inlined
def _list_members(groups: Groups, group: int) -> int:
    count, unit = 0, groups.head[group]
    while unit != END:
        groups.members[count] = unit
        count, unit = count + 1, groups.after[unit]
    groups.counters[WORK] += count
    return count


@inlined
def _meet(into: Shorts, line: int, first: Shorts, one: int, second: Shorts, other: int) -> None:
    """What two lines of features have in common."""
    for feature in range(into.shape[1]):
        node = first[one, feature]
        into[line, feature] = node if node == second[other, feature] else MIXED


@inlined
def _price_of(groups: Groups, count: int) -> float:
    """The loss of each of the first `count` of `members`, as a group."""
    if count == 0:
        return 0.0
    nodes, common, first = groups.nodes, groups.common, groups.members[0]
    scratch = len(common) - 1
    _meet(common, scratch, nodes, first, nodes, first)
    for unit in groups.members[1:count]:
        _meet(common, scratch, common, scratch, nodes, unit)
    return price(nodes, groups.rises, first, common, scratch)


@step
def _refresh(groups: Groups, group: int) -> None:
    """A member's `rest` is what those before it have in common with those after it."""
    count = _list_members(groups, group)
    groups.price[group] = groups.total[group] = 0
    if count < 2:
        return
    nodes, rest, common, members = groups.nodes, groups.rest, groups.common, groups.members
    first, last = members[0], members[count - 1]
    _meet(rest, members[1], nodes, first, nodes, first)
    for place in range(2, count):
        _meet(rest, members[place], rest, members[place - 1], nodes, members[place - 1])
    _meet(common, group, nodes, last, nodes, last)
    for place in range(count - 2, 0, -1):
        _meet(rest, members[place], rest, members[place], common, group)
        _meet(common, group, common, group, nodes, members[place])
    _meet(rest, first, common, group, common, group)
    _meet(common, group, common, group, nodes, first)
    for unit in members[:count]:
        other = last if unit == first else first
        groups.rest_price[unit] = price(nodes, groups.rises, other, rest, unit)
    groups.price[group] = price(nodes, groups.rises, first, common, group)
    groups.total[group] = count * groups.price[group]
