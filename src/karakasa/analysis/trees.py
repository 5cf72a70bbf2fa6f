"""`train --model tree`: one grower, answered by a plain table, a release or a noisy table."""

from functools import partial
from typing import get_args

from karakasa.analysis.mined_tables import MinedTable
from karakasa.analysis.sources import Source, is_quantity
from karakasa.errors import InputError, check_choice, refuse_options
from karakasa.mining.tree import Tree
from karakasa.mining.tree_counts import CountingAnswerer, People, RowCounts
from karakasa.mining.tree_growing import MAX_LABELS, MIN_LEAF, TreeOptions, TreeTask, grow_tree
from karakasa.noise.trees import DEFAULT_DEPTH, Method, cautious_tree, noisy_tree
from karakasa.tables.encoding import encode
from karakasa.tables.one_row_each import Counting
from karakasa.tables.people import Key, person_codes
from karakasa.tables.schema import MAX_CODES, Categories, Column, Schema

# The most bins of an undeclared numeric column, and so one more than its thresholds.
BINS = 255
_BINS_BESIDE_NOISE = 32
_LEAST_MIN_LEAF = 3
_BY_DEFAULT = Counting()


def train_tree(
    source: Source,
    target: str,
    *,
    schema: Schema | None = None,
    max_depth: int | None = None,
    min_rows: int | None = None,
    min_leaf: int | None = None,
    method: Method | None = None,
    counting: Counting = _BY_DEFAULT,
) -> Tree:
    """A tree that predicts raw rows. `method` is how to correct for a noisy table's noise.

    No leaf has its own label, and no undeclared value is named, for under `min_leaf` people.
    """
    if method is not None:
        check_choice("method", method, get_args(Method))
    mined = MinedTable(source, schema)
    target = mined.table.find(target)
    key = _person(mined, target, counting, search=min_leaf != 1)
    people = person_codes(mined.table.frame, key)
    features = [n for n in mined.choose(None, besides=target) if n not in key]
    is_noisy = mined.has_noise([*features, target])
    if method is not None and not is_noisy:
        raise InputError("--method applies only to a noisy table.", "Leave it out.")
    if is_noisy:
        refuse_options("a noisy table", person=counting.person)
    depth = DEFAULT_DEPTH if is_noisy else TreeOptions.max_depth
    if min_leaf is None:
        # A schema's tree must be the one that two parties would grow from the same rows.
        min_leaf = MIN_LEAF if schema else _default_min_leaf(mined, people)
    options = TreeOptions(depth if max_depth is None else max_depth, min_rows, min_leaf)
    mined.draw_values([target])
    _check_labels(mined, target)
    few_labels = mined.table.frame[target].n_unique() <= MAX_LABELS
    mined.draw_values(features, by=target if few_labels else None)
    inputs = mined.declare(features, bins=_BINS_BESIDE_NOISE if is_noisy else BINS)
    labels = _declare_labels(mined, target, people, options.min_holders)
    columns = mined.hide_rare(inputs, people, min_leaf).columns
    recoded = [n for n in columns if mined.release and n in mined.release.quasi]
    prefixed = {n: _matching_raw(columns[n]) for n in recoded if not mined.is_declared(n)}
    declared = Schema(columns=columns | prefixed | labels.columns)
    # Made for a noisy table too, for its checks.
    task = TreeTask(declared, target, options)
    small = None
    if is_noisy:
        grow = cautious_tree if max_depth is None else noisy_tree
        tree = grow(mined.channels(declared), target, method or "mixture", options)
    else:
        counts = RowCounts(task, encode(mined.table, declared))
        count_people = None if people is None else partial(counts.count_people, people)
        answerer = CountingAnswerer(counts, count_people)
        tree, small = grow_tree(task, answerer), answerer.small
    if schema is None and min_leaf > 1:
        tree = tree.pruned(small)
    return tree.model_copy(update={"notes": (*mined.notes, *tree.notes)})


def _matching_raw(column: Column) -> Column:
    """A release may shorten a postcode to 021**, which raw ones must then find by their prefix."""
    if not isinstance(column, Categories):
        return column
    texts = (value for value in column.values if isinstance(value, str))
    prefixes = {text: text.rstrip("*") for text in texts if text.endswith("*") and text.strip("*")}
    return Categories(values=column.values, prefixes=prefixes or None)


def _person(mined: MinedTable, target: str, counting: Counting, *, search: bool) -> Key:
    if counting.person is None:
        return mined.person_key(besides=target) if search and not counting.count_rows else ()
    key = tuple(mined.table.find_all(counting.person))
    if target in key:
        raise InputError(f"{target!r} cannot be both the target and the person.", "Change one.")
    return key


def _default_min_leaf(mined: MinedTable, people: People) -> int:
    """Lower for a table too small to fill two leaves, such as a textbook's."""
    count = mined.table.frame.height if people is None else int(people.max()) + 1
    return min(max(count // 2, _LEAST_MIN_LEAF), MIN_LEAF)


def _declare_labels(mined: MinedTable, target: str, people: People, fewest: int) -> Schema:
    """The labels that enough people hold to be most of a leaf. Rows with another are left out."""
    labelled = mined.table.frame[target].count()
    labels = mined.hide_rare(mined.declare([target], bins=1, few=MAX_CODES), people, fewest)
    left = mined.table.frame[target].count()
    if not left:
        raise InputError(
            f"No value of {target!r} is held by {fewest} people, so a tree would give them away.",
            "Give more rows, or lower --min-leaf for a tree that you will not share.",
        )
    if left < labelled:
        mined.notes.append(f"Rows whose {target!r} under {fewest} people hold were left out.")
    return labels


def _check_labels(mined: MinedTable, target: str) -> None:
    labels = mined.table.frame[target]
    if labels.null_count() == len(labels):
        raise InputError(f"Column {target!r} is blank in every row.", "Choose another target.")
    if not mined.is_declared(target) and is_quantity(mined.table, target):
        raise InputError(
            f"A tree predicts labels, and {target!r} is a number with many values.",
            "Use --model linear, or declare its `range` and `bins` in a schema.",
        )
    if labels.has_nulls() and not mined.has_noise([target]):
        mined.notes.append(f"Rows with a blank {target!r} were left out: {labels.null_count():,}.")
