import threading
from collections import defaultdict

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa import joint
from karakasa.crypto.blocks import Permutation, TweakedHash
from karakasa.errors import InputError
from karakasa.joint import growing
from karakasa.mining.tree_counts import RowCounts
from karakasa.tables.encoding import infer_column
from tests.sides import paired


def plain_tree(rows, schema, target="plan", **options):
    options = {"min_leaf": 5, **options}
    tree = karakasa.train(rows, target=target, model="tree", schema=schema, **options)
    return tree.model_copy(update={"notes": ()})


@pytest.mark.parametrize(
    ("ours", "options"),
    [
        (150, {}),
        (3, {"min_rows": 12, "min_leaf": 1, "max_depth": 3}),
        (297, {"min_rows": 2, "min_leaf": 40}),
        (150, {"max_depth": 0}),
        (150, {"min_rows": 10**12}),
    ],
)
def test_the_tree_is_that_of_the_pooled_rows(people, schema, ours, options):
    rows = people(300, seed=ours)
    outcomes = paired(joint.tree, rows[:ours], rows[ours:], schema=schema, target="plan", **options)
    assert outcomes[0].result == outcomes[1].result == plain_tree(rows, schema, **options)


def test_a_tree_uses_only_the_columns_named_in_any_order(people, schema):
    rows, options = people(200).drop("score"), {"schema": schema, "target": "plan"}
    got = paired(
        joint.tree, rows[:90], rows[90:], {"columns": "AGE,sex"}, columns="sex,age", **options
    )
    fewer = {"columns": {name: schema["columns"][name] for name in ("age", "sex", "plan")}}
    assert got[0].result == plain_tree(rows, fewer)


def test_ties_fall_alike_on_tic_tac_toe(public_data):
    rows = pl.read_csv(public_data / "tic-tac-toe.csv")
    schema = {"columns": {cells.name: infer_column(cells, bins=8) for cells in rows}}
    got = paired(joint.tree, rows[:400], rows[400:], schema=schema, target="Class", min_rows=48)
    assert got[0].result == plain_tree(rows, schema, "Class", min_rows=48)


def test_a_small_leaf_takes_its_parents_label_by_default():
    schema = {"columns": {"job": {"values": ["a", "b", "c"]}, "ill": {"values": ["yes", "no"]}}}
    ours = pl.DataFrame({"job": ["a"] * 20 + ["c"] * 2, "ill": ["no"] * 20 + ["yes"] * 2})
    theirs = pl.DataFrame({"job": ["b"] * 4 + ["c"] * 3, "ill": ["yes"] * 7})
    tree = paired(joint.tree, ours, theirs, schema=schema, target="ill")[0].result
    assert list(tree.predict(pl.DataFrame({"job": ["a", "b", "c"]}))) == ["no", "no", "yes"]


def test_messages_and_work_depend_on_the_tree_alone(people, schema, sizes, monkeypatch):
    blocks, permute = defaultdict(list), Permutation.__call__

    def counting(self, given):
        blocks[threading.current_thread()].append(given.size)
        return permute(self, given)

    monkeypatch.setattr(Permutation, "__call__", counting)
    rows, seen = people(200), []
    for ours, theirs in ((rows[:100], rows[100:]), (rows[:1], pl.concat([rows] * 9)[1:])):
        options = {"schema": schema, "target": "plan", "min_leaf": 1, "max_depth": 2}
        tree = paired(joint.tree, ours, theirs, **options)[0].result
        seen.append((tree, sizes(), sorted(blocks.values())))
        blocks.clear()
    assert seen[0] == seen[1]


def test_no_tweak_or_message_is_used_twice(people, schema, wire, monkeypatch):
    tweaks, hash_ = defaultdict(list), TweakedHash.__call__

    def recording(self, blocks, given):
        tweaks[self].append(given)
        return hash_(self, blocks, given)

    monkeypatch.setattr(TweakedHash, "__call__", recording)
    for _ in range(2):
        paired(joint.tree, people(60), people(60), schema=schema, target="plan", max_depth=2)
    for calls in tweaks.values():
        # A sender hashes a transfer's two labels under one tweak, in two calls.
        used = np.concatenate([call.ravel() for call in {id(c): c for c in calls}.values()])
        assert len(np.unique(used)) == len(used)
    long = b"".join(m[: len(m) // 16 * 16] for side in wire() for m in side if len(m) >= 1024)
    assert len(np.unique(np.frombuffer(long, np.uint64))) == len(long) // 8


def test_round_trips_follow_depth_and_not_nodes(people, schema):
    rows = people(600)
    few, many = (
        paired(joint.tree, rows, rows, schema=schema, target="plan", max_depth=3, min_rows=least)[1]
        for least in (150, 2)
    )
    assert len(many.result.nodes) > 1.5 * len(few.result.nodes)
    assert many.traffic.round_trips == few.traffic.round_trips


def test_nothing_overflows_at_the_most_rows_on_both_sides(people, schema, monkeypatch):
    class Magnified(RowCounts):
        def enter(self, level):
            return super().enter(level) << 18

        def histograms(self, nodes):
            return super().histograms(nodes) << 18

    monkeypatch.setattr(growing, "RowCounts", Magnified)
    rows, options = people(128, blanks=0), {"max_depth": 3, "min_leaf": 1}
    got = paired(joint.tree, rows[:64], rows[64:], schema=schema, target="plan", **options)
    assert got[0].result == plain_tree(rows, schema, **options)


def test_one_row_more_is_refused_before_pairing(schema):
    rows = pl.DataFrame({"age": np.zeros(2**24 + 1, np.int8)})
    with pytest.raises(InputError, match="a side may bring 16,777,216"):
        joint.tree(rows, None, schema=schema, target="plan")
