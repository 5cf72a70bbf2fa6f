import json
import math
import subprocess
import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import karakasa
from karakasa.errors import InputError
from karakasa.mining.tree_growing import TIE, Leaf, TreeOptions, TreeTask, grow_tree
from karakasa.tables.schema import read_schema

BEER = "sex,age,car,beer\nF,20,Y,0\nM,10,N,1\nM,30,Y,1\nF,30,Y,1\nF,10,N,0\nM,20,N,1\n"
COLUMNS = {"a": {"values": ["p", "q", "r"]}, "x": {"edges": [0, 1, 2, 3, 4]}}
SCHEMA = {"columns": COLUMNS | {"b": {"values": ["s", "t"]}, "y": {"values": ["u", "v", "w"]}}}
TYPES = {"a": pl.String, "x": pl.Int64, "b": pl.String, "y": pl.String}
ROW = st.tuples(*(st.sampled_from([*values, None]) for values in ("pqr", range(4), "st")))


def id3(rows, query, tests, depth, min_rows, min_leaf, inherited=None):
    """The label of one query, by the textbook recursion."""
    counts = Counter(row[-1] for row in rows)
    label = inherited if inherited and len(rows) < min_leaf else max("uvw", key=counts.__getitem__)
    if not depth or not tests or len(counts) < 2 or len(rows) < max(min_rows, min_leaf):
        return label

    def side(test, row):
        value = row[test[0]]
        return value if value is None or test[1] is None else value >= test[1]

    def entropy(test):
        sides = Counter(side(test, row) for row in rows)
        both = Counter((side(test, row), row[-1]) for row in rows)
        return -sum(n * math.log(n / sides[s]) for (s, _), n in both.items()) / len(rows)

    best = next(test for test in tests if entropy(test) <= min(map(entropy, tests)) + TIE)
    taken = side(best, query)
    left = [
        test
        for test in tests
        if test[0] != best[0] or (test != best and taken == (test[1] > best[1]))
    ]
    below = [row for row in rows if side(best, row) == taken]
    return id3(below, query, left, depth - 1, min_rows, min_leaf, label)


@given(
    st.lists(st.tuples(ROW, st.sampled_from("uvw")), min_size=1, max_size=60),
    st.lists(ROW, min_size=5, max_size=12),
    st.tuples(st.integers(0, 5), st.integers(1, 6), st.integers(1, 4)),
)
def test_it_is_id3(labelled, queries, limits):
    rows = [(*row, label) for row, label in labelled]
    options = dict(zip(("max_depth", "min_rows", "min_leaf"), limits, strict=True))
    frame = pl.DataFrame(rows, TYPES, orient="row")
    tree = karakasa.train(frame, target="y", model="tree", schema=SCHEMA, **options)
    tests = [(0, None), (1, 1), (1, 2), (1, 3), (2, None)]
    asked = pl.DataFrame([(*query, None) for query in queries], TYPES, orient="row")
    assert list(tree.predict(asked)) == [id3(rows, query, tests, *limits) for query in queries]


def test_the_root_of_the_beer_table_is_sex(cli, tmp_path):
    (data := tmp_path / "beer.csv").write_text(BEER)
    model, page, out = tmp_path / "m.json", tmp_path / "m.html", tmp_path / "p.csv"
    done = cli("train", data, "--target", "BEER", "--model", "tree", "-o", model, "--report", page)
    assert done.status == 0
    assert json.loads(model.read_text())["nodes"][0]["column"] == "sex"
    assert done.out == "sex = F: beer = 0\nsex = M or anything else: beer = 1\n"
    assert "sex = F" in page.read_text()
    done = cli("train", data, "--target", "beer", "--model", "tree", "-o", model, "--min-leaf", 1)
    assert "age >= 25: beer = 1" in done.out or "age >= 30: beer = 1" in done.out
    assert cli("predict", model, data, "-o", out).status == 0
    assert pl.read_csv(out)["prediction"].to_list() == [0, 1, 1, 1, 0, 1]


def test_a_tree_from_shortened_postcodes_predicts_whole_ones():
    areas = ["021", "100", "606", "941"] * 100
    rows = pl.DataFrame({"zip": [f"{area}{n // 4:02}" for n, area in enumerate(areas)]})
    rows = rows.with_columns(east=pl.col("zip") < "5")
    release = karakasa.anonymize(rows, k=20, l=1, target="east")
    assert release.frame["zip"].str.ends_with("*").all()
    assert (
        karakasa.train(release, model="tree").predict(rows) == rows["east"].to_numpy()
    ).mean() > 0.9


def test_the_frozen_tree_predicts(samples):
    tree = karakasa.load_model(samples / "mining" / "tree-1.json")
    rows = pl.DataFrame({"Age": [10, 30, 10, 10], "SEX": ["f", "F", "M", "unheard of"]})
    assert tree.predict(rows).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    "change", [{"children": [0, 1, 2]}, {"children": [1, 2]}, {"column": "other"}]
)
def test_a_damaged_tree_is_refused(samples, tmp_path, change):
    fields = json.loads((samples / "mining" / "tree-1.json").read_text())
    fields["nodes"][0] |= change
    (tmp_path / "t.json").write_text(json.dumps(fields))
    with pytest.raises(InputError, match="node 0"):
        karakasa.load_model(tmp_path / "t.json")


def test_an_answerer_need_reveal_no_counts():
    class Scripted:
        def decide(self, level):
            if level.depth:
                return [Leaf(position) for position in range(len(level.nodes))]
            return [level.task.splits[2]]

    tree = grow_tree(TreeTask(read_schema(SCHEMA), "y", TreeOptions()), Scripted())
    assert tree.rules() == "x < 2: y = u\nx >= 2: y = v\nx is blank: y = w"


def test_the_grower_needs_no_heavy_library():
    code = (
        "import sys, karakasa.mining.tree_counts, karakasa.mining.item_counts;"
        "sys.exit(any(name in sys.modules for name in ('numba', 'scipy', 'sklearn')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_users_text_stays_text_in_the_drawing():
    from karakasa.reports.tree import tree_page

    frame = pl.DataFrame({"<i>": ["<script>", "b"] * 3, "y": ["<b>", "z"] * 3})
    page = tree_page(karakasa.train(frame, target="y", model="tree"))
    assert "&lt;script&gt;" in page
    assert not any(tag in page for tag in ("<script>", "<i>", "<b>"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "z"}, "many values"),
        ({"method": "local"}, "only to a noisy table"),
        ({"max_depth": -1}, "--max-depth"),
        ({"min_leaf": 0}, "--min-leaf"),
        ({"model": "svm", "max_depth": 2}, "does not apply"),
    ],
)
def test_options_are_checked(options, cause):
    frame = pl.DataFrame({"z": np.random.default_rng(0).random(60), "y": ["a", "b"] * 30})
    with pytest.raises(InputError, match=cause):
        karakasa.train(frame, **{"target": "y", "model": "tree", **options})
