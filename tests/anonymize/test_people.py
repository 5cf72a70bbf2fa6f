import stat
from collections import Counter

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa.anonymity.plan import Plan
from karakasa.errors import InputError, UnreachableError
from tests.anonymize.oracle import fewest_different

QUASI = ["age", "sex", "stay"]
EVERY_METHOD = ["cluster", "mdav", "oka", "generalize", "lattice"]


def fewest_people(release, ids):
    owners = ids.gather(release.review.source_rows)
    return fewest_different(release.table, list(release.manifest.quasi), owners)


def person_of(release):
    return [
        name for name, decision in release.review.decisions.items() if decision.role == "person"
    ]


@pytest.mark.parametrize("method", EVERY_METHOD)
def test_k_counts_people_without_being_asked(visits, method):
    release = karakasa.anonymize(visits, k=5, sensitive="result", method=method)
    assert fewest_people(release, visits["patient_id"]) >= 5
    assert "patient_id" not in release.table.columns
    assert any(
        "patient_id as the person" in note and "120 people" in note for note in release.notes
    )


@pytest.mark.parametrize("method", EVERY_METHOD)
@pytest.mark.parametrize(
    "options", [{"t": 0.2}, {"diversity": "entropy"}, {"diversity": "recursive", "c": 2}], ids=str
)
def test_shares_are_counted_in_people(visits, method, options):
    release = karakasa.anonymize(visits, k=3, sensitive="result", method=method, **options)
    rows = release.table.with_columns(who=visits["patient_id"].gather(release.review.source_rows))

    def shares(part):
        weights = part.with_columns(weight=1 / pl.len().over("who") / part["who"].n_unique())
        return np.array([weights.filter(result=value)["weight"].sum() for value in "abc"])

    for group in map(shares, rows.partition_by(QUASI)):
        held = np.sort(group[group > 0])
        if "t" in options:
            assert np.abs(group - shares(rows)).sum() / 2 <= 0.2 + 1e-9
        elif "c" in options:
            assert held[-1] < 2 * held[:-1].sum()
        else:
            assert -(held * np.log(held)).sum() >= np.log(2) - 1e-9


def test_naming_quasi_identifiers_does_not_turn_people_into_rows(visits):
    assert fewest_people(karakasa.anonymize(visits, quasi="age,sex"), visits["patient_id"]) >= 5


def test_k_above_the_number_of_people_is_refused_though_there_are_rows_enough(visits):
    with pytest.raises(UnreachableError, match="allows k = 120"):
        karakasa.anonymize(visits, k=121)


def test_a_frequent_visitor_does_not_set_the_centre():
    data = pl.DataFrame({"who": [1] * 14 + [2, 3], "age": [90] * 14 + [30, 30]})
    assert set(karakasa.anonymize(data, k=3, person="who").table["age"]) == {50}


def test_a_value_that_one_person_holds_on_many_rows_is_still_rare(visits):
    data = visits.with_columns(
        sex=pl.when(pl.int_range(pl.len()) < 14).then(pl.lit("X")).otherwise("sex")
    )
    assert "X" not in karakasa.anonymize(data).table["sex"]


def test_spellings_of_an_id_and_missing_ids_do_not_make_more_people():
    ids = ["a1", "A1 ", "Ａ１", None, None, None, "b2"]
    with pytest.raises(UnreachableError, match="allows k = 3"):
        karakasa.anonymize(
            pl.DataFrame({"who": ids, "x": [1, 5, 2, 8, 3, 9, 4]}), k=4, person="who"
        )


def test_several_candidates_are_a_question(visits):
    data = visits.with_columns(customer_id=pl.format("C{}", 70_000 + pl.int_range(pl.len()) // 2))
    with pytest.raises(InputError, match=r"'patient_id' or 'customer_id'.*--person"):
        karakasa.anonymize(data)
    assert person_of(karakasa.anonymize(data, person="customer_id")) == ["customer_id"]
    assert "--person" in karakasa.inspect(data).notes[-1]


def test_a_repeated_id_is_not_a_quasi_identifier(visits):
    with pytest.raises(InputError, match="seems to say whose row it is"):
        karakasa.anonymize(visits, quasi="patient_id,age")


def test_two_ids_for_the_same_people_are_one_candidate(visits):
    data = visits.with_columns(mrn=pl.col("patient_id").str.reverse())
    assert person_of(karakasa.anonymize(data)) == ["patient_id"]


def test_without_an_id_a_repeated_name_is_the_person_but_a_namesake_is_not(visits, patients):
    named = visits.with_columns(name="Sample " + pl.col("patient_id")).drop("patient_id")
    assert fewest_people(karakasa.anonymize(named), named["name"]) >= 5
    namesakes = patients.with_columns(name=pl.format("Sample {}", pl.int_range(300) % 12))
    assert person_of(karakasa.anonymize(namesakes)) == []


def linked_plan(**settings):
    roles = dict.fromkeys(QUASI, "quasi") | {"patient_id": "pseudonym", "result": "sensitive"}
    return Plan(columns={name: {"role": role} for name, role in roles.items()}, **settings)


@pytest.mark.parametrize(
    "settings", [{}, {"method": "mdav"}, {"method": "generalize"}, {"t": 0.25}], ids=str
)
def test_with_pseudonyms_whole_histories_are_shared_by_k_people(visits, settings):
    release = karakasa.anonymize(visits, plan=linked_plan(**settings))
    histories = Counter(
        tuple(sorted(rows.select(QUASI).rows()))
        for rows in release.table.partition_by("patient_id")
    )
    assert min(histories.values()) >= 5
    assert release.table["patient_id"].n_unique() >= 114
    assert release.table.height > 0.7 * visits.height
    assert any("Left out" in note for note in release.notes)


def test_pseudonyms_owe_nothing_to_the_id_or_the_seed(visits):
    first, second = (karakasa.anonymize(visits, plan=linked_plan(seed=1)) for _ in range(2))
    assert not set(first.table["patient_id"]) & {*second.table["patient_id"], *visits["patient_id"]}


def test_the_mapping_is_written_only_on_request_and_for_its_owner_alone(visits, tmp_path):
    release = karakasa.anonymize(visits, plan=linked_plan())
    release.save(tmp_path / "out.csv")
    assert sorted(p.name for p in tmp_path.iterdir()) == ["out.csv", "out.csv.manifest.json"]

    release.save(tmp_path / "out.csv", mapping=tmp_path / "who.csv")
    assert stat.S_IMODE((tmp_path / "who.csv").stat().st_mode) == 0o600
    id_of = {code: id_ for id_, code in pl.read_csv(tmp_path / "who.csv").rows()}
    truth = visits["patient_id"].gather(release.review.source_rows)
    assert [id_of[code] for code in release.table["patient_id"]] == truth.to_list()


def test_a_mapping_that_cannot_be_written_stops_the_release_too(visits, tmp_path):
    plan = Plan(columns={"patient_id": {"role": "pseudonym"}, "age": {"role": "quasi"}})
    release = karakasa.anonymize(visits, plan=plan)
    with pytest.raises(InputError, match="format"):
        release.save(tmp_path / "release.csv", mapping=tmp_path / "mapping.txt")
    assert not list(tmp_path.iterdir())


def test_the_manifest_says_whether_people_have_several_rows(visits, patients):
    assert karakasa.anonymize(visits).manifest.people_repeat
    assert not karakasa.anonymize(patients).manifest.people_repeat
