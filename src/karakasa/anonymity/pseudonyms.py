"""Releases in which a person's rows are linked, so that whole persons must be alike.

Whoever follows a pseudonym sees all of a person's rows, and how many there are. So persons are
grouped whole, and each keeps only as many rows as the member of their group who has the fewest.
"""

import secrets
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.grouping import form_groups, mend
from karakasa.anonymity.promise import Promise, Subjects
from karakasa.anonymity.settings import Settings

# How far apart persons lie when one has e times the rows of the other, in standard deviations.
ROW_COUNT_DISTANCE = 4.0
_LETTERS = "bcdfghjkmnpqrstvwxz"  # no digits or vowels: never read as a number, a date or a word
_LENGTH = 16


def group_whole_persons(
    points: NDArray[np.float32],
    promise: Promise,
    subjects: Subjects,
    settings: Settings,
    telling: Sequence[int],
) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
    """The rows that stay, and the group of each."""
    person = subjects.person
    assert person is not None
    counts = np.bincount(person)
    place = _place_among_own_rows(subjects, person)
    means = [np.bincount(person, coordinate) / counts for coordinate in points.T]
    centres = np.column_stack([*means, ROW_COUNT_DISTANCE * np.log(counts)]).astype(np.float32)

    # Group by each person's first row, which always stays; then mend what the rest upsets.
    firsts = subjects.take(np.flatnonzero(place == 0)[np.argsort(person[place == 0])])
    variety = min([promise.l, *(int(secret.bands.max()) + 1 for secret in firsts.secrets)])
    group_of_person = form_groups(
        centres,
        Promise(k=promise.k, l=variety),
        replace(firsts, person=None),
        method="cluster" if settings.truthful else settings.method,
        effort=settings.effort,
        seed=settings.seed,
        telling=telling,
    )
    while True:
        fewest = np.full(group_of_person.max() + 1, counts.max())
        np.minimum.at(fewest, group_of_person, counts)
        rows = np.flatnonzero(place < fewest[group_of_person[person]])
        owners = person[rows]
        groups = mend(centres[owners], group_of_person[owners], promise, subjects.take(rows))
        if groups.max() == group_of_person.max():
            return rows, groups
        group_of_person[owners] = groups


def random_pseudonyms(count: int) -> pl.Series:
    """Different codes from the operating system's generator, owing nothing to any id."""
    alphabet = np.frombuffer(_LETTERS.encode(), np.uint8)
    while True:
        draws = np.frombuffer(secrets.token_bytes(2 * count * _LENGTH), np.uint16)
        codes = pl.Series(alphabet[draws % len(alphabet)].view(f"S{_LENGTH}")).cast(pl.String)
        if codes.n_unique() == count:
            return codes


def _place_among_own_rows(subjects: Subjects, person: NDArray[np.int32]) -> NDArray[np.int64]:
    """The order in which a person's rows are kept, from 0: shuffled, so as to favour none."""
    shuffled = np.random.default_rng(0).permutation(subjects.rows)
    rows = pl.DataFrame({"person": person, "order": shuffled})
    return rows.select(pl.col("order").rank("ordinal").over("person") - 1).to_series().to_numpy()
