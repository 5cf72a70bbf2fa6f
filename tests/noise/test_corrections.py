"""Mining a noisy table finds what its true rows hold. The noise is seeded."""

import math

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer, load_iris

import karakasa
from karakasa import mine, noise
from karakasa.errors import InputError
from karakasa.noise.perturbation import MOST_CANCELLATION
from karakasa.studies.noisy_trees import LABEL, SCHEMA, synthetic_people

COLUMNS = {
    "age": {"range": [20, 80], "bins": 3},
    "income": {"range": [0, 100]},
    "smoker": {"values": ["no", "yes"]},
    "ill": {"values": [0, 1]},
    "job": {"values": list(range(30)), "blank": True},
}


def people(rows, seed=0):
    random = np.random.default_rng(seed)
    age, smoker = 20 + 60 * random.beta(2, 3, rows), random.random(rows) < 0.4
    columns = {
        "age": age,
        "income": (age - 20 + random.uniform(0, 40, rows)) * (random.random(rows) < 0.7),
        "smoker": np.where(smoker, "yes", "no"),
        "ill": (random.random(rows) < np.where(smoker, 0.8, 0.1)) * 1,
        "job": np.where(smoker, 1, random.integers(0, 30, rows)),
    }
    return pl.DataFrame(columns).with_columns(pl.col("job").replace(29, None))


def schema_of(*names):
    return {"columns": {name: COLUMNS[name] for name in names}}


def covers(estimate, value):
    return estimate.low <= value <= estimate.high


@pytest.mark.parametrize(
    ("names", "strength"),
    [
        (("smoker", "ill"), {"epsilon": 2}),
        (("job", "smoker"), {"epsilon": 4}),
        (("age", "smoker"), {"epsilon": 3}),
        (("income", "ill"), {"gaussian": 50}),
        (("income", "age"), {"uniform": 50}),
    ],
)
def test_intervals_hold_the_true_counts(names, strength):
    frame, schema, held, widths = people(10_000), schema_of(*names), [], []
    true = mine.table(frame, schema=schema).cells
    for seed in range(10):
        noisy = noise.simulate(frame, schema=schema, seed=seed, **strength)
        for cell, exact in zip(mine.table(noisy).cells, true, strict=True):
            held.append(cell["count_low"] <= exact["count"] <= cell["count_high"])
            widths.append(cell["count_high"] - cell["count_low"])
    assert np.mean(held) >= 0.88
    assert np.mean(widths) < 900


def test_the_test_keeps_its_level_and_the_odds_ratio_its_interval():
    alarms = held = 0
    for seed in range(40):
        frame, schema = people(3000, seed), schema_of("smoker", "ill", "age")
        noisy = noise.simulate(frame.drop("job"), schema=schema, seed=seed + 99, epsilon=6)
        alarms += mine.table(noisy, "age,smoker").test.significant
        held += covers(mine.table(noisy, "smoker,ill").ratios.odds_ratio, 36)
    assert alarms <= 5
    assert held >= 35


@pytest.mark.parametrize("strength", [{"epsilon": 6}, {"gaussian": 100}, {"uniform": 100}])
def test_statistics(strength):
    frame, held = people(20_000), []
    for seed in range(5):
        noisy = noise.simulate(
            frame, schema=schema_of("age", "income", "ill"), seed=seed, **strength
        )
        found = mine.stats(noisy)
        for name, column in found.columns.items():
            held += (
                covers(column.mean, frame[name].mean()),
                covers(column.variance, frame[name].var()),
            )
            assert column.mean.value == pytest.approx(frame[name].mean(), rel=0.05)
        r = found.correlations["age", "income"]
        held.append(covers(r, np.corrcoef(frame["age"], frame["income"])[0, 1]) and r.low > 0)
    assert np.mean(held) >= 0.85


def test_rules():
    frame, schema = people(40_000), schema_of("smoker", "ill", "job")
    noisy = noise.simulate(frame, schema=schema, seed=1, epsilon=6)
    true, found = mine.rules(frame, schema=schema, support=0.2), mine.rules(noisy, support=0.2)
    assert found.itemsets["items"].equals(true.itemsets["items"])
    assert list(found.itemsets["support"]) == pytest.approx(true.itemsets["support"], abs=0.02)
    assert sorted(found.rules[:, :2].rows()) == sorted(true.rules[:, :2].rows())


def test_noise_alone_makes_no_itemsets():
    frame = pl.DataFrame({"job": [0] * 2000})
    noisy = noise.simulate(frame, schema=schema_of("job"), seed=0, epsilon=1)
    assert mine.rules(noisy, support=0.01).itemsets["items"].to_list() == [["job = 0"]]


