"""Local recoding: small groups of like rows, each released under the narrowest labels it fits."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from threading import Event, get_ident

import numpy as np
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity.constraint import Constraint, Ints, constraint_of, members_of, passing
from karakasa.anonymity.generalization.annealing import anneal
from karakasa.anonymity.generalization.forest import Forest, equal_rows, plant
from karakasa.anonymity.generalization.hierarchy import Column, representatives
from karakasa.anonymity.generalization.judge import Judge, judge_of
from karakasa.anonymity.generalization.topdown import split_down
from karakasa.anonymity.numbering import renumber
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.tables.people import dense_codes
from karakasa.threads import in_threads

_BATCH = 16_000
# The search for each row: all of it up to 60,000 rows, and no less than the least for more.
_MOST_WORK, _LEAST_WORK, _FULLY_WORKED_UNITS = 1200, 400, 60_000
_BEST_EFFORT = 30


def recode_locally(
    columns: Sequence[Column],
    promise: Promise,
    subjects: Subjects,
    effort: str,
    block_of_row: Ints | None,
    shares: Sequence[NDArray[np.float64]] | None = None,
) -> list[Ints]:
    """For each column, each row's node. Each block, or else the table, must keep the promise."""
    constraint = constraint_of(promise, subjects, shares)
    blocks = np.zeros(subjects.rows, np.int32) if block_of_row is None else renumber(block_of_row)
    if block_of_row is None or subjects.person is None:
        judge = partial(judge_of, constraint, np.empty(0, np.int32), np.empty(0, np.int64))
        groups = _group(plant(columns, promise.k), judge, blocks, effort)
    else:
        person = subjects.person
        judge = partial(judge_of, constraint, *members_of(person))
        forest = plant(columns, promise.k, person)
        groups = _group(forest, judge, blocks[representatives(person)], effort)[person]
    return _settle(columns, groups, blocks, constraint)


def _group(forest: Forest, new_judge: Callable[[], Judge], blocks: Ints, effort: str) -> Ints:
    """Each unit's group: split from the top, and then improved a batch at a time."""
    judges: defaultdict[int, Judge] = defaultdict(new_judge)  # each thread needs its own scratch
    work = max(_MOST_WORK * min(1, _FULLY_WORKED_UNITS / len(blocks)), _LEAST_WORK)
    work *= _BEST_EFFORT if effort == "best" else 1
    with progress.task("Grouping rows", len(blocks)) as advance:
        units, groups = split_down(forest, new_judge(), blocks)
        group_of_unit, interrupted = np.empty_like(groups), Event()

        def improve(batch: slice) -> None:
            own, shown = groups[batch] - groups[batch.start], 0.0
            for done in anneal(forest, judges[get_ident()], units[batch], own, work):
                if interrupted.is_set():
                    return
                advance(len(own) * (done - shown))
                shown = done
            advance(len(own) * (1 - shown))
            group_of_unit[units[batch]] = batch.start + renumber(own)

        list(in_threads(improve, _batches(groups, np.bincount(blocks)), interrupted))
    return renumber(group_of_unit)


def _batches(groups: Ints, block_sizes: NDArray[np.intp]) -> list[slice]:
    """Runs of whole groups, each within one block, of about equal size."""
    marks: list[int] = []
    start = 0
    for size in block_sizes.tolist():
        marks += range(start, start + size, math.ceil(size / math.ceil(size / _BATCH)))
        start += size
    cuts = np.unique(np.searchsorted(groups, groups[marks])).tolist()
    return [slice(*ends) for ends in pairwise([*cuts, len(groups)])]


def _settle(
    columns: Sequence[Column], groups: Ints, blocks: Ints, constraint: Constraint
) -> list[Ints]:
    """Label the groups. Groups with the same labels are one in the release, and are tested so.

    Such a union can fail only if a person has rows on both sides, which changes their weight. It
    is then joined to its neighbour in the order of labels, until all pass.
    """
    while True:
        nodes = [column.covering_nodes(groups) for column in columns]
        texts = [_text_codes(column, node) for column, node in zip(columns, nodes, strict=True)]
        classes = equal_rows([blocks[representatives(groups)], *texts])[groups]
        fails = ~passing(constraint, classes)
        if not fails.any():
            return [node[groups] for node in nodes]
        assert len(fails) > 1
        joins_previous = np.append(False, fails[:-1])
        joins_previous[-1] |= fails[-1]
        groups = (np.cumsum(~joins_previous, dtype=np.int32) - 1)[classes]


def _text_codes(column: Column, nodes: Ints) -> NDArray[np.int32]:
    """The same code for nodes that are written alike, as a given hierarchy's may be."""
    used = renumber(nodes)
    return dense_codes(column.hierarchy.labels.gather(nodes[representatives(used)]))[used]
