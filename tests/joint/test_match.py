from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from karakasa import joint
from karakasa.errors import InputError
from karakasa.joint import intersection
from karakasa.joint.ids import read_ids
from tests.sides import paired


def listed(ids, **columns):
    return pl.DataFrame({"id": list(ids), **columns})


def matched(ours, theirs, **options):
    return [o.result for o in paired(joint.match, ours, theirs, **{"on": "id", **options})]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (range(50), range(50, 90)),
        (range(0, 300, 10), range(150, 3150)),
        (range(3000), range(2990, 3020)),
        ([7, 7, 3, 9, 7, 1, 2, 4, 5], [9, 9, 7, 8, 1, 2, 3]),
    ],
    ids=["empty", "we are small", "they are small", "repeated"],
)
def test_ids_and_counts_are_exact(ours, theirs):
    common = set(ours) & set(theirs)
    for own, got in zip((ours, theirs), matched(listed(ours), listed(theirs)), strict=True):
        assert got.rows["id"].to_list() == [one for one in own if one in common]
        assert got.count == len(common)
    counted = matched(listed(ours), listed(theirs), count_only=True)
    assert [(got.count, got.rows) for got in counted] == [(len(common), None)] * 2


def test_ids_are_normalised_alike_whatever_else_the_column_holds(tmp_path):
    (tmp_path / "a.csv").write_text(
        'Name,Born,no\n" Ann  LEE ",1980-04-01,1\nSTRASSE,1990-01-02,"1,234"\n'
        "n/a,1970-01-01,3\nBo,,4\nBo,1970-01-01,5\nCy,1970-01-01,n/a\nDi,1970-01-01,7\n"
    )
    (tmp_path / "b.csv").write_text(
        "number;born;name\n１;1980/4/1;ann lee\n1234.0;1990/1/2;Straße\nX4;;Bo\n"
        "005;1970/1/2;Bo\nn/a;1971/1/1;Ed\n",
        "utf-8-sig",
    )
    files = tmp_path / "a.csv", tmp_path / "b.csv"
    assert matched(*files, on="name,born")[1].rows["number"].len() == 2
    by_number = paired(joint.match, *files, theirs={"on": "no=number"}, on="no")
    assert by_number[0].result.rows["no"].to_list() == [1, 1234]


def test_a_day_is_one_id_with_or_without_times_in_its_column():
    days = read_ids(listed([date(2001, 2, 3)]), "id").digests
    times = read_ids(listed([datetime(2001, 2, 3), datetime(2001, 2, 3, 4)]), "id").digests
    assert (times == days).all(axis=1).tolist() == [True, False]


def test_columns_do_not_run_together():
    ours = pl.DataFrame({"a": ["xy", "x\x1fy"], "b": ["z", "z"]})
    theirs = pl.DataFrame({"a": ["x", "x"], "b": ["yz", "y\x1fz"]})
    assert len(read_ids(pl.concat([ours, theirs]), "a,b")) == 4


@pytest.mark.parametrize(
    ("values", "total"),
    [
        (np.array([2**63 - 1] * 6), 6 * (2**63 - 1)),
        (np.array([-(2**63)] * 6), -6 * 2**63),
        (np.array([2**64 - 1] * 6, np.uint64), 6 * (2**64 - 1)),
        (np.array([100, 100, -128, 100, 100, 100], np.int8), 372),
        ([0.1, 0.2, -1e-9, 12345678.12, 1e19, 0.0], Decimal("10000000000012345678.419999999")),
    ],
)
def test_sums_never_wrap(values, total):
    ours = pd.DataFrame({"id": [0, 1, 2, 3, 4, 4], "spend": values})
    assert [got.sum for got in matched(listed(range(9)), ours, sum="Spend")] == [total] * 2


@pytest.mark.parametrize("values", [[1e20] * 6, ["much"] * 6])
def test_values_that_cannot_be_summed_are_refused(values):
    with pytest.raises(InputError, match="'spend'"):
        joint.match(listed(range(6), spend=values), None, on="id", sum="spend")


def test_both_sides_values_are_added_and_only_over_matches():
    ours, theirs = listed(range(10), v=[1] * 10), listed(range(4, 20), v=range(100, 116))
    assert matched(ours, theirs, sum="v")[0].sum == 6 + sum(range(100, 106))


def test_few_people_are_withheld_and_how_few_does_not_show(sizes):
    ours, seen = listed(range(20), v=[5] * 20), []
    for start in (19, 16):
        seen.append((matched(ours, listed(range(start, start + 20)), sum="v"), sizes()))
    assert seen[0] == seen[1]
    assert {(got.count, got.sum) for got in seen[0][0]} == {(None, None)}
    for nothing in (None, 0):
        got = matched(listed(range(20), v=[5] * 4 + [nothing] * 16), listed(range(20)), sum="v")[1]
        assert (got.count, got.sum) == (20, None)
    refunds = listed([*range(20), *range(4, 20)], v=[5.5] * 20 + [-5.5] * 16)
    assert matched(refunds, listed(range(20)), sum="v")[1].sum is None
    with pytest.raises(InputError, match="too short to hide in"):
        joint.match(listed([1]), None, on="id", count_only=True)


@pytest.mark.parametrize("learner", ["listener", "connector"])
def test_one_learner(learner, sizes):
    ours, told, seen = listed(range(30)), learner == "connector", []
    for start in (10, 20):
        for options in ({}, {"count_only": True}):
            got = matched(ours, listed(range(start, start + 40)), learner=learner, **options)
            assert got[told].count == 30 - start
            assert (got[not told].count, got[not told].rows) == (None, None)
        seen.append(sizes())
    assert seen[0] == seen[1]


def test_replies_are_sorted_and_sizes_depend_on_the_result_alone(wire):
    seen = []
    for others in (range(100, 600), [*range(9000, 9500), *[9000] * 99]):
        matched(listed([1, 2, 3, *others]), listed([3, 2, 1, 0]))
        sent = wire()
        replies = [m for m in sent[0] if len(m) == 503 * intersection.TAG.itemsize]
        assert len(replies) == 3
        for reply in replies:
            high = np.frombuffer(reply, intersection.TAG)["high"]
            assert (high[1:] > high[:-1]).all()
        seen.append([list(map(len, side)) for side in sent])
    assert seen[0] == seen[1]


def test_tags_that_share_64_bits_do_not_match():
    own = np.array([(1, 2), (1, 3), (4, 2)], intersection.TAG)
    assert intersection._among(own, own[:1]).tolist() == [True, False, False]


def test_a_count_sums_no_column_even_one_with_a_blank_name():
    ours = listed(range(20), **{" ": range(100, 120)})
    got = matched(ours, listed(range(10, 30)), count_only=True)
    assert [(side.count, side.sum) for side in got] == [(10, None)] * 2
