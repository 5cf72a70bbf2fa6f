"""The nearest-record attack, on releases whose right answers are known."""

import datetime

import numpy as np
import polars as pl
import pytest

import karakasa
from karakasa.anonymity.auditing import linkage
from karakasa.anonymity.auditing.comparison import compare
from karakasa.anonymity.auditing.coverage import Coverage

DAYS = [datetime.date(*day) for day in [(1989, 12, 31), (1990, 1, 1), (1990, 3, 31), (1990, 4, 1)]]


@pytest.mark.parametrize(
    ("values", "covered"),
    [
        (
            [-5, 19, 20, 29, 30, 90, None],
            {
                "20-29": "0011000",
                "[20, 30)": "0011000",
                "[20, 30[": "0011000",
                "]20, 30]": "0001100",
                "２０～２９歳": "0011000",
                "20代": "0011000",
                "2*": "0011000",
                "-5--1": "1000000",
                "<20": "1100000",
                "30+": "0000110",
                ">=90": "0000010",
                "29": "0001000",
                "{19 | 30 | (blank)}": "0100101",
                "*": "1111111",
                None: "0000001",
            },
        ),
        (
            DAYS,
            {
                "1990": "0111",
                "1980s": "1000",
                "1990-Q1": "0110",
                "1990-03": "0010",
                "[1990-01-01, 1990-04-01)": "0110",
                "[1990-01-01 06:00:00, 1990-04-01 06:00:00)": "0011",
            },
        ),
        (
            ["02138", "02200", "a|b", "Cat", "rare", None],
            {
                "021**": "100000",
                "022": "010000",
                "0****": "110000",
                '{"a|b" | cat}': "001100",
                "{02138, 02200}": "110000",
                "{Cat | (other)}": "000110",
                "CAT": "000100",
            },
        ),
    ],
)
def test_labels_cover_what_they_say(values, covered):
    coverage = Coverage.of(pl.Series(list(covered)), pl.Series(values), {})
    found = coverage.covers(np.arange(len(values))).astype(int)
    assert dict(zip(covered, ("".join(map(str, row)) for row in found), strict=True)) == covered
    assert not coverage.has_unread


def test_another_tools_release_in_another_order():
    original = pl.DataFrame(
        {"age": [21, 25, 33, 38, 39, 70], "zip": ["02138"] * 5 + ["99501"], "ill": list("aabbcc")}
    )
    released = pl.DataFrame(
        {
            "age": ["30-39", "*", "20-29", "30-39", "20-29", "30-39"],
            "zip": ["021**", "*", *["021**"] * 4],
            "ill": list("ccabab"),
        }
    )
    found = karakasa.audit(released, "age,zip", "ill", original=original).linkage
    assert (found.right_class, found.right_person) == (1, pytest.approx(3 / 6))
    assert found.inferred["ill"] == linkage.Inference(guessed=5 / 6, baseline=2 / 6, certain=3 / 6)


def test_a_hierarchy_explains_labels_that_cannot_be_read(tmp_path):
    original = pl.DataFrame({"job": ["nurse", "doctor", "baker", "cook"], "ill": list("aabb")})
    released = original.with_columns(job=pl.Series(["care", "care", "food", "food"]))
    (tmp_path / "job.csv").write_text("nurse;care;*\ndoctor;care;*\nbaker;food;*\ncook;food;*\n")
    blind = karakasa.audit(released, "job", "ill", original=original)
    assert (blind.linkage.unread, blind.linkage.right_class) == (("job",), 0.5)
    assert any("--hierarchy job=FILE" in note for note in blind.notes)
    told = karakasa.audit(
        released, "job", "ill", original=original, hierarchy={"job": tmp_path / "job.csv"}
    )
    assert (told.linkage.unread, told.linkage.right_class) == ((), 1)


@pytest.mark.parametrize("blanks", [0, 60])
def test_the_attack_on_means_equals_a_brute_force_search(blanks):
    numbers = np.random.default_rng(3).normal(size=(300, 4)) * [1, 10, 100, 1000]
    numbers[:blanks, 1] = np.nan
    original = pl.DataFrame(numbers, nan_to_null=True)
    release = karakasa.anonymize(original, 5)
    true, shown = original.to_numpy()[release.review.source_rows], release.frame.to_numpy()
    squares = np.nan_to_num((true[:, None] - shown) / np.nanstd(true, axis=0)) ** 2
    nearest = (squares + (np.isnan(true[:, None]) ^ np.isnan(shown))).sum(axis=2).argmin(axis=1)
    right = np.isclose(shown[nearest], shown, equal_nan=True).all(axis=1).mean()
    assert 0.5 < right < 1
    assert compare(release, 0.09).linkage.right_class == pytest.approx(right)
    assert right <= karakasa.audit(release, original=original).linkage.right_class < 1


@pytest.mark.parametrize("method", ["cluster", "generalize", "lattice"])
def test_without_alignment_the_figure_is_an_upper_bound(patients, method):
    release = karakasa.anonymize(patients, 5, sensitive="illness", method=method)
    exact = compare(release, 0.09).linkage
    bound = karakasa.audit(release, original=patients.reverse()).linkage
    assert (exact.exact, bound.exact, exact.unread) == (True, False, ())
    assert 0.6 < exact.right_class <= bound.right_class + 1e-9
    assert exact.right_person <= bound.right_person + 1e-9
    assert (exact.inferred, exact.margin) == (bound.inferred, 0)
    if method == "lattice":  # its labels never overlap, so everyone who was released is found
        assert exact.right_class == pytest.approx(release.frame.height / patients.height)


def test_a_large_job_attacks_a_sample_that_row_order_does_not_change(patients, monkeypatch):
    monkeypatch.setattr(linkage, "COMPARISONS", 0)
    monkeypatch.setattr(linkage, "FEWEST_TARGETS", 50)
    release = karakasa.anonymize(patients, 5, sensitive="illness")
    one, other = (
        karakasa.audit(release, original=rows).linkage for rows in (patients, patients.reverse())
    )
    assert one == other
    assert one.targets == 50
    assert one.margin == pytest.approx(1.96 * (0.25 / 50 * 250 / 299) ** 0.5)


def test_a_postcode_leads_to_the_class_of_its_area():
    original = pl.DataFrame(
        {"postcode": [f"0{area}{end}" for area in (213, 974) for end in range(5)]}
    )
    released = pl.DataFrame({"postcode": ["02130"] * 5 + ["09740"] * 5})
    found = karakasa.audit(released, quasi="postcode", original=original).linkage
    assert found.right_class == 1
