"""A finished release: the table, its manifest, and what only the data holder may see."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from karakasa.anonymity.displacement import Displacement
from karakasa.anonymity.generalization import Meanings
from karakasa.anonymity.plan import Method, Role
from karakasa.anonymity.promise import Promise
from karakasa.anonymity.safe_harbor import SafeHarbor
from karakasa.errors import InputError
from karakasa.files import PathLike, atomic_path, check_outputs
from karakasa.tables.manifest import Manifest, manifest_path, write_with_manifest
from karakasa.tables.table import Table
from karakasa.tables.write import ManyRows, check_format, write_table


class ReleaseManifest(Manifest):
    """What a recipient needs beside a k-anonymous table.

    `loss` runs from 0 (nothing changed) to 1 (nothing left). `displacement` describes a
    microaggregated release, and `labels` a generalized one. Where `people_repeat`, some person may
    have several rows, so a group's rows overstate its people.
    """

    protection: Literal["k-anonymity"] = "k-anonymity"
    method: Method
    promise: Promise
    quasi: tuple[str, ...]
    sensitive: tuple[str, ...] = ()
    target: str | None = None
    keep: tuple[str, ...] = ()
    pseudonym: str | None = None
    people_repeat: bool = False
    groups: int
    loss: float
    displacement: Displacement | None = None
    labels: Meanings | None = None


@dataclass(frozen=True)
class Decision:
    """A source column's role, and the reason in words that hold no cell's value."""

    role: Role
    reason: str


@dataclass(frozen=True)
class Summary:
    """Figures about a release that its manifest leaves out."""

    decisions: Mapping[str, Decision]
    column_loss: Mapping[str, float]
    people: int
    smallest_group: int
    largest_group: int


@dataclass(frozen=True)
class Review(Summary):
    """Confidential: what a reviewer needs to compare a release with its source.

    `original` holds the true values of the released columns, the pseudonym aside, for every source
    row. `person` says whose each of those rows is. Row i of the release came from row
    `source_rows[i]`; rows that are not listed were left out.
    """

    original: pl.DataFrame
    person: NDArray[np.int32] | None
    source_rows: NDArray[np.int64]
    safe_harbor: SafeHarbor | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Finished(ABC):
    """What every release has, whether or not its rows are in memory."""

    manifest: ReleaseManifest
    notes: tuple[str, ...]
    inputs: tuple[Path, ...] = ()
    pseudonyms: pl.DataFrame | None = None
    hierarchies: Callable[[], Mapping[str, str]] | None = None

    def __repr__(self) -> str:
        about = self.manifest
        return f"<Release: {about.rows} rows, {about.groups} groups, k={about.promise.k}>"

    @property
    @abstractmethod
    def rows(self) -> pl.DataFrame | ManyRows:
        """The released rows, as `write_table` takes them."""

    def save(
        self,
        path: PathLike,
        *,
        mapping: PathLike | None = None,
        hierarchies: PathLike | None = None,
    ) -> Path:
        """Write the table and its manifest: both, or neither.

        `mapping` asks for the list of pseudonyms too, and `hierarchies` names a folder for those
        that were used. They list values of single people, so only their owner can read them.
        """
        check_outputs(path, manifest_path(path), mapping, inputs=self.inputs)
        if mapping is not None and self.pseudonyms is None:
            raise InputError(
                "There is no mapping to write, because this release has no pseudonyms.",
                'Give a column role = "pseudonym" in a plan.',
            )
        if mapping is not None:
            check_format(mapping)
        with ExitStack() as drafts:
            for file, text in ({} if hierarchies is None else self._export(hierarchies)).items():
                check_outputs(file, path, mapping)
                draft = drafts.enter_context(atomic_path(file, inputs=self.inputs, private=True))
                draft.write_text(text, "utf-8")
            write_with_manifest(self.rows, self.manifest, path, self.inputs)
        if mapping is not None and self.pseudonyms is not None:
            write_table(self.pseudonyms, mapping, inputs=self.inputs, private=True)
        return Path(path)

    def _export(self, folder: PathLike) -> dict[Path, str]:
        """A file for each hierarchy, named after its column whatever that name holds."""
        if self.hierarchies is None:
            raise InputError(
                f"The method {self.manifest.method} uses no hierarchies.",
                "Choose --method generalize or lattice.",
            )
        with suppress(OSError):  # writing into it then explains the trouble
            Path(folder).mkdir(exist_ok=True)
        return {
            Path(
                folder, re.sub(r"[^\w -]", lambda unsafe: f"%{ord(unsafe[0]):02X}", name) + ".csv"
            ): text
            for name, text in self.hierarchies().items()
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Release(Finished):
    """A table that has passed the independent check of its promise.

    Share `table` and `manifest`. `review` and `pseudonyms` hold personal data.
    """

    frame: pl.DataFrame
    review: Review
    source: Table

    @property
    def rows(self) -> pl.DataFrame:
        return self.frame

    @property
    def table(self) -> Any:
        """The released rows, as the kind of table that came in."""
        return self.source.like_source(self.frame)
