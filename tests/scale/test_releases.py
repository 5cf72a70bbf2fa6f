"""Promises hold across parts, and the manifest describes the whole release."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import karakasa
from karakasa.anonymity.generalization import untrue_rows
from karakasa.anonymity.partitioned import averaging, labelling
from karakasa.anonymity.partitioned.tallies import tally
from karakasa.anonymity.subjects import band_edges
from karakasa.errors import CheckFailedError, InputError, UnreachableError
from karakasa.tables.large import parts
from tests.scale import oracle

QUASI = ["age", "weight", "region"]
METHODS = ["cluster", "generalize"]


def release_of(source, secret="result", person="patient_id", **options):
    """A release made in parts, after checking what every release must be."""
    options = {"k": 5, "quasi": QUASI, "sensitive": secret, "keep": "mark", **options}
    source = source if person else source.drop("patient_id")
    release = karakasa.anonymize(source, memory="1MB", **options)
    frame, quasi = release.table, options["quasi"]
    assert any("in parts" in note for note in release.notes)
    assert sorted(frame["mark"]) == sorted(source["mark"])
    assert_frame_equal(frame, frame.sort(frame.columns, nulls_last=True))
    groups = oracle.classes(frame, source, quasi, secret, person)
    assert (release.manifest.rows, release.manifest.groups) == (source.height, len(groups))
    assert release.review.smallest_group == oracle.smallest(groups) >= options["k"]
    assert oracle.all_two_diverse(groups)
    if "t" in options:
        assert oracle.farthest(groups) <= options["t"] + 1e-9
    if options.get("method") == "generalize":
        assert (
            untrue_rows(source.sort("mark"), frame.sort("mark").select(quasi).cast(pl.String)) == 0
        )
    return release


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("secret", "promise"),
    [("result", {}), ("result", {"t": 0.2}), ("cost", {"t": 0.15})],
    ids=["l", "equal t", "ordered t"],
)
def test_promises_hold_for_people_in_a_sorted_table(visits, method, secret, promise):
    release = release_of(visits.sort("age", "result"), secret, method=method, **promise)
    assert release.review.people == visits["patient_id"].n_unique()
    assert release.manifest.groups > 50
    assert "isle" not in str(release.table["region"].unique().to_list())


@pytest.mark.parametrize("method", METHODS)
def test_mostly_equal_rows_make_one_class_larger_than_any_part(visits, method):
    equal = pl.int_range(pl.len()) < 2500
    source = visits.with_columns(
        pl.when(equal).then(pl.lit(value)).otherwise(name).alias(name)
        for name, value in {"age": 40, "weight": 70.0, "region": "north"}.items()
    )
    release = release_of(source, method=method, t=0.3)
    assert release.review.largest_group > 800
    assert release.manifest.groups > 20


@pytest.mark.parametrize("method", METHODS)
def test_one_person_with_most_rows_counts_once(visits, method):
    young = pl.col("age") < 65
    source = visits.with_columns(patient_id=pl.when(~young).then("patient_id"))
    release = release_of(source, method=method)
    assert release.manifest.groups > 20


@pytest.mark.parametrize("method", METHODS)
def test_a_value_that_most_parts_lack_pools_their_rows(visits, method):
    result = pl.Series(["well"] * visits.height).scatter([1, 2, 3], "ill")
    release = release_of(visits.with_columns(result=result), person=None, method=method)
    assert 2 <= release.manifest.groups <= 3
    assert any("share one group" in note for note in release.notes)


def test_a_person_who_repeats_only_across_parts_is_found(visits):
    ids = pl.Series([f"P{number * 7:06}" for number in range(visits.height)])
    source = visits.with_columns(patient_id=ids.scatter(visits.height - 1, ids[0].lower()))
    assert release_of(source).review.people == visits.height - 1


def test_a_table_with_several_identifiers(visits):
    source = visits.with_columns(email=pl.format("{}@example.org", "patient_id"))
    assert release_of(source).review.people == visits["patient_id"].n_unique()


def test_the_manifest_gives_the_loss_of_all_rows(visits):
    source = visits.drop_nulls()
    release = release_of(source, person=None)
    before, after = source.sort("mark"), release.table.sort("mark")
    losses = [((before[n] - after[n]) ** 2).mean() / before[n].var(ddof=0) for n in QUASI[:2]]
    changed = before["region"].ne_missing(after["region"]).sum()
    losses.append(changed / (before["region"] != "north").sum())
    assert release.manifest.loss == pytest.approx(np.mean(losses), abs=1e-4)
    moved = release.manifest.displacement.numbers["weight"]
    assert moved.scale == pytest.approx(before["weight"].std(), rel=0.05)


@pytest.mark.parametrize("method", METHODS)
def test_parts_lose_little_more_than_the_whole(method):
    source = pl.DataFrame(np.random.default_rng(0).normal(size=(12_000, 4)).round(2))
    whole = karakasa.anonymize(source, method=method).manifest.loss
    assert karakasa.anonymize(source, method=method, memory="8MB").manifest.loss < 1.15 * whole


def test_labels_are_true_of_values_that_the_hierarchy_does_not_list(visits, monkeypatch):
    monkeypatch.setattr(labelling, "MOST_LEAVES", 40)
    monkeypatch.setattr(labelling, "SPIKE", 10)
    assert release_of(visits, method="generalize").manifest.loss < 0.3


def test_a_given_hierarchy_and_a_guarded_column(visits, tmp_path):
    file = tmp_path / "region.csv"
    file.write_text("north;cold;*\nisle;cold;*\nsouth;warm;*\neast;warm;*\n")
    source = visits.select("age", "region", diagnosis="result")
    options = {"method": "generalize", "hierarchy": {"region": file}, "memory": "1MB"}
    release = karakasa.anonymize(source, **options)
    assert set(release.table["region"]) <= {"north", "south", "east", "isle", "cold", "warm", "*"}
    assert not {"ill", "well"} & set(release.table["diagnosis"])


def test_a_shuffle_in_two_stages_gives_the_same_release(visits, monkeypatch):
    direct = release_of(visits).table
    monkeypatch.setattr(parts, "MOST_DESTINATIONS", 2)
    assert_frame_equal(release_of(visits).table, direct)


def test_rare_postcodes_are_shortened_as_in_memory(visits):
    codes = [f"0{code}" for code in np.random.default_rng(0).integers(2000, 4000, visits.height)]
    source = visits.select("age", zip=pl.Series(codes))
    released = karakasa.anonymize(source, memory="1MB").table["zip"].drop_nulls()
    assert released.str.contains(r"^0\d{3}\*$").all()


@pytest.mark.parametrize("method", METHODS)
def test_the_checker_does_not_trust_the_recoders_counts(visits, monkeypatch, method):
    def counting_rows(*arguments):
        return tally(*arguments).with_columns(people="rows")

    monkeypatch.setattr(averaging if method == "cluster" else labelling, "tally", counting_rows)
    # Four people hold the value in 120 rows, and are a group but for one more person.
    rare = pl.int_range(pl.len()) < 120
    source = visits.with_columns(
        patient_id=pl.when(rare)
        .then(pl.format("Q{}", pl.int_range(pl.len()) % 4))
        .otherwise("patient_id"),
        region=pl.when(rare).then(pl.lit("moon")).otherwise("region"),
    )
    with pytest.raises(CheckFailedError, match="'region' shows a value that fewer than 5"):
        karakasa.anonymize(source, quasi=QUASI, method=method, memory="1MB")


def test_results_with_limits_are_released_as_written_and_banded_as_numbers(visits):
    cost = pl.col("cost")
    source = visits.with_columns(
        level=pl.when(cost < 30).then(pl.lit("<30")).otherwise(cost.cast(pl.String))
    )
    released = release_of(source, "level").table.sort("mark")
    assert released["level"].equals(source.sort("mark")["level"])
    spread = released.group_by(QUASI).agg(pl.col("level").str.strip_chars("<").cast(int))
    edges = band_edges(source["level"].str.strip_chars("<").cast(int), 2)
    assert all(edges.search_sorted(one, "right").n_unique() > 1 for one in spread["level"])


def test_what_cannot_be_reached_is_refused(visits):
    with pytest.raises(UnreachableError, match="allows only l = 2, not 3"):
        karakasa.anonymize(visits, quasi=QUASI, sensitive="result", l=3, memory="1MB")


def test_a_stray_address_deep_in_a_kept_column_is_found(visits):
    remarks = pl.Series(["seen again", "sent home"] * 1500).scatter(2900, "write to a@example.org")
    with pytest.raises(InputError, match="looks like an identifier"):
        karakasa.anonymize(
            visits.with_columns(word=remarks), quasi=QUASI, keep="word", memory="1MB"
        )


@pytest.mark.parametrize("method", METHODS)
def test_every_type_of_column(visits, method):
    age, weight = pl.col("age"), pl.col("weight")
    source = visits.head(1200).select(
        "patient_id",
        born=pl.date(2020 - age, 1 + age % 12, 1),
        seen=pl.datetime(2020, 1, 1 + age % 28, age % 24, time_zone="Asia/Tokyo"),
        weight=weight.cast(pl.Decimal(5, 1)),
        smoker=age % 3 == 0,
        region=pl.col("region").cast(pl.Categorical),
        nothing=pl.lit(None, pl.Float32),
        value=pl.when(age > 60).then(pl.col("cost")),
        mark="mark",
    )
    quasi = source.columns[1:-2]
    release = release_of(source, "value", quasi=quasi, method=method, diversity="entropy")
    assert method == "generalize" or release.table.schema["weight"] == pl.Decimal(5, 1)
