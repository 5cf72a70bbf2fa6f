import subprocess
import sys
from dataclasses import astuple

import numpy as np
import polars as pl
import pytest
from scipy import stats

import karakasa
from karakasa import mine
from karakasa.errors import InputError
from karakasa.mining.crosstab import cross_table
from karakasa.mining.moments import moments, summarise
from karakasa.tables.schema import read_schema

TWO_BY_TWO = read_schema({"columns": {name: {"values": ["no", "yes"]} for name in "ab"}})


def with_blanks(counts):
    return np.pad(counts, (0, 1))


def test_a_table_agrees_with_scipy(cli, tmp_path):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({"a": random.choice([*"pqr", ""], 500), "b": random.integers(0, 4, 500)})
    frame.write_csv(tmp_path / "t.csv")
    found = cli("mine", "table", tmp_path / "t.csv", "--columns", "A,b", "--json").json
    counts = {(cell["a"] or "", cell["b"]): cell["count"] for cell in found["cells"]}
    assert counts == {(a, b): n for a, b, n in frame.group_by("a", "b").len().rows()}
    expected = stats.chi2_contingency([[counts[a, b] for b in range(4)] for a in "pqr"])
    assert found["test"]["chi_square"] == pytest.approx(expected.statistic)
    assert found["test"]["p_value"] == pytest.approx(expected.pvalue)


def test_ratios_agree_with_scipy():
    ratios = cross_table(TWO_BY_TWO, with_blanks([[80, 20], [45, 55]])).ratios
    risk = stats.contingency.relative_risk(55, 100, 20, 100)
    odds = stats.contingency.odds_ratio([[55, 45], [20, 80]], kind="sample")
    assert astuple(ratios.risk_ratio) == pytest.approx((2.75, *risk.confidence_interval()))
    assert astuple(ratios.odds_ratio) == pytest.approx(
        (odds.statistic, *odds.confidence_interval())
    )


def test_small_counts_get_fishers_test_and_finite_ratios():
    table = cross_table(TWO_BY_TWO, with_blanks([[3, 0], [0, 3]]))
    assert table.test.fisher_p_value == pytest.approx(2 / 20)
    assert table.test.p_value < 0.05
    assert not table.test.significant
    assert table.ratios.odds_ratio.value == pytest.approx(49)


def test_a_withheld_count_rules_out_the_test():
    table = cross_table(TWO_BY_TWO, with_blanks([[np.nan, 20], [45, 55]]))
    assert [cell["count"] for cell in table.cells] == [None, 20, 45, 55]
    assert table.test is table.ratios is None


def test_with_added_noise_the_test_keeps_its_level():
    random, alarms = np.random.default_rng(0), 0
    for _ in range(400):
        counts = random.multinomial(4000, [0.12, 0.28, 0.18, 0.42]).reshape(2, 2)
        noisy = with_blanks(counts) + random.normal(0, 60, (3, 3))
        alarms += cross_table(TWO_BY_TWO, noisy, 60**2).test.significant
    assert 8 <= alarms <= 34


def test_statistics_agree_with_scipy():
    random = np.random.default_rng(0)
    x = random.normal(size=50)
    y = x + random.normal(size=50)
    frame = pl.DataFrame({"x": x + 1e9, "y": [None] * 5 + [*y[5:]], "same": 0.1, "text": "a"})
    found = mine.stats(frame)
    assert list(found.columns) == ["x", "y", "same"]
    assert found.columns["x"].variance.value == pytest.approx(x.var(ddof=1))
    mean = (y[5:].mean(), *stats.ttest_1samp(y[5:], 0).confidence_interval())
    assert astuple(found.columns["y"].mean) == pytest.approx(mean)
    r = stats.pearsonr(x[5:], y[5:])
    assert astuple(found.correlations["x", "y"]) == pytest.approx((r[0], *r.confidence_interval()))
    assert found.correlations["x", "same"] is None


def test_added_noise_widens_the_intervals():
    sums = moments(np.random.default_rng(0).normal(size=(10_000, 2)))
    noise = np.zeros_like(sums)
    noise[1] = 1000.0**2
    mean = summarise("xy", sums, noise=noise).columns["x"].mean
    assert mean.high - mean.value == pytest.approx(1.96 * np.hypot(0.1, 0.01), rel=0.15)


