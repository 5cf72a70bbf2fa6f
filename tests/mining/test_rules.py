from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from karakasa import mine
from karakasa.errors import InputError
from karakasa.mining.apriori import Items, RuleOptions, find_rules
from karakasa.mining.item_counts import CountingItemsets, ItemRows
from karakasa.tables.encoding import encode
from karakasa.tables.read import read_table
from karakasa.tables.schema import read_schema

BASKETS = [["bread", "milk"], ["bread", "Milk ", "egg"], ["egg"], ["milk", "bread", "bread"]]
EXPECTED = {("bread",): 0.75, ("egg",): 0.5, ("milk",): 0.75, ("bread", "milk"): 0.75}


def supports(found):
    return {tuple(items): support for items, support in found.itemsets.iter_rows()}


@given(
    st.lists(st.sets(st.sampled_from("abcdef"), min_size=1), min_size=1, max_size=150),
    st.sampled_from([0.05, 0.25, 0.5, 1]),
    st.sampled_from([0, 0.5, 0.8, 1]),
)
def test_it_finds_what_brute_force_does(baskets, support, confidence):
    def count(items):
        return sum(basket >= set(items) for basket in baskets)

    every = [items for size in range(1, 7) for items in combinations("abcdef", size)]
    frequent = {s: count(s) / len(baskets) for s in every if count(s) / len(baskets) >= support}
    rules = {
        (given, then): (sure, sure / frequent[then,])
        for items in frequent
        for then in items
        if (given := tuple(item for item in items if item != then))
        and (sure := count(items) / count(given)) >= confidence
    }
    found = mine.rules(baskets, support=support, confidence=confidence, max_size=6)
    assert supports(found) == frequent
    measures = {(tuple(a), c): tuple(rest) for a, c, _, *rest in found.rules.iter_rows()}
    assert measures == {rule: pytest.approx(values) for rule, values in rules.items()}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("bread,milk\nbread,Milk ,egg\negg\nmilk,bread,bread\n", ["--baskets"]),
        (
            'n,goods\n1,bread;milk\n2,"bread, Milk, egg"\n3,egg\n4,milk|bread\n',
            ["--items", "goods"],
        ),
        (
            "sale,goods\n" + "".join(f"s{n},{x}\n" for n, b in enumerate(BASKETS) for x in b),
            ["--items", "goods", "--basket", "sale"],
        ),
        ("bread,egg,milk\n1,0,1\n1,1,1\n0,1,0\n1,0,1\n", []),
        (
            "bread,egg,milk\nTrue,False,True\nTrue,True,True\nFalse,True,False\nTrue,False,True\n",
            [],
        ),
    ],
)
def test_every_form_of_baskets_gives_the_same(cli, tmp_path, text, options):
    (data := tmp_path / "b.csv").write_text(text)
    out = tmp_path / "rules.csv"
    found = cli("mine", "rules", data, "--support", 0.5, "--json", "-o", out, *options).json
    assert {tuple(s["items"]): s["support"] for s in found["itemsets"]} == EXPECTED
    assert sorted(rule["consequent"] for rule in found["rules"]) == ["bread", "milk"]
    assert out.read_text() == "antecedent,consequent,support,confidence,lift\n"  # of 3 baskets


@pytest.mark.parametrize("rows", [slice(3, 8), slice(0, 1001), slice(13, None)])
def test_flags_are_counted_however_polars_stores_them(rows):
    held = np.random.default_rng(0).random((300_000, 2)) < 0.9
    frame = pl.concat([pl.DataFrame(part, [*"ab"]) for part in np.split(held, [5])], rechunk=False)
    frame = frame.with_columns(b=pl.when("b").then(True))
    assert supports(mine.rules(frame[rows]))["a", "b"] == held[rows].all(axis=1).mean()


def test_sparse_pairs_are_ruled_out_by_a_bound_that_loses_none():
    held = np.random.default_rng(0).random((2000, 40)) < np.geomspace(0.3, 0.02, 40)
    held[:30, [21, 38]] = True
    found = mine.rules(pl.DataFrame(held, [*map(str, range(40))]), support=0.015, max_size=2)
    together = np.triu(held.T.astype(int) @ held, 1)
    assert found.levels[1].tolist() == np.argwhere(together >= 30).tolist()


def test_numbers_become_ranges():
    frame = pl.DataFrame({"age": [*range(20, 60)] * 2}).with_columns(old=pl.col("age") >= 40)
    rules = mine.rules(frame, bins=2, confidence=1).rules
    assert (["age >= 39.5"], "old = true") in rules[["antecedent", "consequent"]].rows()


def test_one_large_basket_is_capped_or_refused():
    baskets = [[f"item{number}" for number in range(28)], ["item0"]]
    found = mine.rules(baskets, support=0.01)
    assert found.capped
    assert max(found.itemsets["items"].list.len()) == 4
    with pytest.raises(InputError, match="too many itemsets"):
        mine.rules(baskets, support=0.01, max_size=28)


def test_an_answerer_need_reveal_no_counts():
    class Secretive(CountingItemsets):
        def supports(self):
            return None

    schema = read_schema({"columns": {name: {"values": ["n", "y"]} for name in "ab"}})
    rows = ItemRows.of(encode(read_table(pl.DataFrame({"a": [*"yyn"], "b": [*"yyy"]})), schema))
    options = RuleOptions(0.5, 1)
    found = find_rules(Items.of(schema), options, Secretive(rows, options))
    assert found.rules.to_dicts() == [{"antecedent": ["a = y"], "consequent": "b = y"}]


def test_the_printout_skips_a_rule_that_a_shorter_one_covers():
    found = mine.rules([["a", "b", "c"], ["a", "c"], ["d"]], support=0.3, confidence=1)
    shown = [(rule["antecedent"], rule["consequent"]) for rule in found.strongest(99)]
    assert (["a"], "c") in shown
    assert (["a", "b"], "c") not in shown


def test_nothing_frequent_is_an_empty_result(cli, tmp_path):
    (data := tmp_path / "t.csv").write_text("a,b\nx,p\ny,q\n")
    done = cli("mine", "rules", data, "--support", 1)
    assert (done.status, done.out[:32]) == (0, "0 frequent itemsets and 0 rules.")
