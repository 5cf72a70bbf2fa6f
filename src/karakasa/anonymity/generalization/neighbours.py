"""Units as vectors whose differences price a group, and each unit's near neighbours.

A *feature* is a column at one level. Units that differ in a feature must go at least one level
higher in that column, which adds that feature's *rise* to the loss of each. So the loss of a row
in a group is the sum of the rises of the features in which the group's units are not all equal.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from karakasa.anonymity.constraint import Ints
from karakasa.anonymity.generalization.forest import UNUSABLE, Forest
from karakasa.kernels import bare_kernel, inlined

# Short integers halve the memory that a search runs over, and double the SIMD lanes.
Shorts: TypeAlias = NDArray[np.int16]

MOST_UNITS = 32_000
MIXED = -1
_WHOLE_CELL = 30_000  # a loss of 1
_LANES = 16
_NEIGHBOURS = 16
_WINDOW = 6


def features_of(forest: Forest, units: Ints) -> tuple[Shorts, Shorts]:
    """`nodes` and `rises`, each [unit, feature], of no more than `MOST_UNITS` units."""
    features = []
    unlike_any = MIXED - 1 - np.arange(len(units))
    for starts, top in zip(forest.starts[:, units], forest.tops, strict=True):
        different, start = np.unique(starts, return_inverse=True)
        path = forest.above[: top + 1, different]
        loss = np.ceil(forest.loss[path] * _WHOLE_CELL)
        for node, rise in zip(path, np.diff(loss, axis=0), strict=False):
            usable = node != UNUSABLE
            if rise.any() and (node.min() != node.max() or not usable.all()):
                rank = np.unique(node, return_inverse=True)[1]
                features.append((np.where(usable[start], rank[start], unlike_any), rise[start]))
    width = _LANES * (max(len(features) - 1, 0) // _LANES + 1)
    nodes, rises = np.zeros((2, len(units), width), np.int16)
    for feature, (node, rise) in enumerate(features):
        nodes[:, feature], rises[:, feature] = node, rise
    return nodes, rises


@inlined
def price(nodes: Shorts, rises: Shorts, unit: int, labels: Shorts, other: int) -> int:
    """Each row's loss if `unit` joins units that have `labels[other]` in common."""
    total = np.int32(0)
    for feature in range(nodes.shape[1]):
        differs = nodes[unit, feature] != labels[other, feature]
        total = np.int32(total + np.int16(rises[unit, feature] * differs))
    return int(total)


def near_units(nodes: Shorts, rises: Shorts, orders: int) -> Shorts:
    """[unit, rank]: the cheapest partners among those close by, as given and in sorted orders.

    Each order sorts first by the features that cost most to differ in, give or take a random
    factor, so that each brings different units together.
    """
    random = np.random.default_rng(0)
    digits = np.ascontiguousarray(np.maximum(nodes, 0).T)
    cost = rises.mean(axis=0)
    order = np.arange(len(nodes), dtype=np.int16)
    near = np.repeat(order[:, None], _NEIGHBOURS, axis=1)
    prices = np.full(near.shape, np.iinfo(np.int32).max, np.int32)
    _meet(nodes, rises, order, near, prices)
    for _ in range(orders):
        keys = np.argsort(cost * random.lognormal(size=len(cost)))
        order = np.lexsort(digits[keys[cost[keys] > 0]]).astype(np.int16)
        _meet(nodes, rises, order, near, prices)
    return near


@bare_kernel
def _meet(nodes: Shorts, rises: Shorts, order: Shorts, near: Shorts, prices: Ints) -> None:
    """Offer each unit those beside it in `order`. Each list stays sorted by price."""
    for place in range(len(order)):
        unit = order[place]
        partners, costs = near[unit], prices[unit]
        for other in order[max(place - _WINDOW, 0) : place + _WINDOW + 1]:
            cost = price(nodes, rises, unit, nodes, other)
            if other == unit or cost >= costs[-1]:
                continue
            known = False
            for partner in partners:
                known |= partner == other
            if not known:
                rank = len(partners) - 1
                while rank and costs[rank - 1] > cost:
                    partners[rank], costs[rank] = partners[rank - 1], costs[rank - 1]
                    rank -= 1
                partners[rank], costs[rank] = other, cost