def test_a_small_table_is_clustered_without_loading_sklearn():
    code = (
        "import sys, polars, karakasa; rows = polars.DataFrame({'a': [1, 2] * 3, 'b': [3, 4] * 3});"
        "karakasa.mine.clusters(rows); sys.exit('sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("most_small", [0, 10**9])
def test_clusters_are_found_whatever_the_units(cli, tmp_path, monkeypatch, most_small):
    monkeypatch.setattr("karakasa.mining.kmeans._MOST_SMALL_PRODUCTS", most_small)
    assert mine.clusters(pl.DataFrame({"x": [1, 5, 5, 5]}), k=3).sizes == [3, 1]
    random = np.random.default_rng(0)
    truth = np.repeat([1, 2, 3], [120, 80, 40])
    frame = pl.DataFrame({"small": truth / 100 + random.normal(0, 1e-3, 240)})
    frame = frame.with_columns(kind=np.array([*"?abc"])[truth], big=1e6 * (truth % 2))
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv(data := tmp_path / "t.csv")
    found = cli("mine", "clusters", data, "-k", 3, "-o", tmp_path / "o.csv", "--json").json
    assert [(c["size"], c["centre"]["kind"]) for c in found["clusters"]] == [
        *zip((120, 80, 40), "abc", strict=True)
    ]
    pairs = pl.read_csv(tmp_path / "o.csv")[["kind", "cluster"]].unique().sort("kind")
    assert pairs["cluster"].to_list() == [1, 2, 3]


def test_identifiers_are_left_out_unless_named(examples):
    found = mine.rules(examples / "visits.xlsx", support=0.001, max_size=1)
    columns = {name.split()[0] for name in found.names}
    assert "diagnosis" in columns
    assert not columns & {"name", "phone", "notes", "patient_id"}
    assert mine.table(examples / "visits.xlsx", "name").cells


@pytest.mark.parametrize(("method", "tolerance"), [("cluster", 0.1), ("generalize", 0.55)])
def test_a_release_is_mined_for_what_its_source_held(method, tolerance, tmp_path):
    random = np.random.default_rng(0)
    frame = pl.DataFrame(
        {"age": random.integers(20, 80, 1200), "weight": random.integers(50, 90, 1200)}
    ).with_columns(town=random.choice([*"abcd"], 1200), label=pl.col("age") >= 50)
    release = karakasa.anonymize(
        frame, k=60, quasi=["age", "weight", "town"], keep=["label"], method=method
    )
    path = release.save(tmp_path / "release.csv")
    for name, column in mine.stats(path).columns.items():
        assert column.mean.value == pytest.approx(frame[name].mean(), abs=2)
        assert column.variance.value == pytest.approx(frame[name].var(), rel=tolerance)
    tree = karakasa.train(path, target="label", model="tree", max_depth=2)
    assert tree.columns[0] == "age"
    assert (tree.predict(frame) == frame["label"].cast(str).to_numpy()).mean() > 0.8
    assert sum(cell["count"] for cell in mine.table(path, "age").cells) == release.manifest.rows
    assert sum(mine.clusters(path).sizes) == release.manifest.rows


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda frame: mine.table(frame), "Name two or three"),
        (lambda frame: mine.table(frame, "a,b", schema=TWO_BY_TWO, bins=3), "does not apply"),
        (lambda frame: mine.table(frame, "c", schema=TWO_BY_TWO), "declares no column"),
        (lambda frame: mine.table(frame, "count"), "Rename"),
        (lambda frame: mine.stats(frame), "0 numeric columns"),
        (lambda frame: mine.stats(frame, "a"), "not a number"),
        (lambda frame: mine.clusters(frame, k=3), "-k must be 1 to 2"),
        (lambda frame: mine.rules(frame, support=5), "--support"),
        (lambda frame: mine.rules(frame, basket="a"), "needs --items"),
    ],
)
def test_mistakes_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call(pl.DataFrame({name: ["no", "yes"] for name in ("a", "b", "c", "count")}))
