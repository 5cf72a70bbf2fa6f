"""Postcodes are places: near ones share a group, and what they share is released."""

import numpy as np
import polars as pl
import pytest

import karakasa


def true_postcodes(release):
    return release.review.original["postcode"].gather(release.review.source_rows)


def test_rare_postcodes_keep_their_area():
    codes = [f"0{area}{place:02}" for area in (21, 35) for place in range(50)]
    table = karakasa.anonymize(pl.DataFrame({"postcode": codes}), k=20).table
    assert set(table["postcode"]) == {"021**", "035**"}


def test_zeros_that_a_spreadsheet_dropped_do_not_move_people():
    codes = [start + place for start in (2100, 21000) for place in range(50)]
    table = karakasa.anonymize(pl.DataFrame({"zip": codes}), k=20).table
    assert set(table["zip"]) == {"021**", "210**"}


def test_postcodes_in_digits_are_not_averaged():
    data = pl.DataFrame({"zip": [94110, 10001] * 12 + [60614] * 6})
    assert set(karakasa.anonymize(data, k=10).table["zip"]) <= {94110, 10001, 60614}


def test_people_keep_their_area_among_many_other_columns():
    rng = np.random.default_rng(0)
    codes = [f"{area}{place:02}" for area in ("018", "021", "940") for place in range(20)]
    data = pl.DataFrame(rng.normal(size=(1000, 6)).round(2))
    release = karakasa.anonymize(data.with_columns(postcode=rng.choice(codes, 1000)))
    released = release.table["postcode"]
    assert set(released) <= set(codes)
    assert (released.str.head(3) == true_postcodes(release).str.head(3)).mean() > 0.9


def test_a_rare_postcode_becomes_a_common_one_nearby_or_else_blank():
    rare = [f"021{place}" for place in range(40, 45)] + [f"9411{place}" for place in range(5)]
    data = pl.DataFrame({"postcode": ["02138"] * 30 + ["03501"] * 40 + rare + [None] * 5})
    counts = karakasa.anonymize(data).table["postcode"].value_counts()
    assert dict(counts.rows()) == {"02138": 35, "03501": 40, None: 10}


def test_each_wrong_character_costs_half_of_the_one_before():
    data = pl.DataFrame({"postcode": ["02138"] * 20 + ["02139"] + ["02438"] * 20})
    release = karakasa.anonymize(data)
    last, last_three = 1 / 16, 1 / 4 + 1 / 8 + 1 / 16
    assert release.review.column_loss["postcode"] == pytest.approx(last / (20 * last_three))
