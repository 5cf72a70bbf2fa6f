"""A release of rating profiles: made, checked on its final rows, and written."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa import progress
from karakasa.anonymity import checker
from karakasa.anonymity.ratings.profiles import FEWEST_RATERS, make_profiles, place_users
from karakasa.anonymity.ratings.table import Ratings, read_ratings
from karakasa.anonymity.settings import DEFAULT_K, Settings
from karakasa.files import PathLike
from karakasa.tables.manifest import Manifest, write_with_manifest
from karakasa.tables.read import TableLike
from karakasa.tables.table import Table


class ProfilesManifest(Manifest):
    """Each of `profiles` stands for `k` or more of `users`."""

    protection: Literal["k-anonymous profiles"] = "k-anonymous profiles"
    k: int
    profiles: int
    users: int


@dataclass(frozen=True, repr=False)
class Profiles:
    """Rows of `profile`, `users`, `item` and `rating` that have passed their check."""

    frame: pl.DataFrame
    manifest: ProfilesManifest
    notes: tuple[str, ...]
    source: Table

    @property
    def table(self) -> Any:
        """The released rows, as the kind of table that came in."""
        return Table(self.frame, container=self.source.container).like_source(self.frame)

    def save(self, path: PathLike) -> Path:
        """Write the table and its manifest: both, or neither."""
        return write_with_manifest(self.frame, self.manifest, path, [self.source.path])


def anonymize_ratings(
    data: TableLike,
    k: int = DEFAULT_K,
    *,
    user: str | None = None,
    item: str | None = None,
    rating: str | None = None,
    seed: int | None = None,
) -> Profiles:
    """Replace users by profiles that `k` or more of them share, in items as well as ratings."""
    Settings(k=k, seed=seed)
    return release_profiles(read_ratings(data, user, item, rating), k, seed)


def release_profiles(ratings: Ratings, k: int, seed: int | None = None) -> Profiles:
    """The same, for ratings that have been read."""
    with progress.task("Making profiles"):
        cells, profile_of_user = make_profiles(ratings.matrix, place_users(ratings.matrix), k, seed)
    users = np.bincount(profile_of_user[profile_of_user >= 0])
    frame = pl.DataFrame(
        {
            "profile": cells["profile"].cast(pl.Int64) + 1,
            "users": users[cells["profile"]],
            "item": ratings.items.gather(cells["item"]),
            "rating": cells["rating"],
        }
    )
    with progress.task("Checking"):
        checker.insist(list(faults_of(frame, ratings, profile_of_user + 1, k)))
    manifest = ProfilesManifest(rows=frame.height, k=k, profiles=len(users), users=int(users.sum()))
    notes = ratings.notes
    if left_out := len(profile_of_user) - manifest.users:
        notes += (f"Left out {left_out:,} users whose group has no item in common.",)
    return Profiles(frame, manifest, notes, ratings.source)


def faults_of(
    frame: pl.DataFrame, ratings: Ratings, profile_of_user: NDArray[np.int64], k: int
) -> Iterator[str]:
    """Each way in which the final rows break the promise, counted afresh from the source."""
    entries = ratings.matrix.tocoo()
    source = pl.DataFrame(
        {"profile": profile_of_user[entries.row], "item": ratings.items.gather(entries.col)}
    )
    members = pl.DataFrame({"profile": profile_of_user}).group_by("profile").len("members")
    raters = source.group_by("profile", "item").len("raters")
    counted = frame.join(members, "profile", "left").join(raters, ["profile", "item"], "left")
    counted = counted.with_columns(pl.col("members", "raters").fill_null(0))
    if (counted["members"] < k).any() or (counted["members"] != counted["users"]).any():
        yield f"a profile stands for fewer than {k} users, or not for as many as it says"
    if (counted["raters"] < FEWEST_RATERS).any():
        yield f"a rating rests on fewer than {FEWEST_RATERS} users"
    yield from checker.rare_texts(frame.select("item"), source, entries.row, k)
