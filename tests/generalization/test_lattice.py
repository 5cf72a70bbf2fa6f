from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import karakasa
from karakasa.anonymity.generalization import generalize, lattice
from karakasa.anonymity.promise import Promise
from karakasa.anonymity.subjects import subjects_of
from karakasa.errors import InputError, UnreachableError
from tests.generalization.oracle import PROMISES, anyone, made_up, surviving

TREES = {
    "a": [(v, f"pair {v // 2}", f"four {v // 4}", "*") for v in range(8)],
    "b": [(v, f"mod {v % 3}", "*") for v in range(6)],
    "c": [(v, "zero" if v == 0 else f"half {v // 4}", "zero" if v == 0 else "more", "*")
          for v in range(7)],
}  # fmt: skip


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hierarchies")
    for name, lines in TREES.items():
        (folder / f"{name}.csv").write_text("".join(";".join(map(str, x)) + "\n" for x in lines))
    return {name: folder / f"{name}.csv" for name in TREES}


def every_point(quasi, facts, promise, ordered, limit):
    """The loss at each point that leaves out few enough rows."""
    losses = {}
    for levels in product(*(range(len(lines[0])) for lines in TREES.values())):
        chosen = [
            [x[level] for x in lines] for lines, level in zip(TREES.values(), levels, strict=True)
        ]
        labels = [tuple(map(list.__getitem__, chosen, row)) for row in quasi.rows()]
        rows = surviving(labels, facts, promise, ordered)
        if rows and len(facts) - len(rows) <= limit:
            retained = sum(
                1 - Fraction(level.count(label) - 1, len(level) - 1)
                for row in rows
                for level, label in zip(chosen, labels[row], strict=True)
            )
            losses[levels] = 1 - retained / (3 * len(facts)), rows
    return losses


@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(12, 36),
    people=st.booleans(),
    ordered=st.booleans(),
    promise=PROMISES,
    percent=st.sampled_from([0, 5, 20, 100]),
)
def test_the_optimum_is_that_of_brute_force(files, seed, rows, people, ordered, promise, percent):
    quasi, subjects, facts = made_up(seed, rows, people, ordered)
    losses = every_point(quasi, facts, promise, ordered, rows * percent // 100)
    options = {"method": "lattice", "hierarchies": files, "max_suppression": percent / 100}
    if (3, 2, 3) not in losses or min(loss for loss, _ in losses.values()) == 1:
        with pytest.raises(UnreachableError):
            generalize(quasi, promise, subjects, **options)
        return
    result = generalize(quasi, promise, subjects, **options)
    loss, kept = losses[tuple(result.levels.values())]
    assert result.proved
    assert loss == min(loss for loss, _ in losses.values())
    assert result.loss == pytest.approx(float(loss))
    assert np.flatnonzero(result.kept).tolist() == kept


@pytest.mark.parametrize(
    ("promise", "limit", "loss"),
    [(Promise(k=5), 0, 0.6608), (Promise(k=5), 0.05, 0.2618), (Promise(k=5, l=2), 0.05, 0.3588)],
)
def test_adult_reaches_the_optima_that_arx_finds(public_data, promise, limit, loss):
    table = pl.read_csv(public_data / "adult_arx.csv", separator=";")
    quasi = table.drop("salary-class")
    result = generalize(
        quasi,
        promise,
        subjects_of(table, None, {"salary-class": None}),
        method="lattice",
        hierarchies={c: public_data / "adult_hierarchies" / f"{c}.csv" for c in quasi.columns},
        max_suppression=limit,
    )
    assert result.proved
    assert round(result.loss, 4) == loss


def test_a_search_that_runs_out_of_time_says_so_and_keeps_the_promise(monkeypatch):
    monkeypatch.setattr(lattice, "SECONDS", 0.3)
    quasi = pl.DataFrame(np.random.default_rng(0).integers(100, size=(3000, 30)))
    result = generalize(quasi, Promise(k=5), anyone(quasi), method="lattice")
    assert result.proved is False
    assert result.loss < 1
    assert result.kept.mean() >= 0.95
    assert min(Counter(result.labels.rows()).values()) >= 5


def test_pseudonyms_are_refused(tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('version = 1\n[columns]\nwho.role = "pseudonym"\nx.role = "quasi"\n')
    table = pl.DataFrame({"who": list("aabbccdd"), "x": [1, 1, 1, 1, 2, 2, 2, 2]})
    with pytest.raises(InputError, match="generalize"):
        karakasa.anonymize(table, 2, plan=plan, method="lattice")


def test_a_column_of_many_values_beside_many_groups():
    """200 groups could each split 200 ways, which is far more parts than there are rows."""
    pairs = np.arange(200).repeat(2)
    quasi = pl.DataFrame({"x": pairs, "y": pairs * 7 % 200}).cast(pl.String)
    result = generalize(quasi, Promise(k=2), anyone(quasi), method="lattice")
    assert result.proved
    assert result.labels.equals(quasi)


def test_a_few_columns_at_a_time_find_what_the_proof_has_no_time_for(monkeypatch):
    quasi = pl.DataFrame(np.random.default_rng(0).geometric(0.3, size=(300, 6)))
    arguments = quasi, Promise(k=3), anyone(quasi)
    least = generalize(*arguments, method="lattice").loss
    search = lattice._Search.branch_and_bound

    def trials_only(self, pending, until):
        if len(pending[0][1]) < quasi.width:
            search(self, pending, until)

    monkeypatch.setattr(lattice._Search, "branch_and_bound", trials_only)
    result = generalize(*arguments, method="lattice")
    assert not result.proved
    assert least <= result.loss < 1.05 * least
