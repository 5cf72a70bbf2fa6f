import os
import signal
import time
from collections import Counter
from functools import cache
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from karakasa.anonymity.generalization import generalize, local, untrue_rows
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.errors import UnreachableError
from tests.generalization.oracle import PROMISES, anyone, made_up, surviving


@given(st.integers(0, 10**6), st.integers(30, 150), st.booleans(), st.booleans(), PROMISES)
def test_every_row_is_kept_in_a_group_that_keeps_the_promise(seed, rows, people, ordered, promise):
    quasi, subjects, facts = made_up(seed, rows, people, ordered)
    result = generalize(quasi, promise, subjects)
    assert result.kept.all()
    assert len(surviving(result.labels.rows(), facts, promise, ordered)) == rows
    assert untrue_rows(quasi, result.labels) == 0


def test_nobody_is_left_alone():
    quasi = pl.DataFrame({"x": [2, 3, 3, 20, 21]})
    labels = generalize(quasi, Promise(k=2), anyone(quasi)).labels["x"].to_list()
    assert labels == ["[2, 5)"] * 3 + ["[20, 22)"] * 2


def test_a_lone_value_is_neither_named_nor_blanked():
    quasi = pl.DataFrame({"status": ["single", "single", "married", "married", "widowed"]})
    labels = generalize(quasi, Promise(k=2), anyone(quasi)).labels["status"]
    assert sorted(Counter(labels).values()) == [2, 3]
    assert not labels.has_nulls()
    assert "widowed" not in "".join(labels)


def test_small_tables_come_close_to_the_best_of_all_partitions():
    found = best = 0
    for seed in range(6):
        quasi, _, _ = made_up(seed, 10, False, False)
        result = generalize(quasi, Promise(k=2), anyone(quasi))
        found += result.loss * 30
        best += least_loss(quasi, result.hierarchies)
    assert best - 1e-9 <= found <= 1.02 * best


def least_loss(quasi, hierarchies):
    """With k=2, a larger group than three can always be cut in two at no cost."""
    lines = {
        name: [x.split(";") for x in h.to_text().splitlines()] for name, h in hierarchies.items()
    }

    def price(rows):
        total = 0
        for name, tree in lines.items():
            values = {str(quasi[name][row]) for row in rows}
            under = [{x[0] for x in tree if label in x} for line in tree for label in line]
            total += (min(len(one) for one in under if values <= one) - 1) / (len(tree) - 1)
        return total * len(rows)

    price = cache(price)

    @cache
    def least(left):
        if not left:
            return 0
        groups = [(left[0], *more) for size in (1, 2) for more in combinations(left[1:], size)]
        return min(
            (price(g) + least(tuple(row for row in left if row not in g)) for g in groups),
            default=np.inf,
        )

    return least(tuple(range(quasi.height)))


def test_batches_give_the_same_groups_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(local, "_BATCH", 100)
    quasi, subjects, facts = made_up(1, 600, True, False)
    promise, results = Promise(k=4, l=2), []
    for threads in ("1", "3"):
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(generalize(quasi, promise, subjects).labels)
    assert results[0].equals(results[1])
    assert len(surviving(results[0].rows(), facts, promise, False)) == 600


def test_an_interrupt_stops_batches_that_are_under_way(monkeypatch):
    stages = []

    def endless(*_):
        time.sleep(0.1)  # until the main thread is waiting
        os.kill(os.getpid(), signal.SIGINT)
        for stage in range(3000):
            stages.append(stage)
            time.sleep(0.01)
            yield stage / 3000

    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        pytest.skip("interrupts are ignored in this process")
    monkeypatch.setattr(local, "anneal", endless)
    quasi, _, _ = made_up(0, 50, False, False)
    with pytest.raises(KeyboardInterrupt):
        generalize(quasi, Promise(k=2), anyone(quasi))
    assert len(stages) < 3000


def test_whole_people_share_labels_within_their_block_and_a_lone_block_goes():
    visits = np.array([1] * 20 + [2] * 20 + [3] * 12 + [4])
    person = np.repeat(np.arange(len(visits), dtype=np.int32), visits)
    quasi, _, _ = made_up(0, len(person), False, False)
    arguments = quasi, Promise(k=3), Subjects(len(person), person)
    result = generalize(*arguments, whole=visits[person])
    assert result.kept.tolist() == (visits[person] < 4).tolist()
    assert untrue_rows(quasi.filter(result.kept), result.labels) == 0
    people = set(zip(person[result.kept], result.labels.rows(), strict=True))
    assert len(people) == len(visits) - 1
    assert min(Counter((visits[who], labels) for who, labels in people).values()) >= 3
    with pytest.raises(UnreachableError, match="more than 0 of the 100 rows"):
        generalize(*arguments, whole=visits[person], max_suppression=0)


def test_a_release_with_nothing_left_is_refused():
    quasi = pl.DataFrame({"x": list("abcdef"), "y": list("uvwxyz")})
    with pytest.raises(UnreachableError, match="nothing"):
        generalize(quasi, Promise(k=2), anyone(quasi))


def test_adult_loses_less_than_with_arx(public_data):
    quasi = pl.read_csv(public_data / "adult_arx.csv", separator=";").drop("salary-class")
    files = {c: public_data / "adult_hierarchies" / f"{c}.csv" for c in quasi.columns}
    result = generalize(quasi, Promise(k=5), anyone(quasi), hierarchies=files)
    assert result.loss < 0.049  # ARX 3.9.2: 0.0563
    assert min(Counter(result.labels.rows()).values()) >= 5
    assert untrue_rows(quasi, result.labels, files) == 0
