"""Decision trees from noisy rows. Each method supplies likely true rows to the one grower.

`global`, `byclass` and `local` are Agrawal and Srikant's: reconstruct a column's distribution,
then hand its values out to the rows in the order of their reports. They treat one column at a
time. `mixture` draws whole rows from models of all the columns that bear on the label.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np
from threadpoolctl import threadpool_limits

from karakasa import progress
from karakasa.mining.tree import LeafNode, Tree
from karakasa.mining.tree_counts import CountingAnswerer, RowCounts
from karakasa.mining.tree_growing import Level, TreeOptions, TreeTask, grow_tree
from karakasa.noise.channels import Channel
from karakasa.noise.information import support
from karakasa.noise.mixture import Singles, fit_mixture, softmax
from karakasa.noise.reconstruction import reconstruct
from karakasa.tables.encoding import Codes, Encoded, Floats, Integers
from karakasa.tables.schema import Schema
from karakasa.threads import in_threads
from karakasa.wording import counted

Method: TypeAlias = Literal["mixture", "global", "byclass", "local"]

DEFAULT_DEPTH = 12
_FEWEST_TO_SPLIT = 40
_SPLIT_SHARE = 0.004
_MIXTURES = 4
_COMPONENTS = 24
_ROWS_A_COMPONENT = 100
_MOST_DRAWN_ROWS = 50_000
_MOST_HELD_OUT = 20_000
_FEWEST_TO_RECONSTRUCT = 1_000
_RANK_GAIN = 0.1


def rows_to_split(rows: int) -> int:
    """The default of `min_rows` for a noisy table."""
    return max(_FEWEST_TO_SPLIT, round(rows * _SPLIT_SHARE))


def cautious_tree(
    channels: Mapping[str, Channel], target: str, method: Method, options: TreeOptions
) -> Tree:
    """`noisy_tree`, cut down to what the noise leaves evidence for. Its `notes` say how."""
    features, effective_rows, depth = support(channels, target)
    label, notes = channels[target], []
    if depth is not None:
        options = replace(options, max_depth=min(depth, options.max_depth))
        worth = counted(math.ceil(effective_rows), "true row")
        outcome = (
            f"the tree's depth is limited to {options.max_depth}"
            if features
            else "no column shows a link to it, so the tree gives its estimated commonest label"
        )
        notes.append(
            f"For predicting {target!r}, these noisy rows are worth {worth} or so: {outcome}. "
            "Collect more rows, or use fewer columns or a larger --epsilon when adding noise. "
            "--max-depth overrides this."
        )
    if not features:
        labels = label.declared.labels
        shares = np.bincount(label.bins, reconstruct(label))[: len(labels)]
        leaf = LeafNode(label=labels[shares.argmax()])
        return Tree(target=target, labels=labels, categories={}, nodes=(leaf,), notes=tuple(notes))
    kept = {name: c for name, c in channels.items() if name == target or name in features}
    if unused := [name for name in channels if name not in kept]:
        notes.append(f"Not used, as no link to {target!r} survives noise: {', '.join(unused)}.")
    return noisy_tree(kept, target, method, options).model_copy(update={"notes": tuple(notes)})


def noisy_tree(
    channels: Mapping[str, Channel], target: str, method: Method, options: TreeOptions
) -> Tree:
    """A tree for true rows. The generator here only breaks ties and samples: it hides nothing."""
    random, rows = np.random.default_rng(0), len(channels[target].reports)
    # The products are small and many, and BLAS's threads would only fight ours for the cores.
    with threadpool_limits(1, "blas"):
        if method == "mixture":
            codes = _from_mixtures(channels, target, random)
        else:
            codes = _by_rank(channels, target, method, random)
    schema = Schema(
        columns={
            name: channel.declared if name == target else channel.fine
            for name, channel in channels.items()
            if name in codes
        }
    )
    codes[target] = channels[target].bins[codes[target]].astype(np.uint16)
    # Limits count people, and a person may have been drawn several times.
    copies = len(codes[target]) / rows
    min_rows = options.min_rows or rows_to_split(rows)
    min_rows, min_leaf = (max(1, round(limit * copies)) for limit in (min_rows, options.min_leaf))
    task = TreeTask(schema, target, replace(options, min_rows=min_rows, min_leaf=min_leaf))
    table = Encoded(schema, codes)
    counts = _LocalCounts(task, table, channels) if method == "local" else RowCounts(task, table)
    return grow_tree(task, CountingAnswerer(counts))


def _from_mixtures(
    channels: Mapping[str, Channel], target: str, random: np.random.Generator
) -> dict[str, Codes]:
    """Pool draws from several mixtures, which averages away what each fits by chance."""
    rows, labels = len(channels[target].reports), len(channels[target].matrix)
    components = max(min(_COMPONENTS, rows // _ROWS_A_COMPONENT) // labels, 2) * labels
    with progress.task("Modelling the true rows", _MIXTURES + 1) as advance:
        useful = _useful(channels, target, components, random)
        advance(1)

        def draw(own: np.random.Generator) -> dict[str, Codes]:
            order = own.permutation(rows)
            drawn = order[:_MOST_DRAWN_ROWS]
            codes = fit_mixture(useful, target, components, order, own).draw(drawn, own)
            advance(1)
            clear = {name: c.reports[drawn] for name, c in channels.items() if not c.is_noisy}
            return codes | {name: reports.astype(np.uint16) for name, reports in clear.items()}

        parts = list(in_threads(draw, random.spawn(_MIXTURES)))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _useful(
    channels: Mapping[str, Channel], target: str, components: int, random: np.random.Generator
) -> dict[str, Channel]:
    """Drop, the weakest first, each column that does not help to predict held-out labels.

    Every needless column lets the components chase its noise, which costs more than anything else.
    """
    order = random.permutation(len(channels[target].reports))
    held_out, fitted = np.split(order, [min(len(order) // 4, _MOST_HELD_OUT)])
    kept = dict(channels)
    if len(held_out) < 2 or len(kept) <= 2:
        return kept
    mixture = fit_mixture(channels, target, components, fitted, random)
    evidence = {name: mixture.evidence(name, held_out) for name in channels}
    label_chances = np.exp(evidence.pop(target))
    scores = sum(evidence.values(), np.log(mixture.weights, dtype=np.float32))

    def fit(scores: Singles) -> Floats:
        return np.asarray(np.log((softmax(scores) * label_chances).sum(axis=1)), np.float64)

    for name in sorted(evidence, key=lambda name: -fit(scores - evidence[name]).mean()):
        gains = fit(scores) - fit(scores - evidence[name])
        if len(kept) > 2 and gains.mean() <= gains.std() / np.sqrt(len(gains)):
            scores = scores - evidence[name]
            del kept[name]
    return kept


def _by_rank(
    channels: Mapping[str, Channel], target: str, method: Method, random: np.random.Generator
) -> dict[str, Codes]:
    """Categories have no order, so noised ones are drawn from a model with a component a label."""
    label = channels[target]
    order = random.permutation(len(label.reports))
    if any(c.is_noisy and (c is label or not c.is_smooth) for c in channels.values()):
        mixture = fit_mixture(channels, target, len(label.matrix), order, random)
        codes = mixture.draw(np.arange(len(order)), random)
    else:
        codes = {name: channel.reports.astype(np.uint16) for name, channel in channels.items()}
    groups = label.bins[codes[target][order]] * (method != "global")
    for name, channel in channels.items():
        if channel.is_smooth and name != target:
            codes[name][order] = _hand_out(channel, order, groups)
    return codes


def _hand_out(channel: Channel, rows: Integers, groups: Integers) -> Codes:
    """Give each group's rows its reconstructed states, the lowest to the lowest reports."""
    width, count = channel.matrix.shape[1], groups.max() + 1
    keys = groups * width + channel.reports[rows]
    counts = np.bincount(keys, minlength=count * width).reshape(count, width)
    shares = reconstruct(channel, counts.astype(np.float64), _RANK_GAIN)
    ends = np.rint(shares.cumsum(axis=1) * counts.sum(axis=1, keepdims=True)).astype(np.int64)
    states = np.tile(np.arange(shares.shape[1]), count)
    codes = np.empty(len(rows), np.uint16)
    codes[np.argsort(keys, kind="stable")] = np.repeat(states, np.diff(ends, prepend=0).ravel())
    return codes


class _LocalCounts(RowCounts):
    """Hands values out again within each large node, for the columns not tested above it."""

    def __init__(self, task: TreeTask, table: Encoded, channels: Mapping[str, Channel]) -> None:
        super().__init__(task, table)
        self._channels = {
            name: channels[name] for name in task.features if channels[name].is_smooth
        }
        self.rows = np.random.default_rng(0).permutation(self.rows)

    def enter(self, level: Level) -> Integers:
        counts = super().enter(level)
        if not level.depth or level.is_last:
            return counts
        large = (counts >= _FEWEST_TO_RECONSTRUCT).ravel()
        groups = self.node_of_row * counts.shape[1] + self.codes[self.task.target][self.rows]
        for name, channel in self._channels.items():
            untested = [all(test.column != name for test in node.path) for node in level.nodes]
            again = large & np.repeat(untested, counts.shape[1])
            if again.any():
                rows, numbers = self.rows[again[groups]], again.cumsum() - 1
                self.codes[name][rows] = _hand_out(channel, rows, numbers[groups[again[groups]]])
        return counts