@pytest.mark.parametrize("name", ["age", "income", "job"])
def test_reconstruction_beats_the_raw_reports(name):
    frame, schema = people(50_000), schema_of(name)
    true = [cell["count"] / 50_000 for cell in mine.table(frame, schema=schema).cells]
    found = noise.estimate(noise.simulate(frame, schema=schema, seed=0, epsilon=1), name)
    shares = [share.value for share in found.shares.values()]
    assert sum(shares) == pytest.approx(1)
    assert 2 * math.dist(shares, true) < math.dist(found.reported.values(), true)
    assert np.mean(list(map(covers, found.shares.values(), true))) >= 0.85


def accuracy(tree, frame, label):
    return (tree.predict(frame) == frame[label].to_numpy()).mean()


def test_each_method_beats_the_uncorrected_tree():
    random = np.random.default_rng(0)
    frame, test = (synthetic_people(1, rows, random) for rows in (10_000, 4000))
    schema = SCHEMA.select(["age", "salary", "loan", LABEL])
    noisy = noise.simulate(frame, schema=schema, seed=1, gaussian=100, keep=LABEL)
    assert accuracy(karakasa.train(noisy.frame, target=LABEL, model="tree"), test, LABEL) < 0.85
    for method, least in {"global": 0.75, "byclass": 0.9, "local": 0.9, "mixture": 0.92}.items():
        assert accuracy(karakasa.train(noisy, target=LABEL, method=method), test, LABEL) > least


@pytest.mark.parametrize("method", ["mixture", "byclass"])
@pytest.mark.parametrize("labels", [3, 20])
def test_a_noised_label_works(method, labels):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"x": random.random(3000) * 3, "c": random.integers(0, 30, 3000)})
    frame = frame.with_columns(y=pl.format("class {}", pl.col("x").cast(pl.Int64)))
    columns = {"x": {"range": [0, 3]}, "c": COLUMNS["job"]}
    schema = {"columns": columns | {"y": {"values": [f"class {n}" for n in range(labels)]}}}
    noisy = noise.simulate(frame, schema=schema, seed=1, epsilon=5.1)
    assert accuracy(karakasa.train(noisy, target="y", method=method), frame, "y") > 0.8


def bounded(loaded, labels):
    frame = pl.DataFrame(loaded.data)
    columns = {cells.name: {"range": [cells.min(), cells.max()]} for cells in frame}
    frame = frame.with_columns(y=np.array(labels)[loaded.target])
    return frame, {"columns": columns | {"y": {"values": labels}}}


def test_the_private_classifier_learns_and_varies():
    frame, schema = bounded(load_breast_cancer(), ["malignant", "benign"])
    models = [karakasa.train(frame, target="y", schema=schema, epsilon=1) for _ in range(9)]
    assert np.median([accuracy(model, frame, "y") for model in models]) > 0.86
    assert len({model.weights for model in models}) == 9
    assert (
        len(
            {
                model.model_copy(update={"weights": (), "intercepts": ()}).to_text()
                for model in models
            }
        )
        == 1
    )


def test_the_private_classifier_takes_three_text_labels_and_categories():
    frame, schema = bounded(load_iris(), ["a", "b", "c"])
    assert (
        accuracy(karakasa.train(frame, target="y", schema=schema, epsilon=300), frame, "y") > 0.85
    )
    frame = people(5000)
    model = karakasa.train(frame, target="ill", schema={"columns": COLUMNS}, epsilon=5)
    assert accuracy(model, frame, "ill") > 0.8


def test_no_row_pulls_harder_than_the_noise_allows_for(monkeypatch):
    lengths = []

    def measure(rows, transform, signs, _epsilon):
        signed = np.column_stack([rows, np.ones(len(signs))]) * signs[:, None]
        lengths.extend(np.linalg.norm(signed @ transform.T, axis=1))
        assert np.linalg.norm(abs(signed) @ abs(transform.T), axis=1).max() <= MOST_CANCELLATION
        return np.zeros(len(transform))

    monkeypatch.setattr("karakasa.noise.classifier.private_fit", measure)
    wild = people(300).with_columns(
        pl.col("income") ** 9, age=pl.when(pl.col("age") > 60).then("age")
    )
    karakasa.train(wild, target="ill", schema={"columns": COLUMNS}, epsilon=1)
    assert 0.999 < min(lengths) <= max(lengths) <= 1


@pytest.mark.parametrize(
    ("schema", "cause"),
    [(None, "never takes them from the rows"), (schema_of("age"), "declares no column 'ill'")],
)
def test_the_private_classifier_learns_no_bounds_or_labels(schema, cause):
    with pytest.raises(InputError, match=cause):
        karakasa.train(people(50), target="ill", schema=schema, epsilon=1)
